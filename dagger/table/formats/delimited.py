"""CSV, TSV and similar text, as people and programs save it; and the CP4IM text format."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, takewhile

from dagger.errors import InputError
from dagger.table.formats import layout
from dagger.table.formats.layout import SAMPLE_ROW_COUNT, TextRows, count_filled, get_modal_width
from dagger.table.formats.records import QUOTED_CELL, Records, join_records
from dagger.table.formats.text import ENCODING_ADVICE, split_lines
from dagger.table.identifiers import has_identifier_header
from dagger.table.limits import check_limit
from dagger.table.options import TableOptions
from dagger.table.raw import RawTable
from dagger.wording import counted

_DELIMITERS = ("\t", ";", ",", "|")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_DELIMITER_DECLARATION = re.compile(rb'"?sep=([\t -~])"?[\t;,]*(?![^\r\n])', re.I)
_SAMPLE_SIZE = 1 << 16  # bytes
_ADVICE = "; look for a missing cell or a stray delimiter, or give --delimiter, --skip-rows or --skip-footer"
# The second and third header rows of Orange's files: a type or a list of values, and a role.
_ORANGE_TYPE = re.compile(r"d(iscrete)?|c(ontinuous)?|s(tring)?|t(ime)?|.* .*|")
_ORANGE_ROLE = re.compile(r"((c(lass)?|m(eta)?|i(gnore)?|w(eight)?|\S+=\S+)( |$))*")


def read_delimited(
    raw: RawTable, data: bytes, options: TableOptions, default_header: bool, expected_names: Sequence[str]
) -> RawTable:
    """Fill the empty table `raw`."""
    if (offset := data.find(b"\0")) >= 0:
        line_number = len(data[: offset + 1].splitlines())
        raise InputError(f"{raw.origin}, line {line_number} has a NUL character; {ENCODING_ADVICE}")
    records = Records(raw.origin, _drop_last_lines(data, options.skip_footer or 0), ",")
    records = _set_delimiter(records.skip_lines(options.skip_rows or 0), options.delimiter)
    line_numbers, rows = _sample_rows(records)
    has_header = default_header if options.header is None else options.header
    first = layout.find_first_row(raw.origin, rows, has_header, options)
    location, declarations = f"{raw.origin}, line {line_numbers[first]}", rows[first + 1 : first + 3]
    check_limit(raw.origin, "columns", len(rows[first]))
    raw = layout.note_skipped_rows(replace(raw, delimiter=records.delimiter), rows[:first], "above")
    is_orange = has_header and options.header_rows != 1 and _is_orange_header(declarations, records.delimiter)
    body = first + has_header * (options.header_rows or (3 if is_orange else 1))
    header = _fit_header(rows[first], rows[body:], location) if has_header else []
    width = len(header) or get_modal_width(rows[body:])[0]
    records = records.skip_lines(line_numbers[body] - records.line_number if body < len(rows) else len(data))
    if options.skip_footer is None and (footer := _find_footer(records, width)):
        records = replace(records, data=_drop_last_lines(records.data, len(footer)))
        raw = layout.note_skipped_rows(raw, footer, "below")
    raw = replace(raw, columns=tuple(records.parse_columns(width, _ADVICE)))
    raw = layout.name_columns(raw, header, location, options, expected_names)
    if header == ["", *rows[first]]:
        return replace(raw, unused=(0,)).add_note("The header is one cell short, so the rows have names")
    return _apply_orange_header(raw, *declarations) if is_orange else raw


def read_cp4im(raw: RawTable, data: bytes) -> RawTable:
    """Spaces between cells, no header, and the decision first."""
    records = _split_at_whitespace(Records(raw.origin, data, " "))
    width = get_modal_width(_sample_rows(records)[1])[0]
    if not width:
        raise InputError(f"{raw.origin} is empty")
    raw = replace(raw, columns=tuple(records.parse_columns(width)), has_header=False, targets=(0,))
    named = (replace(each, name=f"column{i + 1}" if i else "class") for i, each in enumerate(raw.columns))
    return replace(raw, columns=tuple(named))


def _split_at_whitespace(records: Records) -> Records:
    lines, cell = split_lines(records.data[records.start :]), re.compile(rf"{QUOTED_CELL}|[^ \t]+")
    rows = (cell.findall(line) if '"' in line or not line.isascii() else line.split() for line in lines)
    return join_records(records.origin, rows, records.line_number)


def _set_delimiter(records: Records, option: str | None) -> Records:
    """To the delimiter that is given, declared (Excel's `sep=;`), or inferred."""
    if declaration := _DELIMITER_DECLARATION.match(records.data, records.start):
        records, option = records.skip_lines(1), option or declaration[1].decode()
    delimiter = _DELIMITER_NAMES.get(option, option) if option else _infer_delimiter(records)
    if len(delimiter.encode()) != 1 or delimiter in '"\n\r\0':
        raise InputError(f"--delimiter is one ASCII character, tab or space, not {option!r}")
    return _split_at_whitespace(records) if delimiter == " " else replace(records, delimiter=delimiter)


def _infer_delimiter(records: Records) -> str:
    """The one that splits the most rows into equally many cells."""
    line_count = SAMPLE_ROW_COUNT if records.skip_lines(5).start - records.start < _SAMPLE_SIZE else 10
    data = records.data[records.start : records.skip_lines(line_count).start]
    head = Records(records.origin, data, ",")

    def score(candidate: Records) -> tuple[int, int]:
        try:
            width, row_count = get_modal_width([row for row in _sample_rows(candidate)[1] if len(row) > 1])
        except InputError:
            return 0, 0
        # Commas that only ever stand between digits may be decimal marks, so they lose a tie.
        return row_count, 0 if candidate.delimiter == "," and not re.search(rb"\D,|,\D", data) else width

    scores = {each: score(replace(head, delimiter=each)) for each in _DELIMITERS if each.encode() in data}
    best = max(scores, key=scores.__getitem__, default=",")
    # Spaces are common inside cells, so they count only where nothing else splits the rows.
    lines = list(filter(None, map(bytes.strip, data.splitlines())))
    if scores.get(best, (0, 0))[0] < len(lines) / 2:
        min_count = max(2, 0.9 * (len(lines) - (b" " in lines[0])))  # a header may be one cell short
        return " " if score(_split_at_whitespace(head))[0] >= min_count else best
    return best


def _sample_rows(records: Records) -> tuple[list[int], list[list[str]]]:
    """The line numbers and the cells of the first records."""
    line_numbers, rows, cell_count = [], [], 0
    for line_number, row in islice(records.iterate_rows(), 50 * SAMPLE_ROW_COUNT):
        line_numbers.append(line_number)
        rows.append(row)
        cell_count += len(row)
        if min(len(rows), cell_count / 2) >= SAMPLE_ROW_COUNT or (len(rows) > 10 and cell_count > 100_000):
            break
    return line_numbers, rows


def _find_footer(records: Records, width: int) -> TextRows:
    tail = records.data[max(records.start, len(records.data) - _SAMPLE_SIZE) :].rstrip(b"\r\n").splitlines()
    lines = takewhile(lambda line: line.count(b'"') % 2 == 0, tail[:0:-1])  # not inside a multi-line cell
    rows = list(csv.reader(map(bytes.decode, lines), delimiter=records.delimiter))[::-1]
    return rows[len(rows) - layout.count_footer_rows(rows, width) :]


def _drop_last_lines(data: bytes, count: int) -> bytes:
    """Empty lines at the very end do not count."""
    if not count:
        return data
    parts = data.rstrip(b"\r\n").rsplit(b"\n" if b"\n" in data else b"\r", min(count, len(data)))
    return parts[0] + b"\n" if len(parts) > count else b""


def _fit_header(header: list[str], rows: TextRows, location: str) -> list[str]:
    """Allow for a delimiter that ends only the header or only the rows, and for R's unnamed row names."""
    width, row_count = get_modal_width(rows)
    if not width or any(len(row) == len(header) for row in rows):
        return header
    if len(header) > width and not count_filled(header[width:]):
        return header[:width]
    if len(header) < width and not any(count_filled(row[len(header) :]) for row in rows):
        return header + [""] * (width - len(header))
    if len(header) == width - 1 and not has_identifier_header(header[0]):
        row_names = {row[0] for row in rows if len(row) == width and not re.match(r"-?\d*[.,]\d", row[0])}
        if len(row_names) == row_count > 1:
            return ["", *header]
    if row_count > 1:
        raise InputError(
            f"{location}: the header has {counted(len(header), 'cell')}, but the rows below it have {width}; "
            "name every column, or give --skip-rows if this line is a title, or --delimiter"
        )
    return header


def _is_orange_header(rows: TextRows, delimiter: str) -> bool:
    if len(rows) < 2 or delimiter != "\t" or not any(rows[0]) or count_filled(rows[1]) >= len(rows[0]):
        return False
    is_valid = all(map(_ORANGE_TYPE.fullmatch, rows[0])) and all(map(_ORANGE_ROLE.fullmatch, rows[1]))
    return is_valid and ("class" in rows[1] or any(cell and " " not in cell for cell in rows[0]))


def _apply_orange_header(raw: RawTable, types: list[str], roles: list[str]) -> RawTable:
    kinds: dict = {"c": "numeric", "continuous": "numeric", "t": None, "time": None, "": None}
    pairs = zip(raw.columns, [*types, *[""] * len(raw.columns)], strict=False)
    columns = tuple(replace(column, declared_kind=kinds.get(name, "categorical")) for column, name in pairs)
    initials = [{word[0] for word in cell.split() if "=" not in word} for cell in roles[: len(columns)]]
    raw = replace(raw, columns=columns, targets=tuple(i for i, role in enumerate(initials) if "c" in role))
    return replace(raw, unused=tuple(i for i, role in enumerate(initials) if role - {"c"}))
