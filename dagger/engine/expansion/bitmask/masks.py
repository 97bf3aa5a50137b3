"""A subtable of at most 32 unique rows as bit masks: words with a bit for each of its rows.

Transposing the rows' indicator bits gives each indicator's mask. An attribute without indicators has a
further page of masks, which is filled for each subtable.
"""

from typing import Any, NamedTuple

import numpy as np

from dagger.arrays import Ints
from dagger.engine.subtables.indicator_bits import DECISION_COUNTERS, PAGE_BITS, PAGE_MASK, IndicatorBits
from dagger.engine.subtables.unique_rows import UniqueRows
from dagger.jit import inlined, signed, unsigned
from dagger.simd import (
    LANES,
    allocate_aligned,
    bit_count,
    get_lane_indices,
    load,
    load_four,
    mask_equal,
    mask_less_than,
    popcount,
    store,
)


class Pages(NamedTuple):
    indicators: IndicatorBits
    start: Ints  # [attribute] the first mask of its page
    value_bits: Ints  # [attribute] its bits in that page
    attributes: Ints  # sorted by page
    first_attribute: Ints  # [page] an index into `attributes`
    code: Ints  # [mask]


class Masks(NamedTuple):
    """Scratch space for one subtable. A counter is a sum of terms, one for each digit that some row has."""

    of_indicator: Ints
    row_codes: Ints
    fingerprints: Ints  # [four rows, subset of them, word] the sum of their random numbers
    term_mask: Ints
    term_digit: Ints
    term_start: Ints  # [counter present]
    total: Ints  # [counter present]
    pure_rows: Ints  # [counter present] the unique rows whose copies all hold that decision


def build_pages(rows: UniqueRows, indicators: IndicatorBits) -> Pages:
    is_wide = indicators.first_bit < 0
    first = np.where(
        is_wide, (indicators.page_count + is_wide.cumsum() - 1) * PAGE_BITS, indicators.first_bit
    )
    masks, attributes = np.arange((indicators.page_count + is_wide.sum()) * PAGE_BITS + 1), first.argsort()
    starts = np.append(first[attributes], len(masks))
    return Pages(
        indicators=indicators,
        start=(first & -PAGE_BITS).astype(np.int32),
        value_bits=np.where(is_wide, -1, (1 << rows.value_counts) - 1 << first % PAGE_BITS).astype(np.int32),
        attributes=attributes.astype(np.int32),
        first_attribute=starts.searchsorted(masks[::PAGE_BITS]).astype(np.int32),
        code=(masks - starts[starts.searchsorted(masks, "right") - 1]).astype(np.int32),
    )


def allocate_masks(pages: Pages, decision_count: int) -> Masks:
    counters = DECISION_COUNTERS + decision_count + 1
    terms = counters * pages.indicators.digit_count
    lengths = len(pages.code), PAGE_BITS, PAGE_BITS * LANES, terms, terms, counters, counters, counters
    return Masks(*(allocate_aligned((length,), np.int32) for length in lengths))


@inlined
def _transpose_rows(indicators: IndicatorBits, row_indices: Ints, start: int, end: int, page: int) -> Any:
    """For at most sixteen rows: the two halves of lane i are the masks of indicators i and 16 + i."""
    lanes = get_lane_indices(row_indices)
    masks = lanes & 0
    for index in range(end - 1, start - 1, -1):
        bits = indicators.bits[unsigned(row_indices[unsigned(index)]), unsigned(page)]
        masks = masks + masks + (bits >> lanes & 0x10001)
    return masks


@inlined
def fill_masks(indicators: IndicatorBits, masks: Masks, row_indices: Ints, unique_count: int) -> int:
    """Returns the number of counters present."""
    of_indicator, digit_count = masks.of_indicator, indicators.digit_count
    for page in range(indicators.page_count):
        low = _transpose_rows(indicators, row_indices, 0, min(unique_count, LANES), page)
        high = _transpose_rows(indicators, row_indices, LANES, unique_count, page)
        store(of_indicator, page * PAGE_BITS, low & 0xFFFF | high << LANES)
        store(of_indicator, page * PAGE_BITS + LANES, low >> LANES | high & -0x10000)
    counter_count = term_count = 0
    for counter in range(len(masks.total) - 1):
        total = impure_rows = 0
        for digit in range(digit_count):
            mask = (
                of_indicator[unsigned(indicators.first_digit_bit + counter * digit_count + digit)] & PAGE_MASK
            )
            masks.term_mask[unsigned(term_count)], masks.term_digit[unsigned(term_count)] = mask, digit
            term_count, total = term_count + (mask != 0), total + (bit_count(mask) << digit)
            impure_rows |= mask ^ of_indicator[unsigned(indicators.first_digit_bit + digit)]
        masks.total[unsigned(counter_count)], masks.pure_rows[unsigned(counter_count)] = total, ~impure_rows
        masks.term_start[unsigned(counter_count + 1)] = term_count
        counter_count += (total > 0) | (counter < DECISION_COUNTERS)
    return counter_count


@inlined
def fill_page(
    rows: UniqueRows, pages: Pages, masks: Masks, row_indices: Ints, unique_count: int, attribute: int
) -> int:
    """For an attribute without indicators. Returns the page's bits in use, which are by ascending code."""
    codes, page, full_mask, present = masks.row_codes, pages.start[attribute], (1 << unique_count) - 1, 0
    for index in range(unique_count):
        codes[index] = rows.codes[unsigned(row_indices[index]), unsigned(attribute)]
    low, high = load(codes, 0), load(codes, LANES)
    for index in range(unique_count):
        code = codes[index]
        rank = bit_count((mask_less_than(low, code) | mask_less_than(high, code) << LANES) & full_mask)
        mask = (mask_equal(low, code) | mask_equal(high, code) << LANES) & full_mask
        masks.of_indicator[unsigned(page + rank)], pages.code[unsigned(page + rank)] = mask, code
        present |= 1 << rank
    return present


@inlined
def sum_counter(masks: Masks, row_masks: Any, counter: int) -> Any:
    """One counter's sum over each of sixteen row masks."""
    total = row_masks & 0
    for term in range(signed(masks.term_start[unsigned(counter)]), masks.term_start[unsigned(counter + 1)]):
        counts = popcount(row_masks & masks.term_mask[unsigned(term)])
        total = total + (counts << masks.term_digit[unsigned(term)])
    return total


@inlined
def fill_fingerprints(rows: UniqueRows, masks: Masks, row_indices: Ints, unique_count: int) -> None:
    subset, last = get_lane_indices(row_indices) >> 2, unique_count - 1
    for first in range(0, unique_count, 4):
        a = load_four(rows.bins, row_indices[unsigned(first)] * LANES)
        b = load_four(rows.bins, row_indices[unsigned(min(first + 1, last))] * LANES)
        c = load_four(rows.bins, row_indices[unsigned(min(first + 2, last))] * LANES)
        d = load_four(rows.bins, row_indices[unsigned(min(first + 3, last))] * LANES)
        low = (a & 0 - (subset & 1)) + (b & 0 - (subset >> 1))
        for high, sums in enumerate((low, low + c, low + d, low + c + d)):
            store(masks.fingerprints, (first + high) * LANES, sums)


@inlined
def sum_fingerprints(masks: Masks, row_mask: int) -> Any:
    """The fingerprint of these rows, in the first four lanes."""
    sums = load_four(masks.fingerprints, (row_mask & 15) * 4)
    for first in range(4, PAGE_BITS, 4):
        sums = sums + load_four(masks.fingerprints, first * LANES + (row_mask >> first & 15) * 4)
    return sums
