"""Axes that span their data, with round ticks."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from dagger.arrays import Floats

_MAX_TICKS = 8
_PADDING = 0.04  # of the data's range, at each end


class Axis(NamedTuple):
    low: float
    high: float
    ticks: list[float]
    is_logarithmic: bool

    def project(self, values: Floats | list[float], start: float, end: float) -> list[float]:
        """The pixel coordinates of `values`, with `low` at `start` and `high` at `end`."""
        scaled = np.log10(values) if self.is_logarithmic else np.asarray(values)
        return (start + (scaled - self.low) / (self.high - self.low) * (end - start)).tolist()


def make_linear_axis(values: Floats, is_integer: bool) -> Axis:
    """`values` are not negative, and neither are the ticks."""
    low, high = float(values.min()), float(values.max())
    padding = _PADDING * (high - low) or (1 if is_integer else 0.1 * high or 0.01)
    low, high = low - padding, high + padding
    powers = itertools.count(math.floor(math.log10(high - low)) - 1)
    steps = (digit * 10.0**power for power in powers for digit in (1, 2, 5))
    step = next(each for each in steps if high - low < _MAX_TICKS * each and (each >= 1 or not is_integer))
    indices = range(max(0, math.ceil(low / step)), math.floor(high / step) + 1)
    return Axis(low, high, [step * index for index in indices], False)


def make_logarithmic_axis(values: Floats) -> Axis:
    low, high = math.log10(values.min()), math.log10(values.max())
    low, high = low - _PADDING * (high - low), high + _PADDING * (high - low)
    digits = (1, 2, 5) if high - low < 3.5 else (1,)
    ticks = (
        digit * 10.0**power for power in range(max(0, math.floor(low)), math.ceil(high)) for digit in digits
    )
    return Axis(low, high, [tick for tick in ticks if low <= math.log10(tick) <= high], True)
