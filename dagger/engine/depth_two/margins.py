"""`count_pairs` for two decisions, where every row has one decision and weight 1.

A leaf's *margin* is its rows of the first decision minus those of the second. Its errors are
(rows - |margin|) / 2, so one 16-bit number replaces its counts.
"""

from typing import Any

from dagger.engine.depth_two.counting import EARLIER_IN, EARLIER_OUT, LEAF_IN, LEAF_OUT, SPLIT_IN, SPLIT_OUT
from dagger.engine.depth_two.packing import PackedSubtable
from dagger.jit import inlined, signed, unsigned
from dagger.simd import (
    LANES,
    convert_lanes,
    count_by_byte,
    load,
    mask_equal,
    reduce_max,
    store,
    sum_bytes,
    vector_abs,
    vector_max,
    vector_min,
)  # fmt: skip

MAX_MARGIN_ROWS, BYTE_BIAS = 2**15 - 1, 128
_WORD_BATCH_SIZE = BYTE_BIAS // 8 - 1  # a word changes a byte's margin by at most 8


@inlined
def _count_word(packed: PackedSubtable, word: int, block: int, feature_count: int, sign: int) -> None:
    margins, bits = packed.byte_margins, packed.words[unsigned(word)]
    lanes = load(bits, block)
    for feature in range(block, feature_count):
        counts = count_by_byte(lanes & bits[unsigned(feature)])
        store(margins, feature * LANES, load(margins, feature * LANES) + counts * sign)


@inlined
def _count_pair_margins(packed: PackedSubtable, block: int, feature_count: int) -> None:
    """Fill `pair_margins` for the features from `block` on."""
    margins, word_count = packed.pair_margins, signed(packed.channel_end[1])
    for start in range(0, word_count, _WORD_BATCH_SIZE):
        for word in range(start, min(start + _WORD_BATCH_SIZE, word_count)):
            if word < packed.channel_end[0]:
                _count_word(packed, word, block, feature_count, 1)
            else:
                _count_word(packed, word, block, feature_count, -1)
        for offset in range(block * LANES, feature_count * LANES, LANES):
            margin = sum_bytes(load(packed.byte_margins, offset)) - 4 * BYTE_BIAS
            store(margins, offset, load(margins, offset) + margin if start else margin)
            store(packed.byte_margins, offset, BYTE_BIAS * 0x01010101)


@inlined
def _score_pairs(packed: PackedSubtable, block: int, feature_count: int) -> tuple[Any, Any]:
    """Update `scores` for the features from `block` on. Returns the best of the block's two sides."""
    scores, margin_in = packed.scores, load(packed.margins, block)
    margin_out = packed.channel_rows[0] - packed.channel_rows[1] - margin_in
    best_in = best_out = margin_in & 0
    for feature in range(block, feature_count):
        both, offset = load(packed.pair_margins, feature * LANES), 2 * feature * LANES
        feature_only = packed.margins[unsigned(feature)] - both
        a, b = vector_abs(both), vector_abs(margin_in - both)
        c, d = vector_abs(feature_only), vector_abs(margin_out - feature_only)
        best_in, best_out = vector_max(best_in, a + b), vector_max(best_out, c + d)
        store(scores, offset, vector_max(load(scores, offset), a + c) if block else a + c)
        store(scores, offset + LANES, vector_max(load(scores, offset + LANES), b + d) if block else b + d)
    return best_in, best_out


@inlined
def count_margins(packed: PackedSubtable, feature_count: int, row_count: int, stops_at_zero: bool) -> None:
    counts, errors, stride = packed.counts, packed.errors, packed.words.shape[1]
    for block in range(0, feature_count, LANES):
        margins = load(counts, block) - load(counts, stride + block)
        store(packed.margins, block, convert_lanes(margins, packed.margins))
    for block in range(0, feature_count, LANES):
        _count_pair_margins(packed, block, feature_count)
        score_in, score_out = _score_pairs(packed, block, feature_count)
        rows_in = load(counts, 2 * stride + block)
        split_in = rows_in - convert_lanes(score_in, errors) >> 1
        split_out = row_count - rows_in - convert_lanes(score_out, errors) >> 1
        store(errors, SPLIT_IN * stride + block, split_in)
        store(errors, SPLIT_OUT * stride + block, split_out)
        leaf_in, leaf_out = load(errors, LEAF_IN * stride + block), load(errors, LEAF_OUT * stride + block)
        zero_error_lanes = mask_equal(vector_min(split_in + leaf_out, leaf_in + split_out), 0)
        if stops_at_zero and zero_error_lanes & (1 << min(feature_count - block, LANES)) - 1:
            return
    for index in range(LANES, feature_count):  # the first block has no earlier one
        feature, offset, count = unsigned(index), 2 * index * LANES, counts[2, unsigned(index)]
        errors[EARLIER_IN, feature] = count - reduce_max(load(packed.scores, offset)) >> 1
        errors[EARLIER_OUT, feature] = (
            row_count - count - reduce_max(load(packed.scores, offset + LANES)) >> 1
        )
