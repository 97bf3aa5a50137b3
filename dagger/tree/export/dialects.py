"""How each database quotes text and converts a cell of any column type, as templates for `str.format`.

In a template, {column} is the quoted column and {text} an expression of type text.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

from dagger.errors import InputError

# No backslashes or capturing groups, so that every engine reads them alike.
_NUMBER = "'^[-+]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+|Infinity)(?:[eE][-+]?[0-9]+)?$'"
_DATE = "'^[0-9]{{4}}-[0-9][0-9]-[0-9][0-9](?:[T ][0-9:.]+ ?(?:Z|UTC|[-+][0-9:]+)?)?$'"
_TIME = "'^[0-9]+:[0-9:.]+$'"
_HAS_OFFSET = "':.*[-+ZU]'"
_ZERO_PADDED_HOUR = "CASE WHEN {text} LIKE '_:%' THEN '0' || {text} ELSE {text} END"


def _is_plain(text: str) -> bool:
    return text.isprintable() and "\\" not in text


def _quote(text: str, opening: str, closing: str | None = None) -> str:
    closing = closing or opening
    return opening + text.replace(closing, closing * 2) + closing


def _quote_postgresql(text: str, quote: str) -> str:
    if _is_plain(text):
        return _quote(text, quote)
    escaped = (each if _is_plain(each) else f"\\+{ord(each):06x}" for each in text)
    return "U&" + _quote("".join(escaped), quote)


def _quote_bigquery(text: str, quote: str) -> str:
    escaped = (each if _is_plain(each) else each.encode("unicode_escape").decode() for each in text)
    return quote + "".join(escaped).replace(quote, "\\" + quote) + quote


def _concatenate(text: str, prefix: str, format_character: Callable[[str], str], operator: str | None) -> str:
    """A string whose backslashes and unprintable characters are given by code. No `operator`: CONCAT."""
    parts: list[str] = []
    for is_plain, group in itertools.groupby(text, _is_plain):
        run = "".join(group)
        parts += [prefix + _quote(run, "'")] if is_plain else map(format_character, run)
    if len(parts) <= 1:
        return parts[0] if parts else "''"
    return f"({operator.join(parts)})" if operator else f"CONCAT({', '.join(parts)})"


def _replace_whitespace(*characters: str) -> str:
    """Without regular expressions: `characters` become spaces, and a run of up to 10 spaces becomes one."""
    template = "{text}"
    for old in (*characters, "'    '", "'  '", "'  '"):
        template = f"REPLACE({template}, {old}, ' ')"
    return f"TRIM({template})"


@dataclass(frozen=True)
class Dialect:
    name: str
    quote_identifier: Callable[[str], str]
    quote_string: Callable[[str], str]
    to_text: str
    # Each of these three gives NULL for text that it cannot parse. Dates are in UTC.
    to_number: str
    to_date: str
    to_time: str
    collapse_whitespace: str  # trims, too
    trim: str | None = None  # shorter than `collapse_whitespace`, for values without inner spaces
    fold_case: str = "RTRIM(LOWER({text}), '.')"
    normalize: str | None = None  # to NFC
    is_text: str | None = None  # whether the cell's type is text
    booleans: tuple[str, ...] = ("false", "true")  # the text of a boolean cell
    compares_dates_as_text: bool = False
    has_typed_literals: bool = True  # TIMESTAMP '...' and TIME '...'
    lowers_only_ascii: bool = False
    # Column names that the database's CSV import changes or rejects, as a regular expression.
    altered_names: str | None = None


# What SQLite, PostgreSQL and DuckDB have in common.
_PORTABLE = Dialect(
    name="portable",
    quote_identifier=lambda name: _quote(name, '"'),
    quote_string=lambda text: _quote(text, "'"),
    to_text="TRIM(CAST({column} AS VARCHAR))",
    # Through text, so that a single-precision 0.7 is 0.7 and not 0.699999988.
    to_number="CASE WHEN LTRIM({text}, '+-.0123456789eE') = '' AND LTRIM({text}, '+-.eE') <> '' "
    "THEN CAST({text} AS DOUBLE PRECISION) END",
    to_date="CASE WHEN {text} LIKE '____-__-__%' AND LTRIM(SUBSTR({text}, 11), ' T:.0123456789') "
    "IN ('', 'Z', '+00', '+00:00') THEN RTRIM(REPLACE({text}, 'T', ' '), 'Z') END",
    to_time=f"CASE WHEN {{text}} LIKE '%_:__%' AND LTRIM({{text}}, ':.0123456789') = '' "
    f"THEN {_ZERO_PADDED_HOUR} END",
    collapse_whitespace=_replace_whitespace("'\N{NO-BREAK SPACE}'"),
    trim="TRIM({text}, ' \N{NO-BREAK SPACE}')",
    compares_dates_as_text=True,
    has_typed_literals=False,
    lowers_only_ascii=True,
    altered_names="^ | $",
)
_SQLITE = replace(
    _PORTABLE,
    name="sqlite",
    # SQLite takes an unknown name in double quotes as a string; in backticks it is an error.
    quote_identifier=lambda name: _quote(name, "`"),
    quote_string=lambda text: _concatenate(text, "", lambda each: f"CHAR({ord(each)})", " || "),
    to_text="{column}",
    # The comparison converts text to a number only if all of it is one.
    to_number="CASE WHEN CAST({text} AS REAL) = {text} THEN CAST({text} AS REAL) END",
    to_date="CASE WHEN TRIM({text}) LIKE '____-__-__%' THEN STRFTIME('%Y-%m-%d %H:%M:%f', TRIM({text})) END",
    to_time="CASE WHEN {text} LIKE '%:%' THEN STRFTIME('%H:%M:%f', "
    + _ZERO_PADDED_HOUR.replace("{text}", "TRIM({text})")
    + ") END",
    collapse_whitespace=_replace_whitespace("CHAR(9)", "CHAR(10)", "CHAR(13)", "CHAR(160)"),
    trim="TRIM({text}, CHAR(9, 10, 13, 32, 160))",
    is_text="TYPEOF({column}) = 'text'",
    booleans=(),
    altered_names=None,
)
_POSTGRESQL_DATE = f"SUBSTRING(TRIM(TO_JSON({{column}}) #>> '{{{{}}}}') FROM {_DATE})"  # ISO in any DateStyle
_POSTGRESQL = Dialect(
    name="postgresql",
    quote_identifier=lambda name: _quote_postgresql(name, '"'),
    quote_string=lambda text: _quote_postgresql(text, "'"),
    to_text="TRIM({column}::text)",
    to_number=f"SUBSTRING({{text}} FROM {_NUMBER})::float8",
    to_date=f"CASE WHEN {_POSTGRESQL_DATE} ~ {_HAS_OFFSET} THEN {_POSTGRESQL_DATE}::timestamptz "
    f"AT TIME ZONE 'UTC' ELSE {_POSTGRESQL_DATE}::timestamp END",
    to_time=f"SUBSTRING({{text}} FROM {_TIME})::time",
    collapse_whitespace=r"TRIM(REGEXP_REPLACE({text}, '[\s\u00a0\u2007\u202f]+', ' ', 'g'))",
    normalize="NORMALIZE({text})",
    is_text="PG_TYPEOF({column}) IN ('text'::regtype, 'varchar'::regtype)",
)
_DUCKDB_DATE = f"NULLIF(REGEXP_EXTRACT({{text}}, {_DATE}), '')"
_DUCKDB = Dialect(
    name="duckdb",
    quote_identifier=lambda name: _quote(name.strip(" "), '"'),  # as read_csv trims it
    quote_string=lambda text: _concatenate(text, "", lambda each: f"CHR({ord(each)})", " || "),
    to_text="TRIM({column}::VARCHAR)",
    to_number="NULLIF(TRY_CAST({text} AS DOUBLE), 'NaN')",
    to_date=f"CASE WHEN REGEXP_MATCHES({{text}}, {_HAS_OFFSET}) THEN TRY_CAST({_DUCKDB_DATE} AS TIMESTAMPTZ) "
    f"AT TIME ZONE 'UTC' ELSE TRY_CAST({_DUCKDB_DATE} AS TIMESTAMP) END",
    to_time=f"TRY_CAST(REGEXP_EXTRACT({{text}}, {_TIME}) AS TIME)",
    collapse_whitespace=r"TRIM(REGEXP_REPLACE({text}, '[\s\pZ]+', ' ', 'g'))",
    normalize="NFC_NORMALIZE({text})",
    is_text="TYPEOF({column}) = 'VARCHAR'",
    altered_names="^ | $",
)
_MYSQL = Dialect(
    name="mysql",
    quote_identifier=lambda name: _quote(name.rstrip(" "), "`"),
    quote_string=lambda text: _concatenate(
        text, "" if text.isascii() else "_utf8mb4", lambda each: f"_utf8mb4 X'{each.encode().hex()}'", None
    ),
    # The default collation ignores accents.
    to_text="TRIM(CONVERT({column} USING utf8mb4) COLLATE utf8mb4_bin)",
    to_number=f"CAST(REGEXP_SUBSTR({{text}}, {_NUMBER}) AS DOUBLE)",
    to_date=f"CAST(REPLACE(REGEXP_SUBSTR({{text}}, {_DATE}), 'Z', '+00:00') AS DATETIME(6))",
    to_time=f"CAST(REGEXP_SUBSTR({{text}}, {_TIME}) AS TIME(6))",
    collapse_whitespace="TRIM(REGEXP_REPLACE({text}, '[[:space:]]+', ' '))",
    fold_case="TRIM(TRAILING '.' FROM LOWER({text}))",
    is_text="CHARSET({column}) <> 'binary'",
    booleans=("0", "1"),
    altered_names=r" $|.{65}",
)
_SQL_SERVER = Dialect(
    name="sqlserver",
    quote_identifier=lambda name: _quote(name, "[", "]"),
    quote_string=lambda text: _concatenate(
        text, "N", lambda each: f"CAST(0x{each.encode('utf-16-le').hex()} AS NVARCHAR(2))", " + "
    ),
    # Style 126 keeps 16 digits of a float, where CAST keeps 6, and writes dates in ISO 8601.
    to_text="TRIM(CONVERT(NVARCHAR(4000), {column}, 126) COLLATE Latin1_General_100_BIN2)",
    to_number="TRY_CAST(NULLIF({text}, '') AS FLOAT)",
    to_date="CASE WHEN {text} LIKE '____-__-__%' THEN TRY_CAST({text} AS DATETIMEOFFSET) END",
    to_time="TRY_CAST(NULLIF({text}, '') AS TIME)",
    collapse_whitespace=_replace_whitespace("NCHAR(9)", "NCHAR(10)", "NCHAR(13)", "NCHAR(160)"),
    booleans=("0", "1"),
    has_typed_literals=False,
    altered_names=r".{129}",
)
_BIGQUERY = Dialect(
    name="bigquery",
    quote_identifier=lambda name: _quote_bigquery(name, "`"),
    quote_string=lambda text: _quote_bigquery(text, "'"),
    to_text="TRIM(CAST({column} AS STRING))",
    to_number=f"SAFE_CAST(REGEXP_EXTRACT({{text}}, {_NUMBER}) AS FLOAT64)",
    to_date="SAFE_CAST({text} AS TIMESTAMP)",
    to_time="COALESCE(SAFE_CAST({text} AS TIME), SAFE.PARSE_TIME('%H:%M', {text}))",
    collapse_whitespace=r"TRIM(REGEXP_REPLACE({text}, r'[\s\pZ]+', ' '))",
    normalize="NORMALIZE({text})",
    altered_names=r"[^A-Za-z0-9_]|^\d",
)
DIALECTS = {
    each.name: each for each in (_PORTABLE, _SQLITE, _POSTGRESQL, _DUCKDB, _MYSQL, _SQL_SERVER, _BIGQUERY)
}


def get_dialect(name: str) -> Dialect:
    if name not in DIALECTS:
        raise InputError(f"dialect must be one of {', '.join(DIALECTS)}; got {name!r}")
    return DIALECTS[name]
