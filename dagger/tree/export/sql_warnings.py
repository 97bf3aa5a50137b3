"""The reasons why a tree's SQL may disagree with `predict` on a column."""

import re
from collections.abc import Iterator

import numpy as np

from dagger.table.schema import Schema
from dagger.tree.export.sql_columns import CategoryColumn, Column


def _check_name(column: Column, schema: Schema) -> Iterator[str]:
    name, dialect = column.source_name, column.dialect
    if dialect.name == "portable" and name != name.strip(" "):
        yield "DuckDB's read_csv trims the spaces around its name; there, give --dialect duckdb"
    elif dialect.altered_names and re.search(dialect.altered_names, name):
        yield f"a CSV import may change its name; the table needs the column {column.identifier!r}"
    same_name_count = sum(each.lower() == column.attribute.name.lower() for each in schema.columns)
    if dialect.name != "postgresql" and same_name_count > 1:
        yield "another column's name differs only by case, and the database may read that one; rename it"
    if not column.identifier.isprintable():
        yield "its name has unprintable characters that this dialect cannot escape; write the SQL to a file"


def _check_categories(column: CategoryColumn) -> Iterator[str]:
    categories, dialect = column.categories, column.dialect
    non_ascii = "".join(each for each in "".join(categories) if not each.isascii())
    if dialect.lowers_only_ascii and non_ascii.lower() != non_ascii.upper():
        yield "SQLite folds only ASCII letters, so a value in an unusual mix of cases may not match"
    if not column.compares_numbers and all(
        re.fullmatch(r"[-+]?\d[-+\d.,/:eET ]*", each) for each in categories
    ):
        yield "an import may turn its values into numbers or dates; import it as text"
    if not column.format_list(categories).isprintable():
        yield "its values have unprintable characters; write the SQL to a file, or give --dialect"


def _check_numbers(column: Column) -> Iterator[str]:
    attribute, dialect = column.attribute, column.dialect
    if attribute.decimal_mark == ",":
        if dialect.is_text:
            yield "it has decimal commas, and type inference reads 2.100 as 2.1; import it as text"
        else:
            yield "it has decimal commas, and this dialect reads the text 2.100 as 2.1; convert it first"
    if attribute.has_formatted_numbers:
        yield "its numbers are formatted, and any notation but separators, $, €, £ and % gives NULL"
    if dialect.name == "sqlserver" and (_get_values(column) % 1).any():
        yield "a REAL column stores 0.7 as 0.699999988, which may cross a threshold; use FLOAT or DECIMAL"
    digit_count = {"portable": 15, "sqlserver": 16}.get(dialect.name)
    if digit_count and any(float(f"{each:.{digit_count}g}") != each for each in _get_values(column).tolist()):
        yield f"its numbers have over {digit_count} digits, which the conversion to text may round" + (
            " in SQLite; give --dialect" if dialect.name == "portable" else ""
        )


def _check_dates(column: Column) -> Iterator[str]:
    attribute, dialect = column.attribute, column.dialect
    if attribute.date_formats or attribute.date_order:
        formats = " or ".join(map(repr, attribute.date_formats or [attribute.date_order]))
        yield f"it is written as {formats}, and text that is not ISO 8601 gives NULL; convert it first"
    values = _get_values(column)
    if attribute.cell_kind == "date" and (values % 86400).any():
        if dialect.name == "portable":
            yield "a time with a UTC offset other than 0 gives NULL; use a UTC session, or give --dialect"
        elif dialect.name == "mysql":
            yield "TIMESTAMP columns and UTC offsets follow the session's time zone; SET time_zone = '+00:00'"
    if dialect.name == "sqlite" and (np.round(values, 2) != values).any():
        yield "SQLite rounds its times to milliseconds"


def _get_values(column: Column) -> np.ndarray:
    attribute = column.attribute
    values = np.asarray(attribute.values if attribute.edges is None else attribute.edges, dtype=np.float64)
    return values[np.abs(values) < np.finfo(np.float64).max]


def list_warnings(column: Column, schema: Schema) -> list[str]:
    if isinstance(column, CategoryColumn):
        reasons = _check_categories(column)
    else:
        reasons = (_check_numbers if column.attribute.cell_kind == "numeric" else _check_dates)(column)
    return [
        f"the SQL may differ from predict in column {column.source_name!r}: {reason}"
        for reason in (*_check_name(column, schema), *reasons)
    ]
