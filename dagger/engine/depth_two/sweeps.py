"""One sweep over the sorted items finds the best second split on both sides of 16 root splits.

For LM and a rate r, a leaf's *excess* is max(errors - r * rows, 0), and a tree's is the sum over its leaves.
It is 0 exactly if the tree's LM is at most r. Unlike LM, it changes by a bounded amount with each row.
"""

from typing import Any

from dagger.arrays import Ints
from dagger.engine.depth_two.counting import compute_rates, store_minimum
from dagger.engine.depth_two.intervals import ATTRIBUTE, POSITION, Rate
from dagger.engine.depth_two.sorting import Items, SortedSubtable
from dagger.jit import inlined, routine, unsigned
from dagger.simd import (
    LANES,
    convert_lanes,
    load,
    mask_equal,
    select_less_than,
    store,
    vector_abs,
    vector_max,
    vector_min,
)  # fmt: skip

Sides = tuple[Any, Any]  # a vector for the left side of each lane's root split, and one for the right


@inlined
def _clear_counts(subtable: SortedSubtable) -> Sides:
    for offset in range(0, subtable.counts.size, LANES):
        store(subtable.counts, offset, 0)
    return load(subtable.counts, 0), load(subtable.counts, 0)


@inlined
def _count_items(
    items: Items, subtable: SortedSubtable, attribute: int, start: int, end: int, majority: Sides, rows: Any
) -> tuple[Sides, Any]:
    """Count the items between two positions. Returns the new majority counts and left `rows`."""
    counts, ends = subtable.counts, subtable.left_items[unsigned(attribute)]
    index = unsigned(ends[unsigned(start)])
    while True:
        item = subtable.order[unsigned(attribute), index]
        offset = items.decision[unsigned(item)] * 2 * LANES
        weight = vector_abs(load(subtable.lane_margins, item * LANES))
        left = load(counts, offset) + weight
        right = load(counts, offset + LANES) + (items.weight[unsigned(item)] - weight)
        store(counts, offset, left)
        store(counts, offset + LANES, right)
        majority = vector_max(majority[0], left), vector_max(majority[1], right)
        rows, index = rows + select_less_than(0, weight, items.rows[unsigned(item)], 0), index + unsigned(1)
        if index >= unsigned(ends[unsigned(end)]):
            return majority, rows


@routine
def assign_sides(items: Items, subtable: SortedSubtable, points: Ints) -> tuple[Sides, Sides]:
    """Make `points` the lanes' root splits. Returns each side's majority count and row count."""
    last = subtable.last_position[0]
    for index in range(subtable.left_items[0, last]):
        store(subtable.lane_margins, subtable.order[0, index] * LANES, 0)
    for lane in range(len(points)):
        order = subtable.order[points[lane, ATTRIBUTE]]
        for index in range(subtable.left_items[points[lane, ATTRIBUTE], points[lane, POSITION]]):
            subtable.lane_margins[unsigned(order[index]), lane] = items.margin[unsigned(order[index])]
    zeros = _clear_counts(subtable)
    majority, rows = _count_items(items, subtable, 0, 0, last, zeros, zeros[0])
    return majority, (rows, subtable.left_rows[0, last] - rows)


@inlined
def _sweep_margins(subtable: SortedSubtable) -> Sides:
    """For two decisions: each side's most correct rows with one split. Needs the counts of `assign_sides`."""
    max_left = min_left = max_right = min_right = left = right = zero = load(subtable.counts, 0) & 0
    for attribute in range(len(subtable.order)):
        order, ends = subtable.order[attribute], subtable.left_items[attribute]
        left, index = zero, unsigned(0)
        for position in range(1, subtable.last_position[attribute] + 1):
            while True:
                left, index = left + load(subtable.lane_margins, order[index] * LANES), index + unsigned(1)
                if index >= unsigned(ends[unsigned(position)]):
                    break
            right = subtable.left_margin[attribute, unsigned(position)] - left
            max_left, min_left = vector_max(max_left, left), vector_min(min_left, left)
            max_right, min_right = vector_max(max_right, right), vector_min(min_right, right)
    left, right = vector_max(max_left - left, 0 - min_left), vector_max(max_right - right, 0 - min_right)
    return left + load(subtable.counts, 0), right + load(subtable.counts, LANES)


@inlined
def _fill_suffixes(items: Items, subtable: SortedSubtable, attribute: int) -> Sides:
    """Leaves the counts cleared, and returns zeros."""
    majority = _clear_counts(subtable)
    for position in range(subtable.last_position[attribute], 0, -1):
        store(subtable.suffixes, position * 2 * LANES, majority[0])
        store(subtable.suffixes, (position * 2 + 1) * LANES, majority[1])
        majority, _ = _count_items(items, subtable, attribute, position - 1, position, majority, majority[0])
    return _clear_counts(subtable)


@routine
def sweep_errors(items: Items, subtable: SortedSubtable, leaves: Sides, rows: Sides) -> None:
    """Fill `bounds` and `losses` with the least errors. The last two arguments are from `assign_sides`."""
    left, right = _sweep_margins(subtable) if items.decision_count == 2 else leaves
    for attribute in range(0 if items.decision_count == 2 else len(subtable.order)):
        majority = _fill_suffixes(items, subtable, attribute)
        for position in range(1, subtable.last_position[attribute] + 1):
            majority, _ = _count_items(items, subtable, attribute, position - 1, position, majority, left)
            left = vector_max(left, majority[0] + load(subtable.suffixes, position * 2 * LANES))
            right = vector_max(right, majority[1] + load(subtable.suffixes, (position * 2 + 1) * LANES))
    for row, errors in enumerate((rows[0] - leaves[0], rows[0] - left, rows[1] - leaves[1], rows[1] - right)):
        store(subtable.bounds, row * LANES, errors)
        store(subtable.losses, row * LANES, convert_lanes(errors, subtable.losses))


@inlined
def _compute_excess(correct: Any, rows: Any, rate: Rate) -> Any:
    return vector_max(rows * ((1 << rate.shift) - rate.numerator) - (correct << rate.shift), 0)


@routine
def sweep_excess(
    items: Items, subtable: SortedSubtable, leaves: Sides, rows: Sides, rate: Rate, scale: int, lanes: int
) -> None:
    """Fill `bounds` with the least excess, and `losses` with upper bounds on LM.

    For the bit mask `lanes`, the losses that are within `rate` are exact.
    """
    bounds, losses = subtable.bounds, subtable.losses
    for row in range(4):
        store(bounds, row * LANES, _compute_excess(leaves[row >> 1], rows[row >> 1], rate))
        store(losses, row * LANES, compute_rates(losses, leaves[row >> 1], rows[row >> 1], scale))
    for attribute in range(len(subtable.order)):
        majority = _fill_suffixes(items, subtable, attribute)
        left = majority[0]
        for position in range(1, subtable.last_position[attribute] + 1):
            majority, left = _count_items(items, subtable, attribute, position - 1, position, majority, left)
            for side in range(2):
                correct, other = majority[side], load(subtable.suffixes, (position * 2 + side) * LANES)
                count = subtable.left_rows[attribute, unsigned(position)] - left if side else left
                other_count, offset = rows[side] - count, (2 * side + 1) * LANES
                excess = _compute_excess(correct, count, rate) + _compute_excess(other, other_count, rate)
                store_minimum(bounds, offset, excess)
                if lanes and mask_equal(excess, 0) & lanes:
                    first = compute_rates(losses, correct, count, scale)
                    second = compute_rates(losses, other, other_count, scale)
                    store_minimum(losses, offset, vector_max(first, second))
