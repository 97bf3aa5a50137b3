"""Depth-two fronts from the counts of each pair of features."""

from typing import Any

import numpy as np

from dagger.arrays import Longs
from dagger.engine.depth_two.counting import EARLIER_IN, LEAF_IN, SPLIT_IN, Shape, count_pairs, count_singles
from dagger.engine.depth_two.margins import MAX_MARGIN_ROWS, count_margins
from dagger.engine.depth_two.packing import Features, PackedSubtable, keep_distinct_features, pack_entries
from dagger.engine.expansion.buffer import ALL_SPLITS, append_entry
from dagger.engine.fronts.losses import compute_loss
from dagger.engine.subtables.constraints import list_rows
from dagger.engine.subtables.descriptors import UNLIMITED
from dagger.jit import inlined, kernel, signed
from dagger.objectives import MAX_LOSS
from dagger.simd import (
    LANES,
    get_lane_indices,
    load,
    lowest_bit,
    mask_less_than,
    reduce_min,
    select_less_than,
    vector_max,
    vector_min,
)  # fmt: skip

DEPTH_TWO_SIZES = 4  # 0 to 3 splits


@inlined
def combine_sides(left: tuple[Any, Any], right: tuple[Any, Any], is_max: bool) -> tuple[Any, Any, Any]:
    """Each lane's losses with 1, 2 and 3 splits, from those of its sides as a leaf and with one split."""
    if is_max:
        two = vector_min(vector_max(left[1], right[0]), vector_max(left[0], right[1]))
        return vector_max(left[0], right[0]), two, vector_max(left[1], right[1])
    return left[0] + right[0], vector_min(left[1] + right[0], left[0] + right[1]), left[1] + right[1]


@inlined
def mask_within_cutoffs(losses: tuple[Any, Any, Any], cutoffs: Longs) -> int:
    """A bit for each lane of `combine_sides` that is within cutoffs[size] at some size."""
    mask = mask_less_than(losses[0], cutoffs[1] + 1) | mask_less_than(losses[1], cutoffs[2] + 1)
    return mask | mask_less_than(losses[2], cutoffs[3] + 1)


@inlined
def _load_side(losses: np.ndarray, offset: int) -> tuple[Any, Any]:
    stride = losses.shape[1]
    later, earlier = load(losses, SPLIT_IN * stride + offset), load(losses, EARLIER_IN * stride + offset)
    return load(losses, LEAF_IN * stride + offset), vector_min(later, earlier)


@inlined
def _load_root_losses(losses: np.ndarray, block: int, is_max: bool) -> tuple[Any, Any, Any]:
    return combine_sides(_load_side(losses, block), _load_side(losses, losses.shape[1] + block), is_max)


@inlined
def _mask_allowed_roots(packed: PackedSubtable, shape: Shape, min_leaf: int, block: int) -> int:
    feature_count, channel_count, _, row_count = shape
    rows_in = load(packed.counts, channel_count * packed.words.shape[1] + block)
    too_small = mask_less_than(vector_min(rows_in, row_count - rows_in), min_leaf)
    return ~too_small & (1 << min(feature_count - block, LANES)) - 1


@inlined
def _fill_front(
    packed: PackedSubtable, losses: np.ndarray, is_max: bool, shape: Shape, min_leaf: int, front: np.ndarray
) -> None:
    """front[0] must hold the leaf's loss."""
    lanes = get_lane_indices(losses)
    one = two = three = lanes & 0 | front[0]
    for block in range(0, shape[0], LANES):
        is_allowed = _mask_allowed_roots(packed, shape, min_leaf, block) >> lanes & 1
        by_size = _load_root_losses(losses, block, is_max)
        one = select_less_than(is_allowed, 1, one, vector_min(one, by_size[0]))
        two = select_less_than(is_allowed, 1, two, vector_min(two, by_size[1]))
        three = select_less_than(is_allowed, 1, three, vector_min(three, by_size[2]))
    front[1], front[2], front[3] = reduce_min(one), reduce_min(two), reduce_min(three)


@inlined
def _count_subtable(
    features: Features, packed: PackedSubtable, constraints: Longs, min_leaf: int, scale: int,
    stops_at_zero: bool,
) -> tuple[Shape, int]:  # fmt: skip
    """Fill the losses of each feature's sides. Also returns the work."""
    index, total_count = features.constraint_index, len(features.attribute)
    entry_count = list_rows(index, constraints, features.codes, features.value_counts, packed.entries)
    word_count, channel_count = pack_entries(features, packed, entry_count)
    feature_count = keep_distinct_features(packed, total_count, word_count)
    decision_count, row_count = channel_count - features.is_many_valued, 0
    for channel in range(decision_count if features.is_many_valued else 0, channel_count):
        row_count += packed.channel_rows[channel]
    shape = feature_count, channel_count, decision_count, signed(row_count)
    if count_singles(packed, shape, scale) or not stops_at_zero:
        if scale or min_leaf > 1 or features.is_many_valued or features.is_weighted:
            count_pairs(packed, shape, min_leaf, scale, False, stops_at_zero)
        elif channel_count == 2 and row_count <= MAX_MARGIN_ROWS:
            count_margins(packed, feature_count, signed(row_count), stops_at_zero)
        else:
            count_pairs(packed, shape, 1, 0, True, stops_at_zero)
    pair_work = feature_count**2 * (word_count + 4 * channel_count) // 64
    return shape, 300 + total_count * (2 * word_count + 4) + pair_work


@kernel
def solve_by_pairs(
    features: Features, packed: PackedSubtable, min_leaf: int, stops_at_zero: bool, objectives: np.ndarray,
    constraints: Longs, fronts: np.ndarray, cutoffs: Longs, entries: Longs, max_work: int,
) -> tuple[int, int, int]:  # fmt: skip
    """Fill `fronts` or, with `cutoffs`, `entries`. Returns the processed count, entry count and work."""
    scale = end = work = 0
    stops_at_zero &= (len(cutoffs) == 0) & (min_leaf == 1)
    for objective in objectives:
        if objective.kind == MAX_LOSS:
            scale = objective.error_loss
    for index in range(len(constraints)):
        if work >= max_work or end + len(features.attribute) > len(entries):
            return index, end, work
        shape, cost = _count_subtable(features, packed, constraints[index], min_leaf, scale, stops_at_zero)
        work, previous, majority = work + cost, -1, 0
        for block in range(0, shape[0] if len(cutoffs) else 0, LANES):
            roots = _mask_allowed_roots(packed, shape, min_leaf, block)
            if scale:
                roots &= mask_within_cutoffs(_load_root_losses(packed.rates, block, True), cutoffs[index])
            else:
                roots &= mask_within_cutoffs(_load_root_losses(packed.errors, block, False), cutoffs[index])
            while roots:
                attribute = signed(features.attribute[packed.kept[block + lowest_bit(roots)]])
                if attribute != previous:
                    end = append_entry(entries, end, index, attribute, ALL_SPLITS, UNLIMITED)
                previous, roots = attribute, roots & roots - 1
        for channel in range(shape[2]):
            majority = max(majority, packed.channel_rows[channel])
        for column in range(0 if len(cutoffs) else len(objectives)):
            front = fronts[index, column]
            front[0] = compute_loss(objectives[column], shape[3] - majority, shape[3])
            if objectives[column].kind == MAX_LOSS:
                _fill_front(packed, packed.rates, True, shape, min_leaf, front)
            else:
                _fill_front(packed, packed.errors, False, shape, min_leaf, front)
    return len(constraints), end, work
