"""Packing a subtable's rows into short bitsets, one for each feature (a two-way split).

Features that are constant in the subtable, or duplicate an earlier one, are then dropped.
"""

from typing import Any, NamedTuple

import numpy as np

from dagger.arrays import Ints, Shorts
from dagger.engine.subtables.constraints import ConstraintIndex
from dagger.jit import inlined, unsigned
from dagger.simd import LANES, load, lowest_bit, mask_unequal, store

HASH_SLOT_COUNT, HASH_FACTOR = 1024, 0x2C1B3C6D
STRIPE = 4 * LANES  # the features whose bytes fill one vector


class Features(NamedTuple):
    """A unique row has one or more *entries*. The entries of a *run* share a channel and a weight.

    A *channel* counts the rows of one decision. With decision sets, the last channel counts all rows.
    """

    values: Ints  # [entry, lane] byte j of lane i of a stripe is the value of its feature 16j + i
    attribute: Ints  # [feature]
    constraint_index: ConstraintIndex  # over the entries
    codes: Ints  # [entry, attribute]
    value_counts: Ints  # [attribute]
    entry_run: Ints  # ascending
    run_channel: Ints  # ascending
    run_weight: Ints
    is_many_valued: bool
    is_weighted: bool


class PackedSubtable(NamedTuple):
    """Scratch space. Every feature axis is padded to whole stripes, and absent channels are left out."""

    entries: Ints
    words: Ints  # [word, feature]
    word_mask: Ints  # [word] the bits in use
    word_weight: Ints
    channel_end: Ints  # [channel] the end of its words
    channel_rows: Ints
    counts: Ints  # [channel, feature]; the row after the last channel counts all rows
    kept: Ints  # [kept feature] its index in `Features`
    hashes: Ints  # [feature]
    last_feature: Ints  # [hash slot]
    duplicates: Ints  # [feature, 2] a feature, and an earlier one with the same hash
    errors: Ints  # [6, feature] see `counting`
    rates: np.ndarray  # the same for the largest error rate of a leaf
    # For `margins`. The lanes are a block of other features.
    margins: Shorts  # [feature]
    pair_margins: Shorts  # [feature, lane] of the rows that have both features
    byte_margins: Ints  # [feature, lane] the same over a few words, per byte and offset by BYTE_BIAS
    scores: Shorts  # [feature, side, lane] the largest sum of absolute margins so far


@inlined
def _pack_byte(features: Features, packed: PackedSubtable, first: int, lane: int) -> Any:
    """Eight entries, as one byte for each feature of a stripe."""
    values, stride = features.values, features.values.shape[1]
    bits = load(values, packed.entries[unsigned(first + 7)] * stride + lane)
    for index in range(6, -1, -1):
        bits = bits + bits + load(values, packed.entries[unsigned(first + index)] * stride + lane)
    return bits


@inlined
def _pack_word(features: Features, packed: PackedSubtable, word: int, first: int, bit_count: int) -> None:
    for lane in range(0, features.values.shape[1], LANES):
        a = b = c = d = load(features.values, 0) & 0
        for shift in range(0, bit_count, 8):
            octets = _pack_byte(features, packed, first + shift, lane)
            a, b = a | (octets & 255) << shift, b | (octets >> 8 & 255) << shift
            c, d = c | (octets >> 16 & 255) << shift, d | octets >> 24 << shift
        offset = word * packed.words.shape[1] + 4 * lane
        for block, bits in enumerate((a, b, c, d)):
            store(packed.words, offset + block * LANES, bits & (1 << bit_count) - 1)


@inlined
def _find_run_end(features: Features, entries: Ints, run: int, start: int, end: int) -> int:
    length = end - start
    while length > 1:
        half = length >> 1
        start += half * (features.entry_run[unsigned(entries[unsigned(start + half)])] == run)
        length -= half
    return start + 1


@inlined
def pack_entries(features: Features, packed: PackedSubtable, entry_count: int) -> tuple[int, int]:
    """Pack the first `entry_count` of `packed.entries`. Returns the word count and the channel count."""
    store(packed.entries, entry_count, 0)
    word = channel_count = start = 0
    channel = -1
    while start < entry_count:
        run = features.entry_run[unsigned(packed.entries[unsigned(start)])]
        end = _find_run_end(features, packed.entries, run, start, entry_count)
        weight = features.run_weight[unsigned(run)]
        if features.run_channel[unsigned(run)] != channel:
            channel, packed.channel_rows[channel_count] = features.run_channel[unsigned(run)], 0
            channel_count += 1
        packed.channel_rows[channel_count - 1] += (end - start) * weight
        for first in range(start, end, 32):
            bit_count = min(end - first, 32)
            packed.word_mask[word], packed.word_weight[word] = (1 << bit_count) - 1, weight
            _pack_word(features, packed, word, first, bit_count)
            word += 1
        packed.channel_end[channel_count - 1], start = word, end
    return word, channel_count


@inlined
def keep_distinct_features(packed: PackedSubtable, feature_count: int, word_count: int) -> int:
    """Move the features that are neither constant nor duplicates to the start. Returns their count."""
    words, stride, duplicates = packed.words, packed.words.shape[1], packed.duplicates
    kept_count = duplicate_count = varying = 0
    for block in range(0, feature_count, LANES):
        flip = 0 - (load(words, block) & 1)  # gives a feature and its complement the same bits
        hashes = union = flip ^ flip
        for word in range(word_count):
            bits = load(words, word * stride + block) ^ flip & packed.word_mask[word]
            store(words, word * stride + block, bits)
            hashes, union = (hashes + bits) * HASH_FACTOR, union | bits
        store(packed.hashes, block, hashes)
        varying |= mask_unequal(union, 0) << block % STRIPE
        if block % STRIPE == STRIPE - LANES or block + LANES >= feature_count:
            while varying:
                feature, varying = block & -STRIPE | lowest_bit(varying), varying & varying - 1
                feature_hash = packed.hashes[unsigned(feature)]
                slot = unsigned(feature_hash >> 22 & HASH_SLOT_COUNT - 1)
                other = packed.last_feature[slot]
                is_duplicate = (other < feature) & (packed.hashes[unsigned(other)] == feature_hash)
                packed.last_feature[slot] = packed.kept[unsigned(kept_count)] = feature
                duplicates[unsigned(duplicate_count), 0] = feature
                duplicates[unsigned(duplicate_count), 1] = other
                kept_count, duplicate_count = kept_count + 1 - is_duplicate, duplicate_count + is_duplicate
    difference = 0
    for word in range(word_count):
        for pair in range(duplicate_count):
            first, second = unsigned(duplicates[pair, 0]), unsigned(duplicates[pair, 1])
            difference |= words[word, first] ^ words[word, second]
    if difference:  # a hash collision is rare enough to keep every feature
        for feature in range(feature_count):
            packed.kept[feature] = feature
        return feature_count
    for word in range(word_count):
        for index in range(kept_count):
            words[word, index] = words[word, unsigned(packed.kept[index])]
    return kept_count
