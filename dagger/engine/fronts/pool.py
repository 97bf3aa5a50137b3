"""The array that holds a rank's fronts, and the one codec of stored bounds.

A front is a slice of the array, given as (start, length). Stored bounds grow from the array's start, and
scratch fronts from its end. Vector operations read up to 15 entries beyond either end of a front.

The same packed record is used in the pool, between ranks and in checkpoints:

    lower length, upper length, the lower front, the upper front

A lower length of 0 means that the bounds are equal. Two zeros mean that nothing is known.
"""

from typing import NamedTuple

import numpy as np

from dagger.arrays import Longs
from dagger.jit import inlined, signed, unsigned
from dagger.simd import LANES

Front = tuple[int, int]
STORED_END, SCRATCH_START, HAS_OVERFLOWED = range(3)  # the entries of `FrontPool.state`
NEUTRAL = LANES - 1, 1  # the front [0], which changes nothing in a convolution
_OVERFLOW_START = 2 * LANES
RESERVED_LENGTH = 4 * LANES
HEADER_LENGTH = 2


class FrontPool(NamedTuple):
    losses: np.ndarray
    state: Longs


class Bounds(NamedTuple):
    """lower <= the true front <= upper, at every size. Solved bounds share one front."""

    lower: Front
    upper: Front


@inlined
def is_solved(bounds: Bounds) -> bool:
    return bounds.lower[0] == bounds.upper[0]


@inlined
def get_loss(losses: np.ndarray, front: Front, size: int) -> int:
    return signed(losses[unsigned(front[0] + min(size, front[1] - 1))])


@inlined
def get_infinity(losses: np.ndarray) -> int:
    return np.iinfo(losses.dtype).max


@inlined
def clear_scratch(pool: FrontPool) -> None:
    pool.state[SCRATCH_START] = len(pool.losses) - LANES


@inlined
def allocate_front(pool: FrontPool, length: int) -> Front:
    """A scratch front, padded to whole vectors.

    If the pool is full, this sets HAS_OVERFLOWED and returns a front of length 1. A kernel checks the flag
    before it stores a result, and returns so that its caller can enlarge the pool.
    """
    start = pool.state[SCRATCH_START] - (length + LANES - 1 & -LANES)
    if start < pool.state[STORED_END] + LANES:
        pool.state[HAS_OVERFLOWED] = 1
        return _OVERFLOW_START, 1
    pool.state[SCRATCH_START] = start
    return start, length


@inlined
def get_record_length(records: np.ndarray, offset: int) -> int:
    return HEADER_LENGTH + records[unsigned(offset)] + records[unsigned(offset + 1)]


@inlined
def read_record(records: np.ndarray, offset: int) -> Bounds:
    lower_length, upper_length = signed(records[unsigned(offset)]), signed(records[unsigned(offset + 1)])
    start = offset + HEADER_LENGTH
    return Bounds(
        (start, lower_length if lower_length else upper_length), (start + lower_length, upper_length)
    )


@inlined
def write_record(pool: FrontPool, offset: int, bounds: Bounds) -> int:
    """Replace the record at `offset` (0 for none) by scratch `bounds`. Returns the new record's offset."""
    losses, lower_length = pool.losses, 0 if is_solved(bounds) else bounds.lower[1]
    length = HEADER_LENGTH + lower_length + bounds.upper[1]
    if offset == 0 or length > (get_record_length(losses, offset) + 3 & -4):
        offset = pool.state[STORED_END]
        if offset + length + 2 * LANES > pool.state[SCRATCH_START]:
            pool.state[HAS_OVERFLOWED] = 1
            return 0
        pool.state[STORED_END] += length + 3 & -4
    losses[unsigned(offset)], losses[unsigned(offset + 1)] = lower_length, bounds.upper[1]
    for index in range(length - HEADER_LENGTH):
        source = bounds.lower[0] + index if index < lower_length else bounds.upper[0] + index - lower_length
        losses[unsigned(offset + HEADER_LENGTH + index)] = losses[unsigned(source)]
    return offset
