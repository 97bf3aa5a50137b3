"""Tables whose columns are typed already: DataFrames, arrays, Arrow tables, and Parquet and Feather files."""

import calendar
import contextlib
import json
import sys
from collections.abc import Callable, Mapping, Sized
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from itertools import repeat
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dagger.errors import InputError
from dagger.table.arrow import make_strings
from dagger.table.limits import check_shape
from dagger.table.names import clean_name
from dagger.table.raw import LIST_SEPARATOR, RawColumn, RawTable, make_coded_column, make_text_column
from dagger.table.schema import number_text

_ORIGIN = "the table"
_FRACTIONAL_TYPES = (float, np.floating, Decimal)
_locate_frame_row = "row {} (from 0)".format
# A pandas period's frequency: the NumPy unit of its start, and the units in one period.
_PERIOD_UNITS = {
    "Y": ("M", 12), "A": ("M", 12), "Q": ("M", 3), "M": ("M", 1), "W": ("D", 7), "D": ("D", 1),
    "h": ("h", 1), "min": ("m", 1), "s": ("s", 1),
}  # fmt: skip


def read_frame(source: Any) -> RawTable:
    """From a DataFrame, an Arrow table, a mapping of columns, a row or rows as mappings, or a 2-D array."""
    has_header = True
    if hasattr(source, "iloc") and source.ndim == 2:
        has_header = list(source.columns) != list(range(source.shape[1]))
        pairs = list(source.items())
    elif isinstance(source, Mapping):
        is_one_row = not any(map(_is_column, source.values()))
        pairs = [(name, [values] if is_one_row else values) for name, values in source.items()]
    elif isinstance(source, list | tuple) and source and all(isinstance(row, Mapping) for row in source):
        names = dict.fromkeys(name for row in source for name in row)
        pairs = [(name, [row.get(name) for row in source]) for name in names]
    elif hasattr(source, "__arrow_c_stream__") and hasattr(source, "columns"):
        return _convert_table(RawTable("table", _ORIGIN), pa.table(source), _locate_frame_row)
    else:
        source = source.toarray() if hasattr(source, "toarray") else source
        is_masked = np.ma.isMaskedArray(source)
        array = source if is_masked else np.asarray(source, None if hasattr(source, "dtype") else object)
        if array.ndim != 2:
            raise InputError(f"a table is a path, a DataFrame or a 2-D array, not of shape {array.shape}")
        has_header, pairs = False, list(enumerate(array.T))
    if len({len(values) if _is_column(values) else None for _, values in pairs}) > 1:
        raise InputError("the table's columns differ in length")
    check_shape(_ORIGIN, len(pairs[0][1]) if pairs else 0, len(pairs))
    columns = (convert_column(str(name) if has_header else f"x{name}", values) for name, values in pairs)
    return RawTable("table", _ORIGIN, tuple(columns), has_header)


def _is_column(values: Any) -> bool:
    return (
        isinstance(values, Sized) and not isinstance(values, str | bytes) and getattr(values, "ndim", 1) > 0
    )


def read_columnar(raw: RawTable, path: Path, file_format: str) -> RawTable:
    """Fill the empty table `raw` from a "parquet" or "feather" file, or a directory of them."""
    import pyarrow.dataset

    try:
        dataset = pyarrow.dataset.dataset(path, format=file_format, partitioning="hive")
        if not dataset.files:
            raise InputError(f"{path} cannot be read: it is an empty directory")
        check_shape(raw.origin, dataset.count_rows(), len(dataset.schema))
        table, stored = dataset.to_table(), next(dataset.get_fragments()).physical_schema.names
    except pa.ArrowException as error:
        raise InputError(f"{path} cannot be read as {file_format.title()}: {error}") from None
    if keys := [name for name in table.column_names if name not in stored]:
        # Arrow appends partition keys, which would make one the target. pandas records their positions.
        names = [each["field_name"] for each in (table.schema.pandas_metadata or {}).get("columns", ())]
        table = table.select(stored if path.is_file() else names if {*keys} <= {*names} else keys + stored)
    return _convert_table(raw, table, lambda row: f"{path}, row {row + 1}")


def _convert_table(raw: RawTable, table: pa.Table, locate_row: Callable[[int], str]) -> RawTable:
    """A pandas index is not an attribute: a named one is unused, and an unnamed one is left out."""
    check_shape(raw.origin, *table.shape)
    table = table.drop_columns([name for name in table.column_names if name.startswith("__index_level_")])
    values = map(_convert_periods, table.columns, (field.metadata for field in table.schema), strict=True)
    columns = tuple(map(convert_column, table.column_names, values, repeat(locate_row)))
    index = (table.schema.pandas_metadata or {}).get("index_columns", ())
    unused = tuple(position for position, name in enumerate(table.column_names) if name in index)
    return replace(raw, columns=columns, unused=unused)


def _convert_periods(values: Any, metadata: dict[bytes, bytes] | None = None) -> Any:
    """pandas' periods as their start dates. Unless pandas is loaded, only `metadata` has their type."""
    frequency = getattr(values.type, "freq", None)
    if metadata and metadata.get(b"ARROW:extension:name") == b"pandas.period":
        frequency = json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
    name, _, anchor = (frequency or "").lstrip("0123456789").partition("-")
    if name not in _PERIOD_UNITS:
        return values
    (unit, length), offset = _PERIOD_UNITS[name], 0
    if anchor:  # the last month of the year, or the last day of the week
        is_week = name == "W"
        names = [each.name[:3] for each in (calendar.Day if is_week else calendar.Month)]
        offset = (names.index(anchor) + 1) % 7 - 10 if is_week else names.index(anchor) - 11
    ordinals = values.cast(pa.int64())
    starts = (ordinals.fill_null(0).to_numpy() * length + offset).astype(f"datetime64[{unit}]")
    return np.ma.array(starts.astype("datetime64[s]"), mask=np.asarray(ordinals.is_null()))


def convert_column(name: str, values: Any, locate_row: Callable[[int], str] = _locate_frame_row) -> RawColumn:
    """From a Series, an Arrow column, an array or a list."""
    if isinstance(values, str | bytes | Number):
        raise InputError(f"{name} takes a value for each row, not {values!r}; an option names a column")
    if hasattr(values, "iloc") and hasattr(values, "cat"):
        column = _convert_categories(values.cat.categories, values.cat.codes.to_numpy(), values.cat.ordered)
    else:
        if hasattr(values, "iloc") and (values.dtype == bool or not isinstance(values.dtype, np.dtype)):
            with contextlib.suppress(pa.ArrowException, TypeError, UnicodeError):
                values = _convert_periods(pa.array(values))
        is_arrow = isinstance(values, pa.Array | pa.ChunkedArray)
        column = _convert_arrow(name, values) if is_arrow else _convert_array(name, values)
    return replace(column, name=clean_name(name), raw_name=name, locate_row=locate_row)


def format_cell(value: Any) -> str:
    """A Python value as a CSV file would have it."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value) if np.isinf(value) else number_text(float(value))
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        labels = (sorted if isinstance(value, set | frozenset) else list)(map(format_cell, value))
        return LIST_SEPARATOR.join(["[", *labels, "]"])
    pandas = sys.modules.get("pandas")
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return ""
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _convert_array(name: str, values: Any) -> RawColumn:
    """Values that a float would round are converted to text, where collisions are detected."""
    array = np.asarray(values) if hasattr(values, "dtype") else np.fromiter(values, object)
    if array.ndim != 1 or array.dtype.kind == "c":
        raise InputError(f"column {name!r} must be real and one-dimensional, not {array.dtype} {array.shape}")
    if hasattr(values, "recordmask") and np.ma.is_masked(values):
        array = array.copy() if array.dtype.kind in "fmM" else array.astype(object)
        array[np.ma.getmaskarray(values)] = None
    kind, column = array.dtype.kind, RawColumn(name, np.zeros(0), None, _locate_frame_row)
    if kind == "M" and not ((rounded := array.astype("datetime64[us]")) < array).any():
        seconds = (rounded - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        return replace(column, values=seconds, declared_kind="date")
    if kind == "m":
        return replace(column, values=array / np.timedelta64(1, "s"))
    if kind in "fb" or (kind in "iu" and -(2**53) <= array.min(initial=0) and array.max(initial=0) <= 2**53):
        return replace(column, values=array.astype(np.float64))
    texts = list(map(format_cell, values := (array.astype(str) if kind == "M" else array).tolist()))
    pairs = zip(values, texts, strict=True)
    numbers = frozenset(text for value, text in pairs if "." in text and isinstance(value, _FRACTIONAL_TYPES))
    return replace(make_text_column(name, make_strings(texts), _locate_frame_row), stored_numbers=numbers)


def _convert_arrow(name: str, values: pa.Array | pa.ChunkedArray) -> RawColumn:
    if pa.types.is_dictionary(data_type := values.type):
        encoded = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
        codes = encoded.indices.cast(pa.int32()).fill_null(-1).to_numpy()
        return _convert_categories(encoded.dictionary.to_pylist(), codes, data_type.ordered)
    if pa.types.is_boolean(data_type):
        codes = values.cast(pa.int8()).fill_null(-1).to_numpy()
        return make_coded_column(name, ["False", "True"], codes, _locate_frame_row)
    if data_type == pa.time64("ns"):  # Python's times end at microseconds
        values = values.cast(pa.time64("us"), safe=False)
    is_string = data_type in (pa.string(), pa.large_string(), pa.string_view())
    if not is_string and not (pa.types.is_integer(data_type) and values.null_count):
        return _convert_array(name, values.to_numpy(zero_copy_only=False))
    strings = values.cast(pa.large_string())
    column = make_text_column(name, strings.fill_null(""), _locate_frame_row)
    # Digits are stored as text on purpose, unless a stray word or mark forced the type on them.
    is_code = is_string and pc.all(pc.match_substring_regex(strings, r"^-?\d+(\.\d+)?$")).as_py()
    return replace(column, declared_kind="categorical") if is_code else column


def _convert_categories(categories: Any, codes: NDArray, is_ordered: bool) -> RawColumn:
    names = make_strings([clean_name(format_cell(value)) for value in categories]).to_pylist()
    column = replace(make_coded_column("", names, codes, _locate_frame_row), declared_values=tuple(names))
    return replace(column, declared_kind="ordered" if is_ordered else "categorical")
