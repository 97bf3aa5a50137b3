"""Expanding a subtable that fits in bit masks. Only its OPEN children get a key and a delta."""

from typing import NamedTuple

from dagger.arrays import Longs
from dagger.engine.expansion.bitmask.listing import list_splits
from dagger.engine.expansion.bitmask.lookahead import count_children
from dagger.engine.expansion.bitmask.masks import (
    Masks,
    Pages,
    fill_fingerprints,
    fill_masks,
    sum_fingerprints,
)
from dagger.engine.expansion.bitmask.split_lists import (
    ERRORS,
    KIND,
    MIN_ERRORS,
    ROW_COUNT,
    ROW_MASK,
    SECOND_COUNT,
    VALUES,
    ListLengths,
    SplitLists,
)
from dagger.engine.expansion.buffer import ExpansionBuffer, ExpansionOptions
from dagger.engine.expansion.children import NO_STUMPS, add_stump, read_fingerprint, set_split
from dagger.engine.subtables.constraints import clear_delta, exclude_code, set_interval
from dagger.engine.subtables.descriptors import LEAF, ONE_SPLIT, OPEN, Subtable, set_key
from dagger.engine.subtables.histogram import TOTAL
from dagger.engine.subtables.indicator_bits import PAGE_MASK
from dagger.engine.subtables.workspace import Workspace
from dagger.jit import inlined, signed, spliced, unsigned
from dagger.simd import bit_count, highest_bit, lowest_bit, store


class BitmaskWorkspace(NamedTuple):
    pages: Pages
    masks: Masks
    lists: SplitLists


@inlined
def _find_closing_split(lists: SplitLists, lengths: ListLengths) -> int:
    """A two-way split into a pure leaf and a ONE_SPLIT child, or -1. No tree of three splits can beat it."""
    errors, kinds, found = lists.children[ERRORS], lists.children[KIND], -1
    for split in range(lengths.two_way_count):
        left, right = unsigned(2 * split), unsigned(2 * split + 1)
        is_closing = (errors[left] == 0) & (kinds[right] == ONE_SPLIT)
        found = split if is_closing | (errors[right] == 0) & (kinds[left] == ONE_SPLIT) else found
    return found


@inlined
def _identify_child(
    workspace: Workspace, bitmasks: BitmaskWorkspace, index: int, child: Subtable, delta: Longs
) -> None:
    pages, lists, bins = bitmasks.pages, bitmasks.lists, workspace.histogram.bins
    row_mask, attribute = lists.children[ROW_MASK, unsigned(index)] & PAGE_MASK, unsigned(child.attribute)
    store(bins, TOTAL, sum_fingerprints(bitmasks.masks, row_mask))
    set_key(child, read_fingerprint(bins, TOTAL, 0), read_fingerprint(bins, TOTAL, 1))
    child.unique_count = bit_count(row_mask)
    child.min_errors = lists.children[MIN_ERRORS, unsigned(index)]
    child.second_count = lists.children[SECOND_COUNT, unsigned(index)]
    codes = pages.code[unsigned(pages.start[attribute]) :]
    first_bit = workspace.constraint_index.first_bit[attribute]
    values = lists.children[VALUES, unsigned(index)] & PAGE_MASK
    if first_bit < 0:
        value_count = workspace.rows.value_counts[attribute]
        set_interval(delta, value_count, codes[lowest_bit(values)], codes[highest_bit(values)])
        return
    clear_delta(delta)
    excluded = lists.present[attribute] & PAGE_MASK ^ values
    while excluded:
        exclude_code(delta, first_bit, codes[unsigned(lowest_bit(excluded))], True)
        excluded &= excluded - 1


@spliced
def expand_by_bitmasks(
    workspace: Workspace, bitmasks: BitmaskWorkspace, options: ExpansionOptions, parent: Subtable,
    buffer: ExpansionBuffer, start: int,
) -> tuple[int, bool]:  # fmt: skip
    """Write the family's splits from `start` on. Returns their end, and whether they fit."""
    pages, masks, lists = bitmasks
    rows, row_indices = workspace.rows, workspace.histogram.row_indices
    unique_count = signed(parent.unique_count)
    counter_count = fill_masks(pages.indicators, masks, row_indices, unique_count)
    lengths, fits = list_splits(
        workspace, options.family, pages, masks, lists, unique_count, counter_count, options.skips_duplicates
    )
    if not fits or start + lengths.child_count > len(buffer.children):
        return start, False
    uses_lookahead = options.uses_lookahead and parent.depth_limit > 1
    count_children(
        rows, not options.family.is_two_way, pages, masks, lists, lengths, counter_count, uses_lookahead
    )
    closing_split = _find_closing_split(lists, lengths) if uses_lookahead else -1
    errors, row_counts, kinds = lists.children[ERRORS], lists.children[ROW_COUNT], lists.children[KIND]
    has_only_leaves = closing_split >= 0 or parent.depth_limit == 1
    for split in range(lengths.two_way_count if options.stops_at_zero_errors else 0):
        has_only_leaves |= errors[2 * split] + errors[2 * split + 1] == 0
    fill_fingerprints(rows, masks, row_indices, 0 if has_only_leaves else unique_count)
    end, best_stumps = start, NO_STUMPS
    for split in range(lengths.split_count):
        first, last = signed(lists.first_child[split]), lists.first_child[split + 1] - 1
        is_stump = has_only_leaves and split != closing_split
        if is_stump and last == first + 1 and options.skips_dominated:
            left = signed(errors[first]), signed(row_counts[first])
            best_stumps, is_improvement = add_stump(
                best_stumps, left, (signed(errors[last]), signed(row_counts[last]))
            )
            if not is_improvement:
                continue
        for index in range(first, last + 1):
            child = buffer.children[unsigned(end)]
            set_split(child, parent, lists.attribute[split], 0, last + 1 - first)
            child.errors, child.row_count = errors[unsigned(index)], row_counts[unsigned(index)]
            child.kind = LEAF if is_stump else kinds[unsigned(index)]
            if child.kind == OPEN:
                _identify_child(workspace, bitmasks, index, child, buffer.deltas[unsigned(end)])
            end += 1
    return end, True
