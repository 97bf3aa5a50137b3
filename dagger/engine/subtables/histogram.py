"""The histogram of one subtable: a bin for all its rows, and one for each value of an attribute."""

from typing import Any, NamedTuple

import numpy as np

from dagger.arrays import Ints, Longs
from dagger.engine.subtables.indicator_bits import MAX_INDICATOR_VALUES, IndicatorBits
from dagger.engine.subtables.unique_rows import COUNTS, ROWS, UNIQUE_COUNT, UniqueRows
from dagger.jit import inlined, signed, unsigned
from dagger.simd import LANES, allocate_aligned, get_lane_indices, load, lowest_bit, select_less_than, store

# The first bins: the whole subtable and the two children of the current split. The indicators' bins follow.
TOTAL, LEFT, RIGHT, _FIRST_VALUE_BIN = range(4)


class Histogram(NamedTuple):
    """Scratch space. A bin is addressed by the offset of its first lane in `bins`."""

    indicators: Longs  # [unique row, word] the `IndicatorBits`, 64 to a word
    first_bit: Ints  # [attribute]
    value_bits: Longs  # [word] the indicators that are attribute values
    selected_bits: Longs  # [word] the indicators to count; afterwards, those of them that are not constant
    row_indices: Ints  # the subtable's unique rows
    bins: Ints
    lane_of_key: Ints  # [key] the lane of its count; 0 if the subtable lacks it
    value_bin: Ints  # [value present] of the current attribute, by ascending code
    value_code: Ints  # [value present]
    index_of_code: Ints  # [code] its index among the values present
    code_bits: Longs  # a bit for each code present; all zero between calls
    word_bits: Longs  # a bit for each nonzero word of `code_bits`; all zero between calls
    first_shared_bin: int  # the attributes without indicators use the bins from here, one after another


class BinLayout(NamedTuple):
    """Of one subtable. If the keys do not fit in one vector, absent decisions get no lane."""

    unique_count: int
    decision_count: int
    stride: int  # lanes per bin


def count_histogram_lanes(rows: UniqueRows) -> int:
    """An upper bound for any subtable."""
    counts = rows.value_counts
    bin_count = _FIRST_VALUE_BIN + 2 * int(counts[counts <= MAX_INDICATOR_VALUES].sum())
    return (bin_count + int(counts.max(initial=0))) * -(-(COUNTS + rows.key_count) // LANES) * LANES


def allocate_histogram(rows: UniqueRows, indicators: IndicatorBits) -> Histogram:
    capacity = max(int(rows.value_counts.max(initial=0)), MAX_INDICATOR_VALUES) + 1
    end = indicators.first_digit_bit
    value_bits = np.packbits(np.arange(end + -end % 64) < end, bitorder="little").view(np.int64)
    return Histogram(
        indicators=indicators.bits.view(np.int64),
        first_bit=indicators.first_bit,
        value_bits=value_bits,
        selected_bits=value_bits.copy(),
        row_indices=np.zeros(len(rows.codes) + 4, np.int32),
        bins=allocate_aligned((count_histogram_lanes(rows),), np.int32),
        lane_of_key=np.arange(COUNTS, COUNTS + rows.key_count, dtype=np.int32),
        value_bin=np.zeros(capacity, np.int32),
        value_code=np.zeros(capacity, np.int32),
        index_of_code=np.zeros(capacity, np.int32),
        code_bits=np.zeros(capacity // 64 + 1, np.int64),
        word_bits=np.zeros(capacity // 4096 + 1, np.int64),
        first_shared_bin=_FIRST_VALUE_BIN + end,
    )


@inlined
def add_bins(bins: Ints, stride: int, result: int, first: int, sign: int, second: int) -> None:
    """bins[result] = bins[first] + sign * bins[second]"""
    lane = 0
    while True:
        store(bins, result + lane, load(bins, first + lane) + load(bins, second + lane) * sign)
        lane += LANES
        if lane >= stride:
            return


@inlined
def clear_bins(bins: Ints, start: int, end: int) -> None:
    for lane in range(start, end, LANES):
        store(bins, lane, 0)


@inlined
def find_top_counts(bins: Ints, offset: int, decision_count: int) -> tuple[int, int]:
    """The two largest decision counts of a bin."""
    first, second = signed(bins[unsigned(offset + COUNTS)]), signed(bins[unsigned(offset + COUNTS + 1)])
    first, second = max(first, second), min(first, second)
    for decision in range(2, decision_count):
        count = bins[unsigned(offset + COUNTS + decision)]
        first, second = max(first, count), max(second, min(first, count))
    return first, second


@inlined
def count_errors(bins: Ints, offset: int, decision_count: int) -> int:
    return bins[unsigned(offset + ROWS)] - find_top_counts(bins, offset, decision_count)[0]


@inlined
def _expand_count(rows: UniqueRows, histogram: Histogram, entry: int) -> Any:
    """A vector with one of a row's counts in its lane; zeros if that lane is beyond the first vector."""
    lane = histogram.lane_of_key[unsigned(rows.count_key[unsigned(entry)])]
    return select_less_than(get_lane_indices(rows.bins) - lane, 1, rows.count_rows[unsigned(entry)], 0)


@inlined
def _load_row_bin(rows: UniqueRows, histogram: Histogram, row: int) -> Any:
    """For a stride of one vector."""
    vector = load(rows.bins, row * LANES)
    if COUNTS + rows.key_count > LANES:
        for entry in range(rows.count_start[unsigned(row)], rows.count_start[unsigned(row + 1)]):
            vector = vector + _expand_count(rows, histogram, entry)
    return vector


@inlined
def _load_wide_term(rows: UniqueRows, histogram: Histogram, row: int, entry: int) -> tuple[Any, int, int]:
    """What one of a row's counts adds to a wide bin: its first vector, a further lane, and the amount."""
    vector = load(rows.bins, row * LANES) & -signed(entry == rows.count_start[unsigned(row)])
    lane = histogram.lane_of_key[unsigned(rows.count_key[unsigned(entry)])]
    amount = rows.count_rows[unsigned(entry)] * (lane >= LANES)
    return vector + _expand_count(rows, histogram, entry), max(lane, LANES), amount


@inlined
def _add_wide_term(bins: Ints, offset: int, term: tuple[Any, int, int]) -> None:
    store(bins, offset, load(bins, offset) + term[0])
    bins[unsigned(offset + term[1])] += term[2]


@inlined
def _assign_lanes(rows: UniqueRows, histogram: Histogram, unique_count: int) -> BinLayout:
    key_count, lane_of_key = rows.key_count, histogram.lane_of_key
    if COUNTS + key_count > LANES and key_count == rows.decision_count:
        for key in range(key_count):
            lane_of_key[key] = 0
        for index in range(unique_count):
            row = histogram.row_indices[index]
            for entry in range(rows.count_start[row], rows.count_start[row + 1]):
                lane_of_key[rows.count_key[entry]] = 1
        key_count = 0
        for key in range(rows.key_count):
            if lane_of_key[key]:
                lane_of_key[key] = COUNTS + key_count
                key_count += 1
    return BinLayout(
        unique_count, min(key_count, rows.decision_count), COUNTS + key_count + LANES - 1 & -LANES
    )


@inlined
def select_all_attributes(histogram: Histogram, is_selected: bool) -> None:
    for word in range(len(histogram.selected_bits)):
        histogram.selected_bits[word] = histogram.value_bits[word] * is_selected


@inlined
def select_attribute(rows: UniqueRows, histogram: Histogram, attribute: int) -> None:
    first = histogram.first_bit[attribute]
    if first >= 0:
        histogram.selected_bits[first >> 6] |= (1 << rows.value_counts[attribute]) - 1 << (first & 63)


@inlined
def _get_indicator_bin(word: int, bits: int, stride: int) -> int:
    """The bin of the lowest set bit."""
    return (_FIRST_VALUE_BIN + (word << 6) + lowest_bit(bits)) * stride


@inlined
def _clear_varying_bins(histogram: Histogram, layout: BinLayout) -> None:
    for word in range(len(histogram.selected_bits)):
        union, intersection = 0, -1
        for index in range(layout.unique_count if histogram.selected_bits[word] else 0):
            bits = histogram.indicators[unsigned(histogram.row_indices[index]), word]
            union, intersection = union | bits, intersection & bits
        varying = histogram.selected_bits[word] = histogram.selected_bits[word] & union & ~intersection
        while varying:
            offset, varying = _get_indicator_bin(word, varying, layout.stride), varying & varying - 1
            clear_bins(histogram.bins, offset, offset + layout.stride)


@inlined
def _count_runs(rows: UniqueRows, histogram: Histogram, unique_count: int) -> None:
    """A run of rows with one value sums to the prefix sum at its end minus the prefix sum at its start."""
    bins, indicators, selected = histogram.bins, histogram.indicators, histogram.selected_bits
    prefix_sum = load(bins, TOTAL)
    first = previous = unsigned(histogram.row_indices[0])
    for index in range(unique_count):
        row = unsigned(histogram.row_indices[index])
        for word in range(len(selected)):
            counted = selected[word] & ~indicators[first, word]
            changed = (indicators[row, word] ^ indicators[previous, word]) & counted
            while changed:
                offset, changed = _get_indicator_bin(word, changed, LANES), changed & changed - 1
                store(bins, offset, prefix_sum - load(bins, offset))
        prefix_sum, previous = prefix_sum + _load_row_bin(rows, histogram, signed(row)), row
    for word in range(len(selected)):
        open_runs = indicators[previous, word] & selected[word] & ~indicators[first, word]
        while open_runs:
            offset, open_runs = _get_indicator_bin(word, open_runs, LANES), open_runs & open_runs - 1
            store(bins, offset, prefix_sum - load(bins, offset))
    store(bins, TOTAL, prefix_sum)


@inlined
def _count_wide_rows(rows: UniqueRows, histogram: Histogram, layout: BinLayout) -> None:
    bins, indicators, first = histogram.bins, histogram.indicators, unsigned(histogram.row_indices[0])
    for index in range(layout.unique_count):
        row = signed(histogram.row_indices[index])
        for entry in range(rows.count_start[unsigned(row)], rows.count_start[unsigned(row + 1)]):
            term = _load_wide_term(rows, histogram, row, entry)
            _add_wide_term(bins, TOTAL, term)
            for word in range(len(histogram.selected_bits)):
                bits = indicators[unsigned(row), word] & ~indicators[first, word]
                bits &= histogram.selected_bits[word]
                while bits:
                    _add_wide_term(bins, _get_indicator_bin(word, bits, layout.stride), term)
                    bits &= bits - 1


@inlined
def _get_present_codes(rows: UniqueRows, histogram: Histogram, attribute: int) -> int:
    """A bit mask; 0 if the attribute is constant or not selected."""
    first = histogram.first_bit[unsigned(attribute)]
    bits = histogram.selected_bits[unsigned(first >> 6)] >> (first & 63)
    return bits & (1 << rows.value_counts[unsigned(attribute)]) - 1


@inlined
def _subtract_first_row_bins(rows: UniqueRows, histogram: Histogram, stride: int) -> None:
    """The values of the first row are not counted: each is the total minus the attribute's other values."""
    bins, first = histogram.bins, unsigned(histogram.row_indices[0])
    for attribute in range(len(rows.value_counts)):
        if histogram.first_bit[attribute] >= 0:
            code, minuend = rows.codes[first, attribute], TOTAL
            offset = (_FIRST_VALUE_BIN + histogram.first_bit[attribute] + code) * stride
            others = _get_present_codes(rows, histogram, attribute) & ~(1 << code)
            while others:
                add_bins(bins, stride, offset, minuend, -1, offset + (lowest_bit(others) - code) * stride)
                minuend, others = offset, others & others - 1


@inlined
def build_histogram(rows: UniqueRows, histogram: Histogram, unique_count: int) -> BinLayout:
    """Fill the TOTAL bin, and the bins of the selected attributes that have indicators."""
    layout = _assign_lanes(rows, histogram, unique_count)
    clear_bins(histogram.bins, TOTAL, layout.stride)
    _clear_varying_bins(histogram, layout)
    if layout.stride > LANES:
        _count_wide_rows(rows, histogram, layout)
    else:
        _count_runs(rows, histogram, unique_count)
    _subtract_first_row_bins(rows, histogram, layout.stride)
    return layout


@inlined
def _index_present_codes(rows: UniqueRows, histogram: Histogram, unique_count: int, attribute: int) -> int:
    """Fill `value_code` and `index_of_code` by a two-level bitmap sort. Returns the number of values."""
    for index in range(unique_count):
        code = rows.codes[unsigned(histogram.row_indices[index]), unsigned(attribute)]
        histogram.code_bits[unsigned(code >> 6)] |= 1 << (code & 63)
        if rows.value_counts[attribute] > 4096:
            histogram.word_bits[unsigned(code >> 12)] |= 1 << (code >> 6 & 63)
    if rows.value_counts[attribute] <= 4096:
        histogram.word_bits[0] = (2 << (rows.value_counts[attribute] - 1 >> 6)) - 1
    count = 0
    for block in range((rows.value_counts[attribute] >> 12) + 1):
        words, histogram.word_bits[block] = histogram.word_bits[block], 0
        while words:
            word, words = unsigned(block << 6 | lowest_bit(words)), words & words - 1
            bits, histogram.code_bits[word] = histogram.code_bits[word], 0
            while bits:
                code, bits = signed(word) << 6 | lowest_bit(bits), bits & bits - 1
                histogram.value_code[unsigned(count)], histogram.index_of_code[unsigned(code)] = code, count
                count += 1
    return count


@inlined
def _count_shared_bins(rows: UniqueRows, histogram: Histogram, layout: BinLayout, attribute: int) -> int:
    bins, stride, first_bin = histogram.bins, layout.stride, histogram.first_shared_bin
    bin_count = signed(rows.value_counts[attribute])
    is_dense = bin_count <= layout.unique_count  # a bin for each code then costs less than indexing them
    if not is_dense:
        bin_count = _index_present_codes(rows, histogram, layout.unique_count, attribute)
    clear_bins(bins, first_bin * stride, (first_bin + bin_count) * stride)
    for index in range(layout.unique_count):
        row = signed(histogram.row_indices[index])
        code = rows.codes[unsigned(row), unsigned(attribute)]
        offset = (first_bin + (code if is_dense else histogram.index_of_code[unsigned(code)])) * stride
        if stride == LANES:
            store(bins, offset, load(bins, offset) + _load_row_bin(rows, histogram, row))
            continue
        for entry in range(rows.count_start[unsigned(row)], rows.count_start[unsigned(row + 1)]):
            _add_wide_term(bins, offset, _load_wide_term(rows, histogram, row, entry))
    count = 0
    for index in range(bin_count):
        offset = histogram.value_bin[unsigned(count)] = (first_bin + index) * stride
        histogram.value_code[unsigned(count)] = index if is_dense else histogram.value_code[index]
        count += bins[unsigned(offset + UNIQUE_COUNT)] > 0 if is_dense else 1
    return count


@inlined
def list_values(rows: UniqueRows, histogram: Histogram, layout: BinLayout, attribute: int) -> int:
    """Fill `value_code` and `value_bin`. Returns the number of values present, or below 2 if constant."""
    first = histogram.first_bit[unsigned(attribute)]
    if first < 0:
        return _count_shared_bins(rows, histogram, layout, attribute)
    count, codes = 0, _get_present_codes(rows, histogram, attribute)
    while codes:
        histogram.value_bin[unsigned(count)] = (_FIRST_VALUE_BIN + first + lowest_bit(codes)) * layout.stride
        histogram.value_code[unsigned(count)] = lowest_bit(codes)
        count, codes = count + 1, codes & codes - 1
    return count
