"""The .tab files of RSES, the Rough Set Exploration System."""

import re
from dataclasses import replace

from dagger.errors import InputError
from dagger.table.formats.records import join_records
from dagger.table.formats.tokens import QUOTED, convert_token, split_tokens, strip_comment, unquote_token
from dagger.table.names import clean_name
from dagger.table.raw import RawTable
from dagger.wording import counted, quoted

_ATTRIBUTE = re.compile(rf"({QUOTED}|\S+)\s+(symbolic|numeric)(?:\s+\d+)?", re.I)


def read_rses(raw: RawTable, lines: list[str]) -> RawTable:
    """Fill the empty table `raw`."""
    lines = list(map(strip_comment, lines))
    start, attribute_count = _find_section(raw.origin, lines, "ATTRIBUTES")
    end, row_count = _find_section(raw.origin, lines, "OBJECTS")
    declarations: list[dict] = []
    for number, line in enumerate(lines[start : end - 1], start + 1):
        if match := _ATTRIBUTE.fullmatch(line):
            kind = "numeric" if match[2].lower() == "numeric" else "categorical"
            declarations.append({"name": clean_name(unquote_token(match[1])), "declared_kind": kind})
        elif line:
            raise InputError(f"{raw.origin}, line {number}: {quoted(line)} is not NAME symbolic|numeric")
    if not declarations or len(declarations) != attribute_count:
        raise InputError(f"{raw.origin} says ATTRIBUTES {attribute_count}, but lists {len(declarations)}")
    rows = (_split_row(line, f"{raw.origin}, line {i}") for i, line in enumerate(lines[end:], end + 1))
    columns = join_records(raw.origin, rows, end + 1).parse_columns(attribute_count)
    if len(columns[0]) != row_count:
        raise InputError(f"{raw.origin} says OBJECTS {row_count}, but has {counted(len(columns[0]), 'row')}")
    pairs = zip(columns, declarations, strict=True)
    return replace(raw, columns=tuple(replace(column, **fields) for column, fields in pairs))


def _split_row(line: str, location: str) -> list[str]:
    tokens = split_tokens(line, r",\s")
    return ["?" if each.upper() in ("MISSING", "NULL") else convert_token(each, location) for each in tokens]


def _find_section(origin: str, lines: list[str], keyword: str) -> tuple[int, int]:
    """The number of the line `KEYWORD count`, and that count."""
    for number, line in enumerate(lines, 1):
        if match := re.fullmatch(rf"{keyword}\s+(\d{{1,9}})", line, re.I | re.A):
            return number, int(match[1])
    raise InputError(f"{origin} needs the line '{keyword} count'")
