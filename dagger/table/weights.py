"""Reading a column of row weights."""

import numpy as np

from dagger.arrays import Floats, Longs
from dagger.table.limits import LIMITS
from dagger.table.numbers import NumberStyle, parse_numbers
from dagger.table.raw import RawColumn
from dagger.table.schema import MISSING_MARKS

_MAX_WEIGHT = LIMITS["rows by weight"]


def _parse_weights(column: RawColumn, style: NumberStyle) -> Floats:
    parsed = parse_numbers(column, MISSING_MARKS, style)
    if parsed.ambiguity_error:
        raise parsed.ambiguity_error()
    return parsed.numbers


def read_weights(column: RawColumn, style: NumberStyle) -> Longs:
    """[row] its frequency."""
    numbers = _parse_weights(column, style)
    if (is_invalid := ~((numbers >= 0) & (numbers <= _MAX_WEIGHT) & (numbers == np.floor(numbers)))).any():
        reason = f"but a weight is a whole number from 0 to {_MAX_WEIGHT:,}; scale and round them"
        raise column.make_error(is_invalid, reason)
    return column.expand_to_rows(numbers.astype(np.int64))


def read_sample_costs(column: RawColumn, style: NumberStyle) -> Floats | None:
    """[row] its cost; None if every `sample_weight` is whole, which makes them frequencies."""
    numbers = _parse_weights(column, style)
    if (is_invalid := ~((numbers >= 0) & np.isfinite(numbers))).any():
        raise column.make_error(is_invalid, "but sample_weight takes finite numbers from 0 up")
    return None if (numbers == np.floor(numbers)).all() else column.expand_to_rows(numbers)
