"""Building a table's features and the scratch space of the `pairs` solver."""

from typing import Any, NamedTuple

import numpy as np

from dagger.arrays import Flags, Longs
from dagger.engine.depth_two.margins import BYTE_BIAS
from dagger.engine.depth_two.packing import HASH_SLOT_COUNT, STRIPE, Features, PackedSubtable
from dagger.engine.subtables.constraints import build_constraint_index
from dagger.engine.subtables.subsets import MAX_ENUMERATED_VALUES
from dagger.engine.subtables.unique_rows import ROWS, UniqueRows
from dagger.simd import LANES, allocate_aligned

_DIGIT_BITS = 2


class Entries(NamedTuple):
    unique_row: Longs  # [entry]
    run: Longs  # [entry] ascending
    digit_count: int  # a channel has one run for each digit of the weights
    is_many_valued: bool


def count_features(rows: UniqueRows) -> float:
    """Infinite if an attribute has too many values to enumerate its subsets."""
    counts = rows.value_counts.astype(np.int64)
    if (counts[~rows.has_order] > MAX_ENUMERATED_VALUES).any():
        return np.inf
    return int(np.where(rows.has_order, counts - 1, (1 << np.minimum(counts, 32) - 1) - 1).sum())


def list_decision_counts(rows: UniqueRows) -> tuple[np.ndarray, ...]:
    """The unique row, decision and row count of every nonzero count, by ascending unique row."""
    owners = np.repeat(np.arange(len(rows.codes), dtype=np.int32), np.diff(rows.count_start))
    is_decision = rows.count_key < rows.decision_count
    return owners[is_decision], rows.count_key[is_decision], rows.count_rows[is_decision]


def build_entries(rows: UniqueRows) -> Entries:
    owners, channels, weights = list_decision_counts(rows)
    if is_many_valued := bool(weights.sum(dtype=np.int64) > rows.bins[:, ROWS].sum(dtype=np.int64)):
        owners = np.concatenate((owners, np.arange(len(rows.codes))))
        channels = np.concatenate((channels, np.full(len(rows.codes), rows.decision_count)))
        weights = np.concatenate((weights, rows.bins[:, ROWS]))
    digit_count, repeats = 1, weights[:, None]  # small weights repeat their entry
    if weights.sum(dtype=np.int64) > 2 * len(weights):
        digit_count = -(-int(weights.max()).bit_length() // _DIGIT_BITS)
        repeats = repeats >> _DIGIT_BITS * np.arange(digit_count) & (1 << _DIGIT_BITS) - 1
    runs = np.repeat(channels[:, None] * digit_count + np.arange(digit_count), repeats.ravel())
    order = runs.argsort(kind="stable")
    return Entries(np.repeat(owners, repeats.sum(axis=1))[order], runs[order], digit_count, is_many_valued)


def build_features(rows: UniqueRows, splits_by_range: Flags) -> Features:
    entries, feature_count = build_entries(rows), int(count_features(rows))
    codes = rows.codes.take(entries.unique_row, axis=0)
    values = np.zeros((len(codes), feature_count + -feature_count % STRIPE), np.uint8)
    attributes: list[int] = []
    if (rows.value_counts == 2).all():
        values[:, :feature_count], attributes = codes, list(range(feature_count))
    else:
        for attribute, count in enumerate(rows.value_counts.tolist()):
            code = np.arange(count)[:, None]
            if rows.has_order[attribute]:
                by_code = code < np.arange(1, count)
            else:
                by_code = np.arange(1, 1 << count - 1) >> code & 1 == 1
            values[:, len(attributes) : len(attributes) + by_code.shape[1]] = by_code[codes[:, attribute]]
            attributes += [attribute] * by_code.shape[1]
    striped = allocate_aligned((len(codes), values.shape[1] // 4))
    blocks = values.reshape(len(codes), -1, 4, LANES)
    striped.view(np.uint8).reshape(len(codes), -1, LANES, 4)[:] = blocks.swapaxes(2, 3)
    index = build_constraint_index(codes, rows.value_counts, splits_by_range)
    channels, digits = divmod(np.arange(entries.run[-1] + 1, dtype=np.int32), entries.digit_count)
    return Features(
        striped, np.array(attributes, np.int32), index, codes, rows.value_counts,
        entries.run.astype(np.int32), channels, 1 << _DIGIT_BITS * digits, entries.is_many_valued,
        is_weighted=entries.digit_count > 1,
    )  # fmt: skip


def allocate_packed_subtable(features: Features, loss_type: Any) -> PackedSubtable:
    stride, channel_count = 4 * features.values.shape[1], int(features.run_channel[-1]) + 1
    word_count = len(features.entry_run) // 32 + len(features.run_channel)
    packed = PackedSubtable(
        entries=allocate_aligned((len(features.codes) + LANES,)),
        words=allocate_aligned((word_count, stride)),
        word_mask=allocate_aligned((word_count,)),
        word_weight=allocate_aligned((word_count,)),
        channel_end=allocate_aligned((channel_count,)),
        channel_rows=allocate_aligned((channel_count,)),
        counts=allocate_aligned((channel_count + 1, stride)),
        kept=allocate_aligned((stride,)),
        hashes=allocate_aligned((stride,)),
        last_feature=allocate_aligned((HASH_SLOT_COUNT,)),
        duplicates=allocate_aligned((stride, 2)),
        errors=allocate_aligned((6, stride)),
        rates=allocate_aligned((6, stride), loss_type),
        margins=allocate_aligned((stride,), np.int16),
        pair_margins=allocate_aligned((stride, LANES), np.int16),
        byte_margins=allocate_aligned((stride, LANES)),
        scores=allocate_aligned((stride, 2, LANES), np.int16),
    )
    packed.byte_margins.view(np.uint8)[:] = BYTE_BIAS
    return packed
