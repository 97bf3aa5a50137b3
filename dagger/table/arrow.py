"""Conversion between Arrow and NumPy through buffers. Arrow's own converters import pandas (0.5 s)."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dagger.arrays import Flags, compute_offsets

type Strings = pa.Array | pa.ChunkedArray  # with no nulls


def make_strings(texts: Sequence[str]) -> pa.Array:
    """A lone surrogate becomes its escape sequence, so that distinct strings stay distinct."""
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    buffers = [None, pa.py_buffer(compute_offsets(list(map(len, encoded)))), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)


def to_numpy(array: pa.Array | pa.ChunkedArray, dtype: type) -> NDArray:
    """A writable copy of an array without nulls, cast to `dtype`."""
    array = array.cast(pa.from_numpy_dtype(np.uint8 if dtype is np.bool_ else dtype))
    chunks = filter(len, getattr(array, "chunks", [array]))
    size = np.dtype(dtype).itemsize
    views: list = [np.frombuffer(each.buffers()[1], dtype, len(each), each.offset * size) for each in chunks]
    return np.concatenate([np.zeros(0, dtype), *views])


def take_strings(strings: Strings, indices: NDArray[np.integer]) -> Strings:
    buffer = pa.py_buffer(np.ascontiguousarray(indices, np.int64))
    return strings.take(pa.Array.from_buffers(pa.int64(), len(indices), [None, buffer]))


def filter_strings(strings: Strings, mask: Flags) -> Strings:
    if mask.all():
        return strings
    bits = pa.py_buffer(np.packbits(mask, bitorder="little"))
    return strings.filter(pa.Array.from_buffers(pa.bool_(), len(mask), [None, bits]))


def strip_strings(strings: Strings) -> Strings:
    """Without leading and trailing whitespace. Printable ASCII, as in a column of numbers, is not copied."""
    buffers = (chunk.buffers()[2] or b"" for chunk in getattr(strings, "chunks", [strings]))
    is_printable = all(np.frombuffer(buffer, np.int8).min(initial=127) > ord(" ") for buffer in buffers)
    return strings if is_printable else pc.utf8_trim_whitespace(strings)


def match_regex(strings: Strings, pattern: str) -> Flags:
    return to_numpy(pc.match_substring_regex(strings, pattern), np.bool_)


def match_values(strings: Strings, values: Sequence[str]) -> Flags:
    max_size = max((len(value.encode(errors="backslashreplace")) for value in values), default=0)
    if len(strings) > 100_000 and pc.min(pc.binary_length(strings)).as_py() > max_size:
        return np.zeros(len(strings), np.bool_)  # without hashing every string
    return to_numpy(pc.is_in(strings, value_set=_make_value_set(tuple(values), strings.type)), np.bool_)


@lru_cache(16)  # every column of a wide table is matched against the same values
def _make_value_set(values: tuple[str, ...], data_type: pa.DataType) -> pa.Array:
    return make_strings(values).cast(data_type)
