"""The losses on each side of each feature of a packed subtable: as a leaf, and split on another feature."""

from typing import Any

import numpy as np

from dagger.engine.depth_two.packing import PackedSubtable
from dagger.engine.fronts.pool import get_infinity
from dagger.jit import inlined, signed, unsigned
from dagger.simd import (
    LANES,
    convert_lanes,
    convert_to_floats,
    get_lane_indices,
    load,
    popcount,
    reduce_min,
    select_less_than,
    store,
    vector_max,
    vector_min,
)  # fmt: skip

# The rows of `errors` and `rates`. The rows with (IN) or without (OUT) a feature are a leaf, or are split on
# a later feature, or on an earlier one.
LEAF_IN, LEAF_OUT, SPLIT_IN, SPLIT_OUT, EARLIER_IN, EARLIER_OUT = range(6)
Shape = tuple[int, int, int, int]  # of a packed subtable: its kept features, channels, decisions and rows


@inlined
def compute_rates(like: np.ndarray, correct: Any, rows: Any, scale: int) -> Any:
    """`scale_rate` for each lane, with the element type of `like`. An empty leaf has rate 0."""
    rates = convert_to_floats(rows - correct) / convert_to_floats(vector_max(rows, 1))
    return convert_lanes(rates * scale, like)


@inlined
def store_minimum(losses: np.ndarray, offset: int, values: Any) -> None:
    store(losses, offset, vector_min(load(losses, offset), values))


@inlined
def _reset_losses(losses: np.ndarray, block: int, leaf_in: Any, leaf_out: Any) -> None:
    for row in (LEAF_IN, SPLIT_IN, EARLIER_IN):
        store(losses, row * losses.shape[1] + block, leaf_in)
        store(losses, (row + 1) * losses.shape[1] + block, leaf_out)


@inlined
def count_singles(packed: PackedSubtable, shape: Shape, scale: int) -> int:
    """Fill each feature's counts and the losses of its sides as leaves. Returns the least errors of any."""
    feature_count, channel_count, decision_count, row_count = shape
    stride, zero = packed.words.shape[1], load(packed.words, 0) & 0
    min_errors = zero + row_count
    for block in range(0, feature_count, LANES):
        rows_in = correct_in = correct_out = zero
        word = 0
        for channel in range(channel_count):
            count = zero
            while word < packed.channel_end[channel]:
                count = count + popcount(load(packed.words, word * stride + block)) * packed.word_weight[word]
                word += 1
            store(packed.counts, channel * stride + block, count)
            if channel < decision_count:
                rows_in, correct_in = rows_in + count, vector_max(correct_in, count)
                correct_out = vector_max(correct_out, packed.channel_rows[channel] - count)
            else:
                rows_in = count
        store(packed.counts, channel_count * stride + block, rows_in)
        lanes, errors = get_lane_indices(packed.words), row_count - correct_in - correct_out
        min_errors = vector_min(min_errors, select_less_than(lanes, feature_count - block, errors, row_count))
        _reset_losses(packed.errors, block, rows_in - correct_in, row_count - rows_in - correct_out)
        if scale:
            rate_out = compute_rates(packed.rates, correct_out, row_count - rows_in, scale)
            rate_in = compute_rates(packed.rates, correct_in, rows_in, scale)
            _reset_losses(packed.rates, block, rate_in, rate_out)
    return reduce_min(min_errors)


@inlined
def _compute_leaf_rates(packed: PackedSubtable, correct: Any, rows: Any, min_leaf: int, scale: int) -> Any:
    """A leaf with fewer than `min_leaf` rows has rate 1."""
    correct = select_less_than(rows, min_leaf, 0, correct)
    return compute_rates(packed.rates, correct, vector_max(rows, 1), scale)


@inlined
def count_pairs(
    packed: PackedSubtable, shape: Shape, min_leaf: int, scale: int, is_simple: bool, stops_at_zero: bool
) -> None:
    """Reduce the losses of each feature's sides by splitting them on each other feature.

    `is_simple` is a compile-time constant: one decision per row, no weights, no `min_leaf` and no rates.
    With `stops_at_zero`, this returns at the first tree of two splits without errors.
    """
    feature_count, channel_count, decision_count, row_count = shape
    words, counts, errors, stride = packed.words, packed.counts, packed.errors, packed.words.shape[1]
    zero = load(words, 0) & 0
    # Each feature is paired with the earlier ones, so the last block, which is seldom full, is used least.
    for index in range(feature_count - 1, -1, -1):
        feature = unsigned(index)
        rows_in = counts[unsigned(channel_count), feature]
        errors_in = errors_out = zero + row_count
        rate_in = rate_out = load(packed.rates, 0) & 0 | get_infinity(packed.rates)
        for block in range(0, index + 1, LANES):
            # The correct rows among those with both features, `feature` only, the lane's only, and neither.
            rows_a = a = b = c = d = zero
            word = unsigned(0)
            for channel in range(channel_count):
                count, end = zero, unsigned(packed.channel_end[channel])
                while True:
                    shared = popcount(load(words, signed(word) * stride + block) & words[word, feature])
                    count = count + (shared if is_simple else shared * packed.word_weight[word])
                    word += unsigned(1)
                    if word >= end:
                        break
                if is_simple or channel < decision_count:
                    count_in = counts[channel, feature]
                    count_c = load(counts, channel * stride + block) - count
                    a, b, c = vector_max(a, count), vector_max(b, count_in - count), vector_max(c, count_c)
                    d = vector_max(d, packed.channel_rows[channel] - count_in - count_c)
                    rows_a = rows_a + count
                else:
                    rows_a = count
            lane_rows = load(counts, channel_count * stride + block)
            correct = a + b, c + d, a + c, b + d
            if not is_simple:
                rows_b, rows_c = rows_in - rows_a, lane_rows - rows_a
                rows_d = row_count - rows_in - rows_c
                correct = (  # 0 for a split with a leaf below `min_leaf`, so that it is never selected
                    select_less_than(vector_min(rows_a, rows_b), min_leaf, 0, correct[0]),
                    select_less_than(vector_min(rows_c, rows_d), min_leaf, 0, correct[1]),
                    select_less_than(vector_min(rows_a, rows_c), min_leaf, 0, correct[2]),
                    select_less_than(vector_min(rows_b, rows_d), min_leaf, 0, correct[3]),
                )
                if scale:
                    rate_a = _compute_leaf_rates(packed, a, rows_a, min_leaf, scale)
                    rate_b = _compute_leaf_rates(packed, b, rows_b, min_leaf, scale)
                    rate_c = _compute_leaf_rates(packed, c, rows_c, min_leaf, scale)
                    rate_d = _compute_leaf_rates(packed, d, rows_d, min_leaf, scale)
                    rate_in = vector_min(rate_in, vector_max(rate_a, rate_b))
                    rate_out = vector_min(rate_out, vector_max(rate_c, rate_d))
                    store_minimum(packed.rates, SPLIT_IN * stride + block, vector_max(rate_a, rate_c))
                    store_minimum(packed.rates, SPLIT_OUT * stride + block, vector_max(rate_b, rate_d))
            errors_in = vector_min(errors_in, rows_in - correct[0])
            errors_out = vector_min(errors_out, row_count - rows_in - correct[1])
            store_minimum(errors, SPLIT_IN * stride + block, lane_rows - correct[2])
            store_minimum(errors, SPLIT_OUT * stride + block, row_count - lane_rows - correct[3])
        # Separate rows, because a scalar store would stall the vector loads that follow.
        errors[EARLIER_IN, feature] = reduce_min(errors_in)
        errors[EARLIER_OUT, feature] = reduce_min(errors_out)
        if not is_simple and scale:
            packed.rates[EARLIER_IN, feature] = reduce_min(rate_in)
            packed.rates[EARLIER_OUT, feature] = reduce_min(rate_out)
        if stops_at_zero and min(errors[LEAF_IN, feature], errors[LEAF_OUT, feature]) == 0:
            side = signed(errors[LEAF_IN, feature] == 0)
            if min(errors[SPLIT_IN + side, feature], errors[EARLIER_IN + side, feature]) == 0:
                return
