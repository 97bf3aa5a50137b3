"""Where a table starts and ends in a CSV file or a worksheet, and whether its first row is a header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dagger.errors import InputError
from dagger.table.names import TARGET_NAMES, clean_name
from dagger.table.options import TableOptions
from dagger.table.raw import RawColumn, RawTable
from dagger.table.schema import MISSING_MARKS
from dagger.wording import counted, listed, quoted

type TextRows = Sequence[Sequence[str]]

SAMPLE_ROW_COUNT = 200
_NUMBER_OR_DATE = re.compile(r"[-+−$€£(]*[.,]?\d[-+\d.,:/ TZeE]*[%€)]?")


def count_filled(row: Sequence[str]) -> int:
    return len(list(filter(str.strip, row)))


def get_modal_width(rows: TextRows) -> tuple[int, int]:
    """The most frequent number of cells in a row, the greater on a tie, and the number of such rows."""
    widths = Counter(len(row) for row in rows if count_filled(row))
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def find_first_row(origin: str, rows: TextRows, has_header: bool, options: TableOptions) -> int:
    """The index of the table's first row: below blank rows and, without --skip-rows, comments and titles."""
    filled_indices = [index for index, row in enumerate(rows) if count_filled(row)]
    if not filled_indices:
        raise InputError(f"{origin} is empty" + (" below --skip-rows" if options.skip_rows else ""))
    width = get_modal_width(rows)[0]
    used_width = len({index for row in rows for index, cell in enumerate(row) if cell.strip()})
    for index in filled_indices if options.skip_rows is None else ():
        row = rows[index]
        count, is_ragged = count_filled(row), len(row) != width
        if is_ragged and (count == 1 or row[0].startswith("#")):
            continue
        if not has_header:  # a row with few cells may be data
            return index
        is_separated = index + 1 < len(rows) and not count_filled(rows[index + 1])
        has_fuller_row = any(count_filled(other) > count for other in rows[index + 1 :])
        # pandas leaves its index unnamed: ",class" is a header.
        is_sparse = 2 * count <= used_width and not (used_width == width == 2 and not row[0].strip())
        is_title = is_sparse or (is_separated and (is_ragged or 3 * count <= 2 * used_width))
        if not (has_fuller_row and is_title):
            return index
    return filled_indices[0]


def count_footer_rows(rows: TextRows, width: int) -> int:
    """The number of last rows that are notes: one cell of prose each, ragged or below a blank row."""
    footer_size = 0
    for size, row in enumerate(reversed(rows), 1):
        text = "".join(row).strip()
        if width < 2 or count_filled(row) > 1 or _NUMBER_OR_DATE.fullmatch(text):
            break
        if not text or len(row) != width:
            footer_size = size
    has_prose = any(re.search(r"\w:|\S \S", cell) for row in rows[len(rows) - footer_size :] for cell in row)
    return footer_size if has_prose else 0


def note_skipped_rows(raw: RawTable, rows: TextRows, side: str) -> RawTable:
    texts = [" ".join(filter(str.strip, row)) for row in rows if count_filled(row)]
    if not texts:
        return raw
    return raw.add_note(f"Skipped {counted(len(texts), 'line')} {side} the table, from {quoted(texts[0])}")


def name_columns(
    raw: RawTable, header: Sequence[str], location: str, options: TableOptions, expected_names: Sequence[str]
) -> RawTable:
    """Name the columns, remove empty margins and repeats of the header, and check a guessed header.

    With no header, as many columns as `expected_names` stay: an empty one may be a column of missing cells.
    """
    if not header:
        filled = (i for i, column in enumerate(raw.columns, 1) if not column.match_values([""]).all())
        width = max([len(expected_names), *filled])
        columns = [replace(column, name=f"column{i}") for i, column in enumerate(raw.columns[:width], 1)]
        raw = replace(raw, columns=tuple(columns), has_header=False)
        if options.header is None:
            _check_no_header(raw, has_target=bool(options.target or expected_names))
        return raw
    if len(header) > 1 and not all(map(_NUMBER_OR_DATE.fullmatch, header)):  # concatenated files repeat it
        if (is_repeat := raw.match_rows([cell.strip() for cell in header])).any():
            note = f"Left out {counted(int(is_repeat.sum()), 'repeat')} of the header"
            raw = raw.filter_rows(~is_repeat).add_note(note)
    if options.header is None and set(map(clean_name, header)).isdisjoint(expected_names):
        _check_header(raw, header, location)
    columns = []
    for cell, column in zip(header, raw.columns, strict=True):
        if (name := clean_name(cell)) or not column.match_values([""]).all():
            columns.append(replace(column, name=name or f"unnamed{len(columns) + 1}", raw_name=cell or None))
    return replace(raw, columns=tuple(columns))


def _check_header(raw: RawTable, header: Sequence[str], location: str) -> None:
    """Reject a header that looks like a row of data."""
    score = 0
    for cell, column in zip(map(str.strip, header), raw.columns, strict=True):
        if (vote := _classify_cell(cell, column)) < 0:
            return
        score += vote * (len(header) if _NUMBER_OR_DATE.fullmatch(cell) else 2)
    if score >= count_filled(header):
        raise InputError(
            f"{location}: the first row ({listed(map(quoted, header), 4)}) looks like data, not like column "
            "names; give --no-header if it is data, or --header if it is not"
        )


def _check_no_header(raw: RawTable, has_target: bool) -> None:
    """For UCI's files, which rarely have a header, and have the class first about as often as last."""
    if len(raw) > 2:
        below = np.arange(1, len(raw))
        votes = [_classify_cell(column.get_cell(0), column.take(below)) for column in raw.columns]
        if max(votes) <= 0 and (min(votes) < 0 or len(raw) > 10):
            raise InputError(
                f"{raw.columns[0].locate_row(0)}: the first row looks like column names, which such files do "
                "not usually have; give --header if it is, or --no-header if it is data"
            )
    if len(raw.columns) > 1 and not has_target:
        first, last = (len(raw.columns[index].encode().values) for index in (0, -1))
        if 1 < first < last or first == 2:
            raise InputError(
                f"{raw.origin} has no header, and its target may be the first column ({first} values) or the "
                f"last ({last}); give --target 1 or --target {len(raw.columns)}"
            )


def _classify_cell(cell: str, below: RawColumn) -> int:
    """1 if a first cell is like those below it, -1 if it can only be a name, else 0."""
    if cell in MISSING_MARKS or cell.lower() in ("na", "nan"):
        return int(bool(cell) and cell in MISSING_MARKS)
    texts = below.take(np.arange(min(len(below), SAMPLE_ROW_COUNT))).get_texts()
    sample = [text for text in texts if text not in MISSING_MARKS]
    number_count = sum(1 for text in sample if _NUMBER_OR_DATE.fullmatch(text))
    if _NUMBER_OR_DATE.fullmatch(cell) and (number_count or not sample):
        return 1
    if below.count_rows(below.match_values([cell])) > (number_count > len(sample) / 2):
        return 1
    return -1 if cell.lower() in TARGET_NAMES or number_count > 0.9 * len(sample) else 0
