"""Rows and their predictions as CSV that is safe to open in a spreadsheet."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dagger.table.arrow import Strings, filter_strings, make_strings, match_regex, take_strings
from dagger.table.rows import Rows
from dagger.tree.tree import Tree

PREDICTION = "prediction"
_BATCH = 1 << 20  # cells
_FORMULA = re.compile(r"\s*[-+=@]")
_HARMLESS = re.compile(r"\s*([-+]+|[-+][\d.,]+([eE][-+]?\d+)?)\s*")  # bare signs, and numbers
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_PLAIN = r'^(-?[\d.]*|[\pL\pN][^",\r\n]*)$'  # surely neither a formula nor in need of quotes


def as_text(cell: str) -> str:
    """With an apostrophe in front, if a spreadsheet would run it."""
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def _field(cell: str, raw: bool) -> str:
    cell = cell if raw else as_text(cell)
    return '"{}"'.format(cell.replace('"', '""')) if _NEEDS_QUOTES.search(cell) else cell


def _fields(cells: Strings, raw: bool) -> pa.Array:
    """Only the few cells that are not plain are looked at one by one."""
    cells, doubtful = cells.cast(pa.large_string()), ~match_regex(cells, _PLAIN)
    mended = make_strings([_field(cell, raw) for cell in filter_strings(cells, doubtful).to_pylist()])
    both = pa.concat_arrays([*(cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]), mended])
    return take_strings(both, np.where(doubtful, len(cells) - 1 + doubtful.cumsum(), np.arange(len(cells))))


def _answers(tree: Tree, nodes: np.ndarray, probabilities: bool, raw: bool) -> pa.Array:
    """[node] the fields that its rows get."""
    answers = [_field(tree.schema.decisions[decision], raw) for decision in tree.arrays.decision[nodes]]
    if probabilities:
        shares = (",".join(map("{:.6g}".format, each.tolist())) for each in tree.shares(nodes))
        answers = list(map(",".join, zip(shares, answers, strict=True)))
    return make_strings(answers)


def prediction_lines(tree: Tree, rows: Rows, probabilities: bool = False, raw: bool = False) -> Iterator[str]:
    """The source's own columns, then the added ones. A column of the same name is marked "(input)"."""
    added = [*(f"p({decision})" for decision in tree.schema.decisions if probabilities), PREDICTION]
    header = [f"{name} (input)" if name in added else name for name in rows.header]
    yield ",".join(_field(name, raw) for name in (*header, *added))
    nodes, places = np.unique(tree.apply(rows), return_inverse=True)
    columns = [(_fields(column.get_strings(), raw), column.indices) for column in rows.source.columns]
    columns.append((_answers(tree, nodes, probabilities, raw), places.astype(np.int32)))
    step = max(1, _BATCH // (len(header) + len(added)))
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        fields = [
            texts[part] if index is None else take_strings(texts, index[part]) for texts, index in columns
        ]
        yield from pc.binary_join_element_wise(*fields, make_strings([","])[0]).to_pylist()
