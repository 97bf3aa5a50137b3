"""A script that loads one worksheet under a memory limit: workbook on stdin, pickled result on stdout.

Calamine allocates the whole rectangle around a sheet's cells, and aborts its process if that fails. A limit
on a child process bounds this in every workbook format, and also bounds what a ZIP member expands to.
"""

import contextlib
import io
import pickle
import resource
import sys
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import python_calamine as calamine

type CellRange = tuple[tuple[int, int], tuple[int, int]]  # (top, left), (bottom, right), inclusive

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def load_worksheet(data: bytes, name: str | None) -> tuple[list[list[Any]], list[CellRange]] | str:
    """The cells from A1 on and the merged ranges; or an error message that follows the file's name."""
    workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    worksheets = [each for each in workbook.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
    visible = calamine.SheetVisibleEnum.Visible
    selected = [each for each in worksheets if (each.name == name if name else each.visible == visible)]
    is_ods = data[:2] == b"PK" and "content.xml" in zipfile.ZipFile(io.BytesIO(data)).namelist()
    sheets = [workbook.get_sheet_by_name(each.name, load_merged_cells=not is_ods) for each in selected]
    # A sheet of one row or one column is a note, unless there is no other.
    tables = [each for each in sheets if min(each.height, each.width) > 1] or [x for x in sheets if x.height]
    if len(tables) > 1 or (name and not sheets):
        problem = "several sheets" if tables else f"no sheet {name!r}"
        return f"has {problem}; give --sheet, one of {', '.join(repr(sheet.name) for sheet in worksheets)}"
    if not tables:
        return "is empty"
    ranges = list(_iterate_ods_ranges(data, tables[0].name)) if is_ods else tables[0].merged_cell_ranges
    return tables[0].to_python(skip_empty_area=False), ranges


def _iterate_ods_ranges(data: bytes, name: str) -> Iterator[CellRange]:
    row, is_selected = 0, False
    with zipfile.ZipFile(io.BytesIO(data)).open("content.xml") as content:
        for event, element in ElementTree.iterparse(content, ("start", "end")):
            if (event, element.tag) == ("start", f"{_ODS}table"):
                row, is_selected = 0, element.get(f"{_ODS}name") == name
            elif (event, element.tag) == ("end", f"{_ODS}table-row"):
                column = 0
                for cell in element if is_selected else ():
                    height = int(cell.get(f"{_ODS}number-rows-spanned", 1))
                    width = int(cell.get(f"{_ODS}number-columns-spanned", 1))
                    if height * width > 1:
                        yield (row, column), (row + height - 1, column + width - 1)
                    column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
                row += int(element.get(f"{_ODS}number-rows-repeated", 1))
                element.clear()


if __name__ == "__main__":
    memory_limit, sheet_name = int(sys.argv[1]), sys.argv[2] or None
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError):  # the inherited limit is lower
        resource.setrlimit(resource.RLIMIT_DATA, (memory_limit, memory_limit))
    pickle.dump(load_worksheet(sys.stdin.buffer.read(), sheet_name), sys.stdout.buffer)
