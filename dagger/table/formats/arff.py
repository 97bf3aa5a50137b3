"""ARFF with its dialects: Weka's (dense and sparse), Mulan's, MEKA's and KEEL's.

The ARFF libraries each lack some of sparse rows, dates and KEEL's header, hence this parser.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from dagger.errors import InputError
from dagger.table.categories import make_matcher
from dagger.table.formats.records import join_records
from dagger.table.formats.tokens import QUOTED, convert_token, split_tokens, strip_comment, unquote_token
from dagger.table.limits import check_shape
from dagger.table.names import clean_name
from dagger.table.raw import RawTable
from dagger.table.schema import MISSING_MARKS
from dagger.wording import counted, quoted

type Declaration = dict[str, Any]  # fields of a RawColumn

_ATTRIBUTE = re.compile(rf"({QUOTED}|[^\s{{]+)\s*(?:[{{\[](.*)[}}\]]|([a-z]+)\s*(.*))", re.I)
_SPARSE_ENTRY = re.compile(rf"\s*(\d{{1,9}})\s+({QUOTED}|[^,{{}}\s][^,{{}}]*)\s*(?:,|\Z)|(.+)", re.A)
_KINDS = dict.fromkeys(("numeric", "real", "integer"), "numeric") | {"string": "categorical", "date": "date"}
# The fields of Java's SimpleDateFormat, as `strptime` directives. A longer run of a letter is cut to fit.
_DIRECTIVES = {
    "y": "Y", "yy": "y", "yyy": "Y", "M": "m", "MMM": "b", "MMMM": "B", "d": "d", "D": "j",
    "E": "a", "EEEE": "A", "H": "H", "h": "I", "m": "M", "s": "S", "S": "f", "a": "p", "Z": "z",
    "X": "z", "z": "Z",
}  # fmt: skip
_QUESTION_MARKS = ("'?'", '"?"')  # declared as a value, it keeps its quotes: a bare ? is missing


def read_arff(raw: RawTable, lines: list[str], labels: Path | None) -> RawTable:
    """Fill the empty table `raw`. `labels` is Mulan's XML file."""
    declarations, sections = [], {}
    for number, line in enumerate(lines, 1):
        keyword, rest = [*strip_comment(line).split(maxsplit=1), "", ""][:2]
        if (keyword := keyword.lower().removesuffix("s")) == "@data":
            break
        if keyword == "@attribute":
            declarations.append(_parse_declaration(f"{raw.origin}, line {number}", rest))
        elif keyword in ("@relation", "@input", "@output"):
            sections[keyword] = rest
        elif keyword:
            raise InputError(f"{raw.origin}, line {number}: expected @attribute or @data, not {quoted(line)}")
    else:
        raise InputError(f"{raw.origin} has no @data line")
    if not declarations:
        raise InputError(f"{raw.origin} has no @attribute line")
    check_shape(raw.origin, sum(map(bool, lines[number:])), len(declarations))
    records = join_records(raw.origin, _split_rows(raw.origin, lines, number, declarations), number + 1)
    parsed = records.parse_columns(len(declarations))
    columns = tuple(replace(column, **fields) for column, fields in zip(parsed, declarations, strict=True))
    for column in columns:
        if column.declared_values:
            match = make_matcher((*column.declared_values, *MISSING_MARKS), "keep")
            if any(is_undeclared := [match(text) < 0 for text in column.get_texts()]):
                raise column.make_error(np.array(is_undeclared), "which its @attribute line does not list")
    return _assign_targets(replace(raw, columns=columns, delimiter=","), sections, labels)


def _parse_declaration(location: str, text: str) -> Declaration:
    match = _ATTRIBUTE.fullmatch(text)
    if not match or (match[3] and match[3].lower() not in _KINDS):
        raise InputError(f"{location}: expected NAME {'|'.join(_KINDS)}|{{a,b}}, not {quoted(text)}")
    fields: Declaration = {"name": clean_name(unquote_token(match[1])), "raw_name": unquote_token(match[1])}
    if not match[3]:
        tokens = split_tokens(match[2])
        values = ["'?'" if token in _QUESTION_MARKS else clean_name(unquote_token(token)) for token in tokens]
        return fields | {"declared_kind": "categorical", "declared_values": tuple(values)}
    if match[3].lower() == "date" and (pattern := unquote_token(match[4])):
        fields["date_formats"] = (re.sub(r"'(.*?)'|([a-zA-Z])\2*", _convert_date_field, pattern),)
    return fields | {"declared_kind": _KINDS[match[3].lower()]}


def _convert_date_field(match: re.Match[str]) -> str:
    prefixes = [match[0][:length] for length in range(4, 0, -1) if match[0][:length] in _DIRECTIVES]
    return f"%{_DIRECTIVES[prefixes[0]]}" if prefixes else match[1] or match[0]


def _split_rows(origin: str, lines: list[str], start: int, columns: list[Declaration]) -> Iterator[list[str]]:
    """Each line's cells, quoted as in CSV. What a sparse row omits is 0, or the first nominal value."""
    values = [fields.get("declared_values") or ("0",) for fields in columns]
    defaults = ['"{}"'.format(each[0].replace('"', '""')) if '"' in each[0] else each[0] for each in values]
    allow_percent_suffix = any("%" in value for each in values for value in each)
    for number, line in enumerate(lines[start:], start + 1):
        line, location = strip_comment(line, allow_percent_suffix), f"{origin}, line {number}"
        has_quotes = "'" in line or '"' in line
        if line.startswith("{"):
            entries = _SPARSE_ENTRY.findall(line[1:-1].strip()) if line.endswith("}") else [("", "", line)]
            if entries and entries[-1][2]:
                raise InputError(f"{location}: expected {{index value, ...}}, not {quoted(entries[-1][2])}")
            cells, tokens = defaults.copy(), {int(index): token for index, token, _ in entries}
            if len(tokens) < len(entries) or max(tokens, default=0) >= len(values):
                raise InputError(f"{location}: indexes must differ, and be below {len(values)}")
        elif has_quotes:
            cells = split_tokens(re.sub(rf"({QUOTED})|(?<![^,])\s*(?=,)", lambda m: m[1] or "?", line))
            tokens = dict(enumerate(cells := cells if len(cells) > 1 else split_tokens(line, r"\s")))
        else:
            cells, tokens = line.replace("\t", " ").split("," if "," in line else None), {}
            cells = cells[:-1] if cells[len(values) :] == [""] else cells
        for index, token in tokens.items():
            if token in _QUESTION_MARKS and index < len(values) and "'?'" in values[index]:
                cells[index] = "'?'"
            else:
                cells[index] = convert_token(token, location) if has_quotes else token.strip()
        yield cells


def _assign_targets(raw: RawTable, sections: dict[str, str], labels: Path | None) -> RawTable:
    positions, width = {name: position for position, name in enumerate(raw.names)}, len(raw.columns)

    def find_positions(names: Iterable[str], source: str) -> set[int]:
        if unknown := sorted((names := set(map(clean_name, names))) - positions.keys()):
            raise InputError(f"{source} names {quoted(unknown[0])}, which is no attribute of {raw.origin}")
        return {positions[name] for name in names}

    if labels:
        return replace(raw, targets=tuple(sorted(find_positions(_read_label_names(labels), str(labels)))))
    if "@input" in sections or "@output" in sections:
        inputs = find_positions(map(unquote_token, split_tokens(sections.get("@input", ""))), "@inputs")
        outputs = find_positions(map(unquote_token, split_tokens(sections.get("@output", ""))), "@outputs")
        others = tuple(sorted(set(range(width)) - inputs - outputs)) if inputs else ()
        return replace(raw, targets=tuple(sorted(outputs or others)), unused=others if outputs else ())
    meka = re.search(r":.*?(?<![^\s:])-[Cc]\s+(-?\d{1,9})", sections.get("@relation", ""))
    if abs(count := int(meka[1]) if meka else 0) > width:
        raise InputError(f"{raw.origin}: @relation has -C {count}, but only {counted(width, 'attribute')}")
    return replace(raw, targets=tuple(range(count) if count >= 0 else range(width + count, width)))


def _read_label_names(path: Path) -> list[str]:
    try:
        root = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"the list of labels {path} cannot be read: {error}") from None
    names = [label.get("name", "") for label in root.iterfind(".//{*}label")]
    if not names:
        raise InputError(f'{path} lists no <label name="...">; give other --labels, or --target')
    return names
