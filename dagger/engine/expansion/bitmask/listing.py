"""Listing the family's splits of a small subtable, in no particular order."""

import numpy as np

from dagger.arrays import Ints
from dagger.engine.expansion.bitmask.masks import Masks, Pages, fill_page, sum_counter
from dagger.engine.expansion.bitmask.split_lists import (
    MAX_CANDIDATES,
    ROW_MASK,
    SEEN_BITS,
    VALUES,
    ListLengths,
    SplitLists,
    get_value_masks,
)
from dagger.engine.subtables.indicator_bits import DECISION_COUNTERS, PAGE_BITS, PAGE_MASK, ROWS_COUNTER
from dagger.engine.subtables.scoring import FamilyOptions, is_in_family, score_splits
from dagger.engine.subtables.unique_rows import UniqueRows
from dagger.engine.subtables.workspace import Workspace
from dagger.jit import inlined, signed, spliced, unsigned
from dagger.simd import LANES, bit_count, get_lane_indices, load, lowest_bit, mask_unequal, store


@inlined
def _set_two_way(lists: SplitLists, index: int, attribute: int, left_rows: int, left_values: int) -> None:
    split = lists.two_way[unsigned(index)]
    split[0], split[1], split[2] = attribute, left_rows, left_values


@inlined
def _list_attributes(
    rows: UniqueRows, pages: Pages, masks: Masks, lists: SplitLists, row_indices: Ints, unique_count: int
) -> tuple[int, int]:
    """Returns the counts of `two_way`, which gets the attributes with two values, and of `multivalued`."""
    full_mask, two_way_count, multivalued_count = (1 << unique_count) - 1, 0, 0
    for page in range(len(pages.first_attribute) - 1):
        first, end, offset = pages.first_attribute[page], pages.first_attribute[page + 1], page * PAGE_BITS
        if page < pages.indicators.page_count:
            low, high = load(masks.of_indicator, offset), load(masks.of_indicator, offset + LANES)
            varying = mask_unequal(low, 0) & mask_unequal(low, full_mask)
            varying |= (mask_unequal(high, 0) & mask_unequal(high, full_mask)) << LANES
        else:
            varying = fill_page(rows, pages, masks, row_indices, unique_count, pages.attributes[first])
        for index in range(first, end):
            attribute = signed(pages.attributes[unsigned(index)])
            present = lists.present[unsigned(attribute)] = varying & pages.value_bits[unsigned(attribute)]
            left_rows = masks.of_indicator[unsigned(offset + lowest_bit(present | 1 << PAGE_BITS - 1))]
            lists.multivalued[unsigned(multivalued_count)] = attribute
            _set_two_way(lists, two_way_count, attribute, left_rows, present & -present)
            two_way_count += bit_count(present) == 2
            multivalued_count += bit_count(present) > 2
    return two_way_count, multivalued_count


@inlined
def _list_subsets(
    lists: SplitLists, of_value: Ints, attribute: int, present: int, first: int, end: int
) -> None:
    stride = lists.candidates.shape[1]
    for block in range(first, end, LANES):
        subsets, remaining = get_lane_indices(of_value) + (block - first + 1), present
        left_rows = left_values = subsets & 0
        for _ in range(max(bit_count(present) - 1, 4)):  # at least 4 steps, to avoid branch mispredictions
            goes_left, value = 0 - (subsets & 1), lowest_bit(remaining | 1 << PAGE_BITS - 1)
            left_rows = left_rows | goes_left & of_value[unsigned(value)]
            left_values = left_values | goes_left & 1 << value
            subsets, remaining = subsets >> 1, remaining & remaining - 1
        store(lists.candidates, block, attribute)
        store(lists.candidates, stride + block, left_rows)
        store(lists.candidates, 2 * stride + block, left_values)


@inlined
def _list_candidates(
    rows: UniqueRows, pages: Pages, masks: Masks, lists: SplitLists, attribute_count: int
) -> int:
    """Returns their count. Above MAX_CANDIDATES, they are not all listed."""
    end = 0
    for index in range(attribute_count):
        attribute = signed(lists.multivalued[index])
        present, of_value = get_value_masks(pages, masks, lists, attribute)
        first, gap_count, has_order = end, bit_count(present) - 1, rows.has_order[unsigned(attribute)]
        end += gap_count if has_order else (1 << gap_count) - 1
        if end > MAX_CANDIDATES:
            break
        if not has_order:
            _list_subsets(lists, of_value, attribute, present, first, end)
            continue
        left_rows, right_values = 0, present
        for candidate in range(first, end):
            left_rows |= of_value[unsigned(lowest_bit(right_values))]
            right_values &= right_values - 1
            column = unsigned(candidate)
            lists.candidates[0, column], lists.candidates[1, column] = attribute, left_rows
            lists.candidates[2, column] = present ^ right_values
    return end


@inlined
def _score_candidates(
    workspace: Workspace, kind: int, masks: Masks, lists: SplitLists, counter_count: int, count: int
) -> None:
    block, decision_count = workspace.candidates.block, counter_count - DECISION_COUNTERS
    block.totals[0] = masks.total[ROWS_COUNTER]
    for start in range(0, count, LANES):
        left_rows = load(lists.candidates, lists.candidates.shape[1] + start)
        store(block.left_counts, 0, sum_counter(masks, left_rows, ROWS_COUNTER))
        for decision in range(decision_count):
            counter = DECISION_COUNTERS + decision
            block.totals[unsigned(1 + decision)] = masks.total[unsigned(counter)]
            store(block.left_counts, (1 + decision) * LANES, sum_counter(masks, left_rows, counter))
        score_splits(workspace.rows, kind, block, decision_count, lists.scores, start, count)
    best_score, previous = 0.0, -1
    for candidate in range(count):
        attribute = signed(lists.candidates[0, candidate])
        best_score = min(best_score if attribute == previous else np.inf, lists.scores[candidate])
        lists.best_scores[unsigned(attribute)], previous = best_score, attribute


@inlined
def _add_two_way_splits(lists: SplitLists, count: int, full_mask: int, skips_duplicates: bool) -> int:
    """Returns the number of splits added."""
    lists.stamp[0] += 1
    split_count, stamp, children = 0, lists.stamp[0], lists.children
    for index in range(count):
        attribute, left_rows = lists.two_way[index, 0], lists.two_way[index, 1] & PAGE_MASK
        key, left_values = min(left_rows, full_mask ^ left_rows), lists.two_way[index, 2]
        slot = unsigned((key * 0x9E3779B1 & PAGE_MASK) >> PAGE_BITS - SEEN_BITS)
        is_new = (lists.seen[slot] != stamp << PAGE_BITS | key) | (not skips_duplicates)
        lists.seen[slot] = stamp << PAGE_BITS | key
        split, left, right = unsigned(split_count), unsigned(2 * split_count), unsigned(2 * split_count + 1)
        lists.attribute[split], lists.first_child[split] = attribute, left
        children[ROW_MASK, left], children[ROW_MASK, right] = left_rows, full_mask ^ left_rows
        children[VALUES, left] = left_values
        children[VALUES, right] = lists.present[unsigned(attribute)] ^ left_values
        split_count += is_new
    return split_count


@inlined
def _add_multiway_splits(pages: Pages, masks: Masks, lists: SplitLists, first_split: int, count: int) -> int:
    """Returns the end of their children."""
    end = 2 * first_split
    for index in range(count):
        split = unsigned(first_split + index)
        lists.attribute[split], lists.first_child[split] = lists.multivalued[index], end
        present, of_value = get_value_masks(pages, masks, lists, lists.multivalued[index])
        while present:
            lists.children[ROW_MASK, unsigned(end)] = of_value[unsigned(lowest_bit(present))]
            lists.children[VALUES, unsigned(end)] = present & -present
            end, present = end + 1, present & present - 1
    return end


@spliced
def list_splits(
    workspace: Workspace, family: FamilyOptions, pages: Pages, masks: Masks, lists: SplitLists,
    unique_count: int, counter_count: int, skips_duplicates: bool,
) -> tuple[ListLengths, bool]:  # fmt: skip
    """List the splits of the subtable in `masks`. Also returns whether the candidates fit."""
    rows, row_indices = workspace.rows, workspace.histogram.row_indices
    count, multivalued_count = _list_attributes(rows, pages, masks, lists, row_indices, unique_count)
    candidate_count = (
        _list_candidates(rows, pages, masks, lists, multivalued_count) if family.is_two_way else 0
    )
    if candidate_count > MAX_CANDIDATES:
        return ListLengths(0, 0, 0, 0), False
    if family.ranks_splits:
        _score_candidates(workspace, family.uncertainty, masks, lists, counter_count, candidate_count)
    for index in range(candidate_count):
        attribute = lists.candidates[0, index]
        _set_two_way(lists, count, attribute, lists.candidates[1, index], lists.candidates[2, index])
        count += is_in_family(family, lists.scores[index], lists.best_scores[unsigned(attribute)])
    two_way_count = _add_two_way_splits(lists, count, (1 << unique_count) - 1, skips_duplicates)
    multiway_count = 0 if family.is_two_way else multivalued_count
    end = _add_multiway_splits(pages, masks, lists, two_way_count, multiway_count)
    lists.first_child[unsigned(two_way_count + multiway_count)] = end
    return ListLengths(two_way_count + multiway_count, two_way_count, end, multivalued_count), True
