"""Each unique row as bits: one-hot values of the low-cardinality attributes, and its counts' binary digits.

The bits are stored in pages of 32. All the values of an attribute are in one page.
"""

from typing import NamedTuple

import numpy as np

from dagger.arrays import Ints, Longs
from dagger.engine.subtables.unique_rows import MIN_ERRORS, ROWS, UniqueRows

PAGE_BITS = 32
PAGE_MASK = (1 << PAGE_BITS) - 1
MAX_INDICATOR_VALUES = 16
ROWS_COUNTER, MIN_ERRORS_COUNTER, DECISION_COUNTERS = range(3)  # the counts that are stored as digits
_MAX_DIGIT_BITS = 512
_ROW_BATCH_SIZE = 2**14


class IndicatorBits(NamedTuple):
    bits: Ints  # [unique row, page]; padded to an even page count, so that it can be viewed as 64-bit words
    page_count: int  # without the padding
    first_bit: Ints  # [attribute] the bit of code 0, or -1 above MAX_INDICATOR_VALUES values
    first_digit_bit: int  # the lowest digit of ROWS_COUNTER; the other counters follow
    digit_count: int  # per counter; 0 if the counters need over _MAX_DIGIT_BITS


def build_indicator_bits(rows: UniqueRows) -> IndicatorBits:
    first_bit, end = np.full(len(rows.value_counts), -1, np.int32), 0
    for attribute, value_count in enumerate(rows.value_counts.tolist()):
        if value_count <= MAX_INDICATOR_VALUES:
            start = end if end % PAGE_BITS + value_count <= PAGE_BITS else end + -end % PAGE_BITS
            first_bit[attribute], end = start, start + value_count
    counter_count = DECISION_COUNTERS + rows.decision_count
    digit_count = int(rows.bins[:, ROWS].max()).bit_length()
    if counter_count * digit_count > _MAX_DIGIT_BITS or rows.key_count > rows.decision_count:
        digit_count = 0
    page_count = -(-(end + counter_count * digit_count) // PAGE_BITS)
    bits = np.zeros((len(rows.codes), page_count + page_count % 2), np.int32)
    indicators = IndicatorBits(bits, page_count, first_bit, end, digit_count)
    _set_value_bits(rows, indicators)
    if digit_count:
        indices = np.arange(len(bits))
        _set_digit_bits(indicators, indices, ROWS_COUNTER, rows.bins[:, ROWS])
        _set_digit_bits(indicators, indices, MIN_ERRORS_COUNTER, rows.bins[:, MIN_ERRORS])
        owners = indices.repeat(np.diff(rows.count_start))
        _set_digit_bits(indicators, owners, DECISION_COUNTERS + rows.count_key, rows.count_rows)
    return indicators


def _set_value_bits(rows: UniqueRows, indicators: IndicatorBits) -> None:
    attributes = np.flatnonzero(indicators.first_bit >= 0)
    pages, shifts = np.divmod(indicators.first_bit[attributes], PAGE_BITS)
    page_starts = np.flatnonzero(np.diff(pages, prepend=-1))
    for start in range(0, len(indicators.bits) if len(attributes) else 0, _ROW_BATCH_SIZE):
        batch = slice(start, start + _ROW_BATCH_SIZE)
        bits = 1 << rows.codes[batch].take(attributes, axis=1) + shifts
        indicators.bits[batch, : len(page_starts)] = np.bitwise_or.reduceat(bits, page_starts, axis=1)


def _set_digit_bits(indicators: IndicatorBits, owners: Longs, counters: Ints | int, counts: Ints) -> None:
    row_bits = indicators.bits.shape[1] * PAGE_BITS
    first = owners * row_bits + indicators.first_digit_bit + counters * indicators.digit_count
    for digit in range(indicators.digit_count):
        bit = first[counts >> digit & 1 == 1] + digit
        np.add.at(indicators.bits.reshape(-1), bit // PAGE_BITS, (1 << bit % PAGE_BITS).astype(np.int32))
