"""Scratch space for the splits of a small subtable. Values are bits of their attribute's page."""

from typing import NamedTuple

import numpy as np

from dagger.arrays import Floats, Ints, Longs
from dagger.engine.expansion.bitmask.masks import Masks, Pages
from dagger.engine.subtables.indicator_bits import PAGE_BITS, PAGE_MASK
from dagger.engine.subtables.subsets import MAX_ENUMERATED_VALUES
from dagger.engine.subtables.unique_rows import UniqueRows
from dagger.jit import inlined, unsigned
from dagger.simd import LANES, allocate_aligned

# Fewer than the subsets of MAX_ENUMERATED_VALUES values, so that this path always enumerates them all.
MAX_CANDIDATES = 2 ** (MAX_ENUMERATED_VALUES - 2)
SEEN_BITS = 8


class SplitLists(NamedTuple):
    present: Ints  # [attribute] its values
    multivalued: Ints  # the attributes with more than two values present
    candidates: Ints  # [3, candidate] their two-way splits: attribute, left rows, left values
    scores: Floats  # [candidate]
    best_scores: Floats  # [attribute]
    two_way: Ints  # [split, 3] the family's two-way splits in the same form, with duplicates
    seen: Longs  # the left rows of recent splits, with the `stamp` at that time
    stamp: Longs  # [1]
    attribute: Ints  # [split]
    first_child: Ints  # [split]
    children: Ints  # [column, child]


# The columns of `SplitLists.children`.
ROW_MASK, VALUES, ERRORS, ROW_COUNT, MIN_ERRORS, SECOND_COUNT, KIND = range(7)


class ListLengths(NamedTuple):
    split_count: int
    two_way_count: int  # the first splits
    child_count: int
    multivalued_count: int


def allocate_split_lists(rows: UniqueRows) -> SplitLists:
    attribute_count, candidate_count = len(rows.value_counts) + 1, MAX_CANDIDATES + PAGE_BITS
    capacity = 2 * candidate_count + int(np.minimum(rows.value_counts, PAGE_BITS).sum()) + LANES & -LANES
    return SplitLists(
        present=np.zeros(attribute_count, np.int32),
        multivalued=np.zeros(attribute_count, np.int32),
        candidates=allocate_aligned((3, candidate_count), np.int32),
        scores=np.zeros(candidate_count),
        best_scores=np.zeros(attribute_count),
        two_way=np.zeros((capacity, 3), np.int32),
        seen=np.zeros(1 << SEEN_BITS, np.int64),
        stamp=np.zeros(1, np.int64),
        attribute=np.zeros(capacity, np.int32),
        first_child=np.zeros(capacity, np.int32),
        children=allocate_aligned((KIND + 1, capacity), np.int32),
    )


@inlined
def get_value_masks(pages: Pages, masks: Masks, lists: SplitLists, attribute: int) -> tuple[int, Ints]:
    """The bits of the attribute's values that are present, and the masks of its page."""
    index = unsigned(attribute)
    return lists.present[index] & PAGE_MASK, masks.of_indicator[unsigned(pages.start[index]) :]
