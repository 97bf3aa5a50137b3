"""Depth-two fronts on numeric attributes, by bisecting the root's thresholds. `sweeps` evaluates them."""

from typing import Any, NamedTuple

import numpy as np

from dagger.arrays import Ints, Longs
from dagger.engine.depth_two.intervals import (
    ATTRIBUTE,
    LEFT,
    POINT_LENGTH,
    POSITION,
    Rate,
    round_up_rate,
    select_position,
)  # fmt: skip
from dagger.engine.depth_two.pairs import DEPTH_TWO_SIZES, combine_sides, mask_within_cutoffs
from dagger.engine.depth_two.sorting import Items, SortedSubtable, sort_subtable
from dagger.engine.depth_two.sweeps import assign_sides, sweep_errors, sweep_excess
from dagger.engine.expansion.buffer import append_entry
from dagger.engine.subtables.descriptors import UNLIMITED
from dagger.engine.subtables.unique_rows import UniqueRows
from dagger.engine.subtables.workspace import Workspace, load_rows
from dagger.jit import inlined, kernel, routine, signed
from dagger.objectives import MAX_LOSS
from dagger.simd import LANES, get_lane_indices, load, mask_equal, reduce_min, select_less_than

_CLOSED = -1  # a cutoff that no loss reaches
_ERROR_SWEEP_WORK, _EXCESS_SWEEP_WORK = 2, 16  # per item and attribute


class Bisection(NamedTuple):
    points: Ints  # see `intervals`; the ends of attribute a are points 2a and 2a + 1
    is_within: Ints  # [point] whether it reached a cutoff
    queue: Ints  # [interval, 2] its points
    cutoffs: Longs  # [size]


def allocate_bisection(rows: UniqueRows) -> Bisection:
    count = int(rows.value_counts.sum()) + len(rows.value_counts)
    shapes = (count, POINT_LENGTH), count, (2 * count, 2)
    return Bisection._make(
        [*(np.zeros(each, np.int32) for each in shapes), np.zeros(DEPTH_TWO_SIZES, np.int64)]
    )


@inlined
def _load_root_losses(sides: np.ndarray, is_max: bool) -> tuple[Any, Any, Any]:
    left, right = (load(sides, 0), load(sides, LANES)), (load(sides, 2 * LANES), load(sides, 3 * LANES))
    return combine_sides(left, right, is_max)


@inlined
def _set_point(point: Ints, attribute: int, position: int, bounds: tuple[int, int, int, int]) -> None:
    point[ATTRIBUTE], point[POSITION] = attribute, position
    for column in range(4):
        point[LEFT + column] = bounds[column]


@routine
def _evaluate_points(
    items: Items, subtable: SortedSubtable, points: Ints, rate: Rate, scale: int, size: int
) -> None:
    """Fill the bounds of up to 16 points, and `subtable.losses`. An LM within `rate` at `size` is exact."""
    leaves, rows = assign_sides(items, subtable, points)
    if scale:
        sweep_excess(items, subtable, leaves, rows, rate, scale, 0)
        excess = _load_root_losses(subtable.bounds, True)[size - 1]
        lanes = mask_equal(excess, 0) & (1 << len(points)) - 1
        if lanes:
            sweep_excess(items, subtable, leaves, rows, rate, scale, lanes)
    else:
        sweep_errors(items, subtable, leaves, rows)
    for lane in range(len(points)):
        for column in range(4):
            points[lane, LEFT + column] = subtable.bounds[column >> 1, column & 1, lane]


@routine
def _bisect_thresholds(
    items: Items, subtable: SortedSubtable, bisection: Bisection, scale: int, size: int, front: np.ndarray
) -> int:
    """Evaluate every threshold that might reach the cutoffs. Returns the point count.

    `scale` is 0 for GM. For LM, only the cutoff at `size` is open. Unless `front` is empty, it is updated,
    and the cutoffs fall with it.
    """
    points, queue, cutoffs = bisection.points, bisection.queue, bisection.cutoffs
    head, tail, end = 0, len(subtable.order), 2 * len(subtable.order)
    leaf, stump = (signed(front[0]), signed(front[1])) if len(front) and not scale else (0, 0)
    for attribute in range(tail):
        _set_point(points[2 * attribute], attribute, 0, (0, 0, leaf, stump))
        _set_point(
            points[2 * attribute + 1], attribute, subtable.last_position[attribute], (leaf, stump, 0, 0)
        )
        queue[attribute, 0], queue[attribute, 1] = 2 * attribute, 2 * attribute + 1
    row_count = subtable.left_rows[0, subtable.last_position[0]]
    while True:
        for open_size in range(2, len(front)):
            cutoffs[open_size] = front[open_size] - 1 if open_size == size or not scale else _CLOSED
        rate = round_up_rate(cutoffs[size], scale, row_count) if scale else Rate(0, 0)
        start, ready = end, tail
        while head < ready and end - start < LANES:
            low, high = queue[head, 0], queue[head, 1]
            attribute, head = signed(points[low, ATTRIBUTE]), head + 1
            position = select_position(
                points[low], points[high], subtable.left_rows[attribute], cutoffs, rate
            )
            if position >= 0:
                points[end, ATTRIBUTE], points[end, POSITION] = attribute, position
                queue[tail, 0], queue[tail, 1], queue[tail + 1, 0], queue[tail + 1, 1] = low, end, end, high
                end, tail = end + 1, tail + 2
        if end == start:
            return end
        _evaluate_points(items, subtable, points[start:end], rate, scale, size)
        by_size, lanes = _load_root_losses(subtable.losses, scale > 0), get_lane_indices(subtable.losses)
        within = mask_within_cutoffs(by_size, cutoffs)
        for lane in range(end - start):
            bisection.is_within[start + lane] = within >> lane & 1
        for index in range(2, len(front)):
            loss = reduce_min(select_less_than(lanes, end - start, by_size[index - 1], front[index]))
            front[index] = min(front[index], loss)


@kernel
def solve_by_sweeps(
    workspace: Workspace, items: Items, subtable: SortedSubtable, bisection: Bisection,
    objectives: np.ndarray, constraints: Longs, fronts: np.ndarray, cutoffs: Longs, entries: Longs,
    max_work: int,
) -> tuple[int, int, int]:  # fmt: skip
    """As `solve_by_pairs`. For LM, `entries` may hold a split once for each size."""
    end, work, points, attribute_count = 0, 0, bisection.points, len(subtable.order)
    for index in range(len(constraints)):
        if work >= max_work or end + 3 * len(points) > len(entries):
            return index, end, work
        row_indices = workspace.histogram.row_indices[: load_rows(workspace, constraints[index])]
        item_count, work = sort_subtable(items, subtable, row_indices), work + items.order.size
        for column in range(len(objectives)):
            scale = objectives[column].error_loss if objectives[column].kind == MAX_LOSS else 0
            front = fronts[index, column, : 0 if len(cutoffs) else DEPTH_TWO_SIZES]
            if len(front):  # the whole subtable is the left side of an attribute's last position
                points[0, ATTRIBUTE], points[0, POSITION] = 0, subtable.last_position[0]
                _evaluate_points(items, subtable, points[:1], Rate(1, 0), scale, 3)
                for size in range(DEPTH_TWO_SIZES):
                    front[size] = subtable.losses[0, min(size, 1), 0]
            for size in range(1 + (len(front) > 0) if scale else 3, DEPTH_TWO_SIZES):
                for other in range(DEPTH_TWO_SIZES):
                    is_open = len(cutoffs) > 0 and (other == size or not scale)
                    bisection.cutoffs[other] = cutoffs[index, other] if is_open else _CLOSED
                point_count = _bisect_thresholds(items, subtable, bisection, scale, size, front)
                sweep_work = (
                    item_count * attribute_count * (_EXCESS_SWEEP_WORK if scale else _ERROR_SWEEP_WORK)
                )
                work += (point_count - 2 * attribute_count + LANES) * sweep_work // LANES
                for point in range(2 * attribute_count, point_count if len(cutoffs) else 0):
                    if bisection.is_within[point]:
                        attribute = signed(points[point, ATTRIBUTE])
                        split_id = subtable.split_id[attribute, points[point, POSITION]]
                        end = append_entry(entries, end, index, attribute, split_id, UNLIMITED)
    return len(constraints), end, work
