"""Combining the fronts of a split's children: min-plus or min-max convolution, sixteen sizes at a time."""

from typing import Any

import numpy as np

from dagger.engine.fronts.pool import NEUTRAL, Front, FrontPool, allocate_front, get_infinity, get_loss
from dagger.jit import inlined, routine, signed, unsigned
from dagger.objectives import MAX_LOSS, MAX_SIZE
from dagger.simd import LANES, get_lane_indices, load, select_less_than, store, vector_max, vector_min

_MAX_UNROLLED_LENGTH, _MIN_SPARSE_LENGTH = 3, 96


@inlined
def combine_losses(kind: int, first: int, second: int) -> int:
    return max(first, second) if kind == MAX_LOSS else first + second


@inlined
def get_convolved_length(kind: int, first: Front, second: Front) -> int:
    return max(first[1], second[1]) if kind == MAX_SIZE else first[1] + second[1] - 1


@inlined
def fill_front(losses: np.ndarray, front: Front, loss: int) -> None:
    """Also fills the padding of a scratch front."""
    for offset in range(front[0], front[0] + front[1], LANES):
        store(losses, offset, loss)


@inlined
def take_prefix_minimum(losses: np.ndarray, front: Front) -> Front:
    """In place. Returns the front without the entries after its last decrease."""
    minimum, length = get_infinity(losses), 1
    for size in range(front[1]):
        loss = losses[unsigned(front[0] + size)]
        length = size + 1 if loss < minimum else length
        minimum = losses[unsigned(front[0] + size)] = min(minimum, loss)
    return front[0], length


@inlined
def _minimize_block(losses: np.ndarray, kind: int, best: Any, loss: int, front: Front, shift: int) -> Any:
    """The minimum of `best` and `loss` combined with the sixteen entries of `front` from `shift`."""
    others = load(losses, front[0] + shift)
    combined = vector_max(others, loss) if kind == MAX_LOSS else others + loss
    return select_less_than(get_lane_indices(losses) + shift, front[1], vector_min(best, combined), best)


@routine
def _convolve_long(
    losses: np.ndarray, kind: int, first: Front, second: Front, size: int, loss: int, result: Front
) -> None:
    if kind == MAX_SIZE:
        for depth in range(result[1] - size):
            total = get_loss(losses, first, depth) + get_loss(losses, second, depth) + loss
            losses[result[0] + size + depth] = min(losses[result[0] + size + depth], total)
    elif first[1] >= _MIN_SPARSE_LENGTH:  # only the entries at which `first` decreases can give a point
        for index in range(min(first[1], result[1] - size)):
            entry, shift = signed(losses[unsigned(first[0] + index)]), size + index
            if index == 0 or entry < losses[unsigned(first[0] + index - 1)]:
                for block in range(shift & -LANES, min(shift + second[1], result[1]), LANES):
                    best = load(losses, result[0] + block)
                    best = _minimize_block(losses, kind, best, entry + loss, second, block - shift)
                    store(losses, result[0] + block, best)
        take_prefix_minimum(losses, result)
    else:
        for block in range(size & -LANES, result[1], LANES):
            best, shift = load(losses, result[0] + block), block - size
            for index in range(max(shift - second[1] + 1, 0), min(first[1], shift + LANES)):
                entry = losses[unsigned(first[0] + index)]
                best = _minimize_block(losses, kind, best, entry + loss, second, shift - index)
            store(losses, result[0] + block, best)


@inlined
def convolve_into(
    losses: np.ndarray, kind: int, first: Front, second: Front, size: int, loss: int, result: Front
) -> None:
    """Lower each entry of `result` to the convolution of two fronts, with `size` and `loss` added."""
    if first[1] > second[1]:
        first, second = second, first
    if (first[1] > _MAX_UNROLLED_LENGTH) | (result[1] > LANES) | (kind == MAX_SIZE):
        _convolve_long(losses, kind, first, second, size, loss, result)
        return
    best = load(losses, result[0])
    for step in range(_MAX_UNROLLED_LENGTH):  # repeats the last entry to avoid a branch misprediction
        index = min(step, first[1] - 1)
        best = _minimize_block(
            losses, kind, best, losses[unsigned(first[0] + index)] + loss, second, -size - index
        )
    store(losses, result[0], best)


@routine
def _convolve_to_scratch(pool: FrontPool, kind: int, first: Front, second: Front, max_size: int) -> Front:
    result = allocate_front(pool, min(get_convolved_length(kind, first, second), max_size + 1))
    fill_front(pool.losses, result, get_infinity(pool.losses))
    convolve_into(pool.losses, kind, first, second, 0, 0, result)
    return result


@inlined
def convolve_fronts(pool: FrontPool, kind: int, first: Front, second: Front, max_size: int) -> Front:
    """The convolution as a scratch front, valid up to `max_size`."""
    if first[0] == NEUTRAL[0] or second[0] == NEUTRAL[0]:
        return second if first[0] == NEUTRAL[0] else first
    return _convolve_to_scratch(pool, kind, first, second, max_size)
