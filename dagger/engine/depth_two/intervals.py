"""Pruning intervals of an attribute's thresholds by the bounds at their two ends.

Adding a row to a side changes its least errors by 0 to 1, and its least excess at rate r by -r to 1 - r.
"""

from typing import NamedTuple

from dagger.arrays import Ints, Longs
from dagger.jit import inlined, signed
from dagger.simd import highest_bit

# The columns of a point, which is an evaluated threshold. LEFT + k and RIGHT + k hold lower bounds on a
# side's errors or excess with k splits, for k of 0 and 1.
ATTRIBUTE, POSITION, LEFT, RIGHT, POINT_LENGTH = 0, 1, 2, 4, 6
MAX_EXCESS_ROWS = 2**22  # an excess has 30 bits, so more rows would leave a rate fewer than 8


class Rate(NamedTuple):
    numerator: int
    shift: int  # the denominator is 2 ** shift, which is also the excess of one error


@inlined
def round_up_rate(cutoff: int, scale: int, row_count: int) -> Rate:
    """A rate above every rate whose loss is within `cutoff`."""
    shift = 29 - highest_bit(row_count)
    return Rate(min(int((cutoff + 1) / scale * (1 << shift)) + 1, 1 << shift), shift)


@inlined
def _find_position(left_rows: Ints, start: int, end: int, row_count: int) -> int:
    """The first position from `start` with at least `row_count` rows on its left, or `end`."""
    while start < end:
        middle = start + end >> 1
        start, end = (middle + 1, end) if left_rows[middle] < row_count else (start, middle)
    return start


@inlined
def select_position(low: Ints, high: Ints, left_rows: Ints, cutoffs: Longs, rate: Rate) -> int:
    """The middle of the positions between two points that might reach cutoffs[size], or -1 if none does.

    For LM, `rate` stands for the one cutoff that is not negative. For GM, its numerator is 0.
    """
    low_rows, high_rows = left_rows[low[POSITION]], left_rows[high[POSITION]]
    first, last = high_rows + 1, low_rows - 1  # of the rows on the left
    for left in range(2):
        for right in range(2):
            cutoff, low_left, low_right = cutoffs[left + right + 1], low[LEFT + left], low[RIGHT + right]
            high_left, high_right = high[LEFT + left], high[RIGHT + right]
            if rate.numerator:
                added, removed = rate.numerator, max((1 << rate.shift) - rate.numerator, 1)
                start = low_rows - min(-low_left // added, -low_right // removed)
                end, min_loss = high_rows + min(-high_left // removed, -high_right // added), 0
            else:
                start = low_rows + low_left + low_right - cutoff
                end = high_rows - high_left - high_right + cutoff
                min_loss = max(low_left + high_right, high_left + low_right - (high_rows - low_rows))
            if min_loss <= cutoff and start <= end:
                first, last = min(first, start), max(last, end)
    start = _find_position(left_rows, low[POSITION] + 1, signed(high[POSITION]), first)
    end = _find_position(left_rows, start, signed(high[POSITION]), last + 1)
    return start + end - 1 >> 1 if start < end else -1
