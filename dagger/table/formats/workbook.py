"""Excel and OpenDocument workbooks."""

import os
import pickle
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dagger.errors import InputError
from dagger.table.formats import layout, workbook_loader
from dagger.table.formats.frames import convert_column, format_cell
from dagger.table.formats.text import read_chunks
from dagger.table.limits import check_shape, get_expansion_limit
from dagger.table.options import TableOptions
from dagger.table.raw import RawColumn, RawTable
from dagger.wording import size_text


def read_workbook(
    raw: RawTable, path: Path, options: TableOptions, expected_names: Sequence[str]
) -> RawTable:
    """Fill the empty table `raw`."""
    cells, merged_ranges = _load_worksheet(path, options.sheet)
    width, has_header = len(cells[0]), options.header is not False
    check_shape(raw.origin, len(cells), width)
    for (top, left), (bottom, right) in merged_ranges:  # a value merged down a column is stored once
        for row in cells[top + 1 : bottom + 1] if left == right < width else ():
            row[left] = cells[top][left]

    def format_rows(start: int, end: int) -> list[list[str]]:
        return [list(map(format_cell, row)) for row in cells[start:end][: layout.SAMPLE_ROW_COUNT]]

    end = max(len(cells) - (options.skip_footer or 0), 0)
    start = next((i for i in range(options.skip_rows or 0, end) if cells[i].count("") < width), end)
    first = start + layout.find_first_row(raw.origin, format_rows(start, end), has_header, options)
    raw = layout.note_skipped_rows(raw, format_rows(start, first), "above")
    body, location = first + has_header * (options.header_rows or 1), f"{path}, row {first + 1}"
    header = format_rows(first, body)[0] if has_header else []
    merged = [(left, right) for (top, left), (_, right) in merged_ranges if top == first and left < right]
    if header and merged and options.header_rows != 1 and first + 1 < end:  # names of groups of columns
        if not (options.header_rows or any(top == first < bottom for (top, _), (bottom, _) in merged_ranges)):
            advice = "give --header-rows 2 if the next row has column names too, or 1 if it is data"
            raise InputError(f"{location}: the header has merged cells; {advice}")
        body, second_row = max(body, first + 2), format_rows(first + 1, end)[0]
        for left, right in merged:
            header[left : right + 1] = [f"{header[left]} {name}" for name in second_row[left : right + 1]]
        header = [name or other for name, other in zip(header, second_row, strict=True)]
    if options.skip_footer is None:
        end -= layout.count_footer_rows(format_rows(max(body + 1, end - layout.SAMPLE_ROW_COUNT), end), width)
        raw = layout.note_skipped_rows(raw, format_rows(end, len(cells)), "below")

    def convert_cells(index: int) -> RawColumn:
        values: Any = [row[index] for row in cells[body:end]]
        if all(type(value) in (int, float) or value == "" for value in values):
            values = np.array([np.nan if value == "" else value for value in values], np.float64)
        return convert_column("", values, lambda row: f"{path}, row {body + row + 1}")

    raw = replace(raw, columns=tuple(map(convert_cells, range(width))))
    return layout.name_columns(raw, header, location, options, expected_names)


def _load_worksheet(path: Path, name: str | None) -> tuple[list[list[Any]], list[workbook_loader.CellRange]]:
    data, limit = b"".join(read_chunks(path)), get_expansion_limit(path.stat().st_size)
    command = [sys.executable, "-P", workbook_loader.__file__, str(limit), "" if name is None else str(name)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    process = subprocess.run(command, input=data, capture_output=True, env=environment)
    if process.returncode < 0 or re.search(b"MemoryError|Cell limit|alloc", process.stderr):
        raise InputError(
            f"{path} needs more than {size_text(limit)} of memory, the limit for a workbook of its size; "
            "delete any stray cell far below or to the right of the table, or save the sheet as CSV"
        )
    if process.returncode:
        cause = process.stderr.decode(errors="replace").strip().rpartition("\n")[2].split(": ", 1)[-1]
        raise InputError(f"{path} is not a workbook that can be read: {cause}")
    if isinstance(result := pickle.loads(process.stdout), str):
        raise InputError(f"{path} {result}")
    return result
