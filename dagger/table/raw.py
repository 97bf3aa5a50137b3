"""A table as its source has it: named columns of cells, before types are inferred."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dagger.arrays import Flags, Floats, Ints, Longs
from dagger.errors import InputError
from dagger.table.arrow import Strings, make_strings, match_values, strip_strings, take_strings, to_numpy
from dagger.table.schema import Kind, format_value
from dagger.wording import quoted

RowLocator = Callable[[int], str]  # a row's location for messages: "car.csv, line 12"

LIST_SEPARATOR = "\x1f"  # joins the labels of a cell that was a Python or Arrow list
_CARDINALITY_SAMPLE_SIZE = 20_000


@dataclass(frozen=True, eq=False)
class RawColumn:
    """A dictionary-encoded column: row r holds values[indices[r]]. Masks are by value, not by row."""

    name: str
    values: Strings | Floats  # each occurs in some row; text is stripped; a missing number is NaN
    indices: Ints | None  # None if the column is not encoded: then row r holds values[r]
    locate_row: RowLocator
    raw_name: str | None = None  # `name` before normalization
    declared_kind: Kind | None = None
    declared_values: tuple[str, ...] = ()  # of a categorical or ordered column
    date_formats: tuple[str, ...] = ()  # declared, for `strptime`
    # The texts that the source held as numbers, beside other cells: their dot is decimal in any locale.
    stored_numbers: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return len(self.values if self.indices is None else self.indices)

    @property
    def is_text(self) -> bool:
        return not isinstance(self.values, np.ndarray)

    def expand_to_rows(self, by_value: NDArray) -> NDArray:
        return by_value if self.indices is None else by_value.take(self.indices, mode="clip")

    def count_rows(self, mask: Flags) -> int:
        return int(np.count_nonzero(self.expand_to_rows(mask))) if mask.any() else 0

    def get_texts(self) -> list[str]:
        if not isinstance(self.values, np.ndarray):
            return self.values.to_pylist()
        kind, values = self.declared_kind, self.values.tolist()
        return ["" if x != x else "-inf" if x == -np.inf else format_value(x, kind) for x in values]

    def get_strings(self) -> Strings:
        return self.values if self.is_text else make_strings(self.get_texts())

    def get_cell(self, row: int) -> str:
        return self.take(np.array([row])).get_texts()[0]

    def match_values(self, texts: Sequence[str]) -> Flags:
        if isinstance(self.values, np.ndarray):
            return np.isnan(self.values) & ("" in texts)
        return match_values(self.values, texts)

    def encode(self) -> RawColumn:
        """The same cells, dictionary-encoded."""
        if self.indices is not None:
            return self
        if isinstance(self.values, np.ndarray):
            numbers, indices = np.unique(self.values, return_inverse=True)
            return replace(self, values=numbers, indices=indices.astype(np.int32))
        encoded = (self.values if len(self.values) else make_strings([])).dictionary_encode()
        encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
        return replace(self, values=encoded.dictionary, indices=to_numpy(encoded.indices, np.int32))

    def take(self, rows: Longs) -> RawColumn:
        used, indices, locate = rows, None, self.locate_row
        if self.indices is not None:
            is_used = np.bincount(self.indices[rows], minlength=len(self.values)) > 0
            used, indices = np.flatnonzero(is_used), (is_used.cumsum(dtype=np.int32) - 1)[self.indices[rows]]
        values = take_strings(self.values, used) if self.is_text else self.values[used]
        return replace(self, values=values, indices=indices, locate_row=lambda row: locate(int(rows[row])))

    def make_error(self, mask: Flags, reason: str) -> InputError:
        """An error about the first row that holds a value in `mask`."""
        row = int(self.expand_to_rows(mask).argmax())
        cell = quoted(self.get_cell(row))
        return InputError(f"{self.locate_row(row)}: column {quoted(self.name)} holds {cell}, {reason}")


class ParsedValues(NamedTuple):
    """A raw column's values as numbers, dates or times."""

    kind: Kind
    numbers: Floats  # NaN where missing or unparsable
    is_unparsable: Flags
    state: dict  # the fields of `Attribute` that record the notation
    # To raise if `numbers` are used: the notation is ambiguous, or differs between cells.
    ambiguity_error: Callable[[], InputError] | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class RawTable:
    name: str
    origin: str  # the path, for messages
    columns: tuple[RawColumn, ...] = ()
    has_header: bool = True  # False if the column names are generated
    targets: tuple[int, ...] = ()  # the columns that the format declares as targets
    unused: tuple[int, ...] = ()  # the columns that the format excludes, such as a pandas index
    delimiter: str | None = None  # of a CSV file, in which numbers follow the writer's locale
    notes: tuple[str, ...] = ()
    has_padding: bool = False  # True if empty rows and columns may be layout, as in a spreadsheet

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def add_note(self, note: str) -> RawTable:
        return replace(self, notes=(*self.notes, note))

    def filter_rows(self, mask: Flags) -> RawTable:
        if mask.all():
            return self
        rows = np.flatnonzero(mask)
        return replace(self, columns=tuple(column.take(rows) for column in self.columns))

    def match_rows(self, cells: Sequence[str] = ()) -> Flags:
        """[row] whether it equals `cells`; by default, whether it is blank."""
        is_equal = np.ones(len(self), np.bool_)
        for column, cell in zip(self.columns, cells or [""] * len(self.columns), strict=True):
            if is_equal.any():
                is_equal &= column.expand_to_rows(column.match_values([cell]))
        return is_equal


def make_text_column(name: str, strings: Strings, locate_row: RowLocator) -> RawColumn:
    """From one string per row. It is encoded only where values repeat, since hashing costs more otherwise."""
    column, sample = RawColumn(name, strings, None, locate_row), strings.slice(0, _CARDINALITY_SAMPLE_SIZE)
    if len(strings) == len(sample) or len(sample.unique()) <= 0.95 * len(sample):
        column = column.encode()
    return replace(column, values=strip_strings(column.values))


def make_coded_column(name: str, texts: Sequence[str], codes: NDArray, locate_row: RowLocator) -> RawColumn:
    """From each row's index into `texts`; -1 is an empty cell."""
    values = make_strings(["", *(text.strip() for text in texts)])
    return RawColumn(name, values, codes.astype(np.int32) + 1, locate_row).take(np.arange(len(codes)))
