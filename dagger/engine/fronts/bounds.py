"""The bounds that a subtable starts with, and tightening them. docs/architecture.md shows why they hold."""

from dagger.engine.fronts.losses import (
    EncodedObjective,
    compute_loss,
    get_leaf_loss,
    get_max_size,
    get_split_size,
)
from dagger.engine.fronts.pool import NEUTRAL, Bounds, FrontPool, allocate_front, get_loss
from dagger.engine.subtables.descriptors import LEAF, ONE_SPLIT, Subtable
from dagger.jit import inlined, unsigned
from dagger.simd import get_lane_indices, select_less_than, store


@inlined
def compute_initial_bounds(pool: FrontPool, objective: EncodedObjective, subtable: Subtable) -> Bounds:
    """From the descriptor alone, as scratch fronts."""
    if subtable.errors == 0 and not objective.is_brier:  # rows with sets of decisions may still differ
        return Bounds(NEUTRAL, NEUTRAL)
    losses, row_count = pool.losses, subtable.row_count
    leaf_loss = get_leaf_loss(objective, subtable)
    split_size = get_split_size(objective, 2, row_count)
    if subtable.kind <= ONE_SPLIT:
        length = 1 if subtable.kind == LEAF else min(split_size, objective.max_size) + 1
        front = allocate_front(pool, length)
        leaf_length = 1 if subtable.kind == LEAF else split_size
        store(losses, front[0], select_less_than(get_lane_indices(losses), leaf_length, leaf_loss, 0))
        return Bounds(front, front)
    # Each further leaf corrects at most the rows of the second most common decision.
    errors, min_errors = subtable.errors, subtable.min_errors
    first_size, gain = min(split_size, 1), errors
    if objective.bounds_leaves:
        first_size, gain = split_size, subtable.second_count
    max_size = get_max_size(objective, subtable)
    step_count = 1 if errors - gain <= min_errors else (errors - min_errors + gain - 1) // gain
    start, length = allocate_front(pool, min(first_size + step_count, max_size + 1) + 1)
    for size in range(length - 1):
        bound = max(errors - (size - first_size + 1) * gain, min_errors)
        loss = leaf_loss if size < first_size else compute_loss(objective, bound, row_count)
        losses[unsigned(start + size)] = loss
    is_zero = objective.reaches_zero and min_errors == 0
    losses[unsigned(start + length - 1)] = 0 if is_zero else leaf_loss
    return Bounds((start, max(length - 1, 1)), (start + length - 1, 1))


@inlined
def intersect_bounds(pool: FrontPool, first: Bounds, second: Bounds) -> Bounds:
    """The larger lower bound and the smaller upper bound, as scratch fronts without constant tails."""
    losses = pool.losses
    length = max(first.lower[1], first.upper[1], second.lower[1], second.upper[1])
    lower, upper = allocate_front(pool, length), allocate_front(pool, length)
    lower_length = upper_length = 1
    previous_lower = previous_upper = -1
    is_equal = True
    for size in range(upper[1]):
        low = max(get_loss(losses, first.lower, size), get_loss(losses, second.lower, size))
        high = min(get_loss(losses, first.upper, size), get_loss(losses, second.upper, size))
        losses[unsigned(lower[0] + size)], losses[unsigned(upper[0] + size)] = low, high
        lower_length = size + 1 if low != previous_lower else lower_length
        upper_length = size + 1 if high != previous_upper else upper_length
        previous_lower, previous_upper, is_equal = low, high, is_equal & (low == high)
    upper = upper[0], upper_length
    return Bounds(upper if is_equal else (lower[0], lower_length), upper)
