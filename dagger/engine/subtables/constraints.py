"""A subtable as constraints on each attribute: a few 64-bit words, whatever its row count.

An attribute has either a bit for each excluded value, or an interval word with the numbers of codes excluded
below (high half) and above (low half). All zeros is the whole table. The child of a split stores only
a *delta*: the words of the split's attribute.
"""

from typing import NamedTuple

import numpy as np

from dagger.arrays import Flags, Ints, Longs
from dagger.engine.subtables.descriptors import pack_halves, unpack_halves
from dagger.engine.subtables.indicator_bits import PAGE_MASK
from dagger.jit import inlined, signed, unsigned
from dagger.simd import LANES, allocate_aligned, bit_count, load, lowest_bit, mask_unequal, store

_MAX_ORDERED_VALUE_BITS = 8
_MAX_VALUE_BITSETS = 64  # an attribute with more values is filtered row by row
_BAND_BITS = 5  # an interval has a bitset for each of up to 2**5 bands of codes, then is filtered row by row


class ConstraintIndex(NamedTuple):
    first_bit: Ints  # [attribute] of its values; for an interval, -1 minus its word
    value_word_count: int  # bit b of these first words excludes the rows in bitsets[b]
    word_count: int
    delta_word_count: int
    intervals: Ints  # [interval, 3] its attribute, its first bitset, and log2 of its bands' width
    filtered_attributes: Ints  # those with value bits but no bitsets
    # [bitset, word] of rows. An interval's are the rows below band 0, below band 1, ... The last has all.
    bitsets: Ints
    nonempty_blocks: Longs  # [bitset, 2, word] the 16-word blocks with rows in the bitset, and outside it
    block: Ints  # scratch: 16 words
    active_bitsets: Longs  # [entry, 2] scratch: a bitset, and -1 if its rows are excluded


def build_constraint_index(codes: Ints, value_counts: Ints, splits_by_range: Flags) -> ConstraintIndex:
    is_interval = splits_by_range & (value_counts > _MAX_ORDERED_VALUE_BITS)
    has_bitsets = ~is_interval & (value_counts <= _MAX_VALUE_BITSETS)
    filtered = np.flatnonzero(~is_interval & ~has_bitsets).astype(np.int32)
    first_bit, end = np.zeros(len(value_counts), np.int32), 0
    for attribute, count in enumerate((value_counts * has_bitsets).tolist()):
        start = end if end % 64 + count <= 64 else end + -end % 64
        first_bit[attribute], end = start, start + count
    word_count = value_word_count = -(-end // 64)
    filtered_words = (-(-value_counts[filtered] // 64)).tolist()
    for attribute, count in zip(filtered.tolist(), filtered_words, strict=True):
        first_bit[attribute], word_count = 64 * word_count, word_count + count
    intervals, bitset_count = [], end
    for attribute in np.flatnonzero(is_interval).tolist():
        shift = max(int(value_counts[attribute] - 1).bit_length() - _BAND_BITS, 0)
        first_bit[attribute], word_count = -1 - word_count, word_count + 1
        intervals.append((attribute, bitset_count, shift))
        bitset_count += (int(value_counts[attribute] - 1) >> shift) + 2
    bitsets = allocate_aligned((bitset_count + 1, -(-len(codes) // (32 * LANES)) * LANES), np.int32)

    def fill_bitsets(first: int, flags: np.ndarray) -> None:
        packed = np.packbits(flags, axis=1, bitorder="little")
        bitsets.view(np.uint8)[first : first + len(flags), : packed.shape[1]] = packed

    numbers = np.arange(_MAX_VALUE_BITSETS, dtype=np.int8)[:, None]
    for attribute in np.flatnonzero(has_bitsets).tolist():
        column = codes[:, attribute].astype(np.int8)
        fill_bitsets(first_bit[attribute], column == numbers[: value_counts[attribute]])
    for attribute, first, shift in intervals:
        bands = (codes[:, attribute] >> shift).astype(np.int8)
        fill_bitsets(first, bands < numbers[: (int(value_counts[attribute] - 1) >> shift) + 2])
    fill_bitsets(bitset_count, np.ones((1, len(codes)), np.bool_))
    return ConstraintIndex(
        first_bit=first_bit,
        value_word_count=value_word_count,
        word_count=word_count,
        delta_word_count=max(filtered_words, default=1),
        intervals=np.array(intervals, np.int32).reshape(-1, 3),
        filtered_attributes=filtered,
        bitsets=bitsets,
        nonempty_blocks=_find_nonempty_blocks(bitsets),
        block=allocate_aligned((LANES,), np.int32),
        active_bitsets=np.zeros((bitset_count, 2), np.int64),
    )


def restrict_rows(index: ConstraintIndex, is_included: Flags) -> ConstraintIndex:
    """An index of the same table, in which the empty constraints select only these rows."""
    bitsets, packed = index.bitsets.copy(), np.packbits(is_included, bitorder="little")
    bitsets[-1].view(np.uint8)[: len(packed)] = packed
    return index._replace(bitsets=bitsets)


def _find_nonempty_blocks(bitsets: Ints) -> Longs:
    blocks = bitsets.reshape(len(bitsets), -1, LANES)
    count = blocks.shape[1]
    is_nonempty = np.zeros((len(blocks), 2, count + -count % 64), np.bool_)
    is_nonempty[:, 0, :count], is_nonempty[:, 1, :count] = blocks.any(2), (blocks != blocks[-1]).any(2)
    return np.packbits(is_nonempty, axis=2, bitorder="little").view(np.int64)


@inlined
def _filter_rows(
    index: ConstraintIndex, constraints: Longs, codes: Ints, value_counts: Ints, attribute: int,
    row_indices: Ints, count: int,
) -> int:  # fmt: skip
    first_bit, kept_count = index.first_bit[attribute], 0
    below, above = unpack_halves(constraints[max(-1 - first_bit, 0)])
    for entry in range(count):
        row = row_indices[unsigned(kept_count)] = row_indices[entry]
        code = codes[unsigned(row), unsigned(attribute)]
        if first_bit < 0:
            kept_count += (below <= code) & (code < value_counts[attribute] - above)
        else:
            kept_count += constraints[first_bit + code >> 6] >> (code & 63) & 1 == 0
    return kept_count


@inlined
def _activate_bitset(index: ConstraintIndex, count: int, bitset: int, excludes: bool) -> int:
    entry = index.active_bitsets[unsigned(count)]
    entry[0], entry[1] = bitset, -signed(excludes)
    return count + 1


@inlined
def _list_active_bitsets(index: ConstraintIndex, constraints: Longs, value_counts: Ints) -> int:
    count = 0
    for word in range(index.value_word_count):
        bits = constraints[word]
        while bits:
            count, bits = _activate_bitset(index, count, word << 6 | lowest_bit(bits), True), bits & bits - 1
    first_interval = index.word_count - len(index.intervals)
    for interval in range(len(index.intervals)):
        below, above = unpack_halves(constraints[first_interval + interval])
        attribute, first, shift = index.intervals[interval]
        if below:
            count = _activate_bitset(index, count, first + (below >> shift), True)
        if above:
            last_band = value_counts[attribute] - 1 - above >> shift
            count = _activate_bitset(index, count, first + last_band + 1, False)
    return count


@inlined
def _append_set_bits(row_indices: Ints, count: int, first_row: int, bits: int) -> int:
    """Unrolled by 4 to avoid branch mispredictions; writes up to 4 entries past the returned count."""
    end = count + bit_count(bits)
    while True:
        for step in range(4):
            row_indices[unsigned(count + step)] = first_row | lowest_bit(bits | 1 << 32)
            bits &= bits - 1
        count += 4
        if not bits:
            return end


@inlined
def list_rows(
    index: ConstraintIndex, constraints: Longs, codes: Ints, value_counts: Ints, row_indices: Ints
) -> int:
    """Fill `row_indices` with the rows that satisfy `constraints`, ascending. Returns their count."""
    bitsets, active, stride = index.bitsets, index.active_bitsets, index.bitsets.shape[1]
    active_count, count = _list_active_bitsets(index, constraints, value_counts), 0
    for span in range(index.nonempty_blocks.shape[2]):
        blocks = index.nonempty_blocks[len(bitsets) - 1, 0, span]
        for entry in range(active_count):
            blocks &= index.nonempty_blocks[unsigned(active[entry, 0]), unsigned(-active[entry, 1]), span]
        while blocks:
            offset, blocks = (span << 6 | lowest_bit(blocks)) * LANES, blocks & blocks - 1
            bits = load(bitsets, (len(bitsets) - 1) * stride + offset)
            for entry in range(active_count):
                bits = bits & (load(bitsets, active[entry, 0] * stride + offset) ^ active[entry, 1])
            store(index.block, 0, bits)
            words = mask_unequal(bits, 0)
            while words:
                word, words = lowest_bit(words), words & words - 1
                word_bits = index.block[unsigned(word)] & PAGE_MASK
                count = _append_set_bits(row_indices, count, offset + word << 5, word_bits)
    first_interval = index.word_count - len(index.intervals)
    for interval in range(len(index.intervals)):
        if index.intervals[interval, 2] and constraints[first_interval + interval]:
            attribute = index.intervals[interval, 0]
            count = _filter_rows(index, constraints, codes, value_counts, attribute, row_indices, count)
    for entry in range(len(index.filtered_attributes)):
        attribute = index.filtered_attributes[entry]
        count = _filter_rows(index, constraints, codes, value_counts, attribute, row_indices, count)
    return count


@inlined
def clear_delta(delta: Longs) -> None:
    delta[0] = 0
    for word in range(1, len(delta)):
        delta[word] = 0


@inlined
def exclude_code(delta: Longs, first_bit: int, code: int, is_excluded: bool) -> None:
    bit = (first_bit & 63) + code
    delta[unsigned(bit >> 6)] |= signed(is_excluded) << (bit & 63)


@inlined
def set_interval(delta: Longs, value_count: int, min_code: int, max_code: int) -> None:
    delta[0] = pack_halves(min_code, value_count - 1 - max_code)


@inlined
def apply_delta(parent: Longs, first_bit: int, delta: Longs, child: Longs) -> None:
    """Write the constraints of a child. `first_bit` is that of the split's attribute."""
    for word in range(len(parent)):
        child[word] = parent[word]
    if first_bit < 0:
        child[-1 - first_bit] = delta[0]
        return
    for word in range(min(len(delta), len(child) - (first_bit >> 6))):
        child[(first_bit >> 6) + word] |= delta[word]
