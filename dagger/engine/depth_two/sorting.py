"""A subtable sorted by each attribute, for the "sweeps" solver.

An *item* is a unique row's rows of one decision. *Position* p of an attribute is the threshold that has the
subtable's first p values on its left.
"""

from typing import Any, NamedTuple

import numpy as np

from dagger.arrays import Ints
from dagger.engine.depth_two.features import list_decision_counts
from dagger.engine.subtables.unique_rows import ROWS, UniqueRows
from dagger.jit import inlined, unsigned
from dagger.simd import LANES, allocate_aligned


class Items(NamedTuple):
    order: Ints  # [attribute, rank] the items by ascending code
    codes: Ints  # [attribute, rank]
    unique_row: Ints  # [item] ascending
    decision: Ints
    weight: Ints
    margin: Ints  # the weight, negated for the second of two decisions
    rows: Ints  # a unique row's row count at its first item, and 0 at its others
    decision_count: int


class SortedSubtable(NamedTuple):
    is_present: Ints  # [item]
    ranks: Ints  # scratch
    order: Ints  # [attribute, index] the items present, by ascending code
    last_position: Ints  # [attribute]
    left_items: Ints  # [attribute, position]
    left_rows: Ints
    left_margin: Ints
    split_id: Ints
    # For `sweeps`. Each lane is one root split.
    lane_margins: Ints  # [item, lane] its margin if it goes left, else 0
    counts: Ints  # [decision, side, lane]
    suffixes: Ints  # [position, side, lane] the majority count to the right of the position
    bounds: Ints  # [side, split count, lane] errors, or for LM the excess
    losses: np.ndarray  # the same shape


def build_sorted_items(rows: UniqueRows, loss_type: Any) -> tuple[Items, SortedSubtable]:
    owners, decisions, weights = list_decision_counts(rows)
    codes = np.ascontiguousarray(rows.codes[owners].T)
    order, position_shape = codes.argsort(axis=1), (len(codes), int(rows.value_counts.max()) + 1)
    items = Items(
        order.astype(np.int32), np.take_along_axis(codes, order, 1), owners, decisions, weights,
        margin=np.where((decisions == 1) & (rows.decision_count == 2), -weights, weights),
        rows=np.where(np.diff(owners, prepend=-1), rows.bins[owners, ROWS], 0).astype(np.int32),
        decision_count=rows.decision_count,
    )  # fmt: skip
    return items, SortedSubtable(
        is_present=allocate_aligned(owners.shape),
        ranks=allocate_aligned((len(owners) + 1,)),
        order=allocate_aligned(codes.shape),
        last_position=allocate_aligned((len(codes),)),
        left_items=allocate_aligned(position_shape),
        left_rows=allocate_aligned(position_shape),
        left_margin=allocate_aligned(position_shape),
        split_id=allocate_aligned(position_shape),
        lane_margins=allocate_aligned((len(owners), LANES)),
        counts=allocate_aligned((rows.decision_count, 2, LANES)),
        suffixes=allocate_aligned((position_shape[1], 2, LANES)),
        bounds=allocate_aligned((2, 2, LANES)),
        losses=allocate_aligned((2, 2, LANES), loss_type),
    )


@inlined
def sort_subtable(items: Items, subtable: SortedSubtable, row_indices: Ints) -> int:
    """Fill `subtable` with the items of the ascending `row_indices`. Returns their count."""
    index = count = 0
    for item in range(len(items.unique_row)):
        index += (index < len(row_indices) - 1) & (row_indices[unsigned(index)] < items.unique_row[item])
        subtable.is_present[item] = row_indices[unsigned(index)] == items.unique_row[item]
    for attribute in range(len(items.order)):
        order, count = items.order[attribute], 0
        for rank in range(len(order)):  # branchless, because presence is unpredictable
            subtable.ranks[unsigned(count)] = rank
            count += subtable.is_present[unsigned(order[rank])]
        position, row_count, margin, previous_code = 0, 0, 0, -1
        for index in range(count):
            rank = subtable.ranks[index]
            item, code = order[unsigned(rank)], items.codes[attribute, unsigned(rank)]
            subtable.order[attribute, index], subtable.split_id[attribute, unsigned(position)] = item, code
            position, previous_code = position + (code != previous_code), code
            row_count, margin = row_count + items.rows[unsigned(item)], margin + items.margin[unsigned(item)]
            subtable.left_items[attribute, unsigned(position)] = index + 1
            subtable.left_rows[attribute, unsigned(position)] = row_count
            subtable.left_margin[attribute, unsigned(position)] = margin
        subtable.last_position[attribute] = position
    return count
