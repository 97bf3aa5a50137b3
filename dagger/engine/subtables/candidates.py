"""Listing an attribute's splits that are in the family, from the histogram.

A split id is the lowest code that goes right for a threshold, and 0 for one branch per value. For subsets,
see `subsets`. An attribute with two values present has one split in every family.
"""

from typing import NamedTuple

import numpy as np

from dagger.arrays import Bytes, Floats, Ints
from dagger.criteria.uncertainty import ENTROPY, MISCLASSIFICATION
from dagger.engine.subtables.histogram import (
    LEFT,
    RIGHT,
    TOTAL,
    BinLayout,
    Histogram,
    add_bins,
    clear_bins,
    count_errors,
)
from dagger.engine.subtables.scoring import (
    FamilyOptions,
    SplitBlock,
    allocate_split_block,
    is_in_family,
    score_splits,
)
from dagger.engine.subtables.subsets import (
    MAX_ENUMERATED_VALUES,
    compare_shares,
    list_share_cuts,
    sort_by_share,
)
from dagger.engine.subtables.unique_rows import COUNTS, ROWS, UNIQUE_COUNT, UniqueRows
from dagger.jit import inlined, signed, unsigned
from dagger.simd import LANES, lowest_bit

THRESHOLD, SUBSET, BRANCHES = range(3)  # the shapes of a split
_MIN_SORTED_VALUES = 4  # below this, enumerating the subsets costs less than sorting
# Two unequal `abs` or Gini scores of n rows differ relatively by at least 32 / n^5: over 1e-13 up to here.
_MAX_ROWS_WITHOUT_NEAR_TIES = 750
_MAX_ORDERING_WORK = 10**8  # values times decisions squared; above it, equal shares are never separated


class Candidates(NamedTuple):
    """Scratch space for the splits of one attribute, by ascending split id."""

    split_ids: Ints
    scores: Floats
    errors: Ints  # with every child a leaf
    order: Ints  # [value present]
    child_of_value: Bytes  # [value present]
    block: SplitBlock


def allocate_candidates(rows: UniqueRows) -> Candidates:
    value_count = int(rows.value_counts.max(initial=1))
    subset_count = int(rows.value_counts[~rows.has_order].max(initial=0)) * (rows.decision_count + 1)
    capacity = max(value_count, subset_count, 1 << MAX_ENUMERATED_VALUES) + LANES
    return Candidates(
        split_ids=np.zeros(capacity, np.int32),
        scores=np.zeros(capacity),
        errors=np.zeros(capacity, np.int32),
        order=np.zeros(value_count, np.int32),
        child_of_value=np.zeros(value_count, np.uint8),
        block=allocate_split_block(rows),
    )


@inlined
def get_split_shape(rows: UniqueRows, family: FamilyOptions, attribute: int, value_count: int) -> int:
    if not family.is_two_way:
        return BRANCHES
    return THRESHOLD if value_count == 2 or rows.has_order[attribute] else SUBSET


@inlined
def _find_ordering_decision(
    family: FamilyOptions, histogram: Histogram, layout: BinLayout, value_count: int
) -> int:
    """A decision such that every best subset is a cut of the values ordered by its share, or -1.

    That needs two decisions and a strictly concave uncertainty. If all shares are equal, every subset ties.
    """
    if family.slack > 1 or family.min_leaf > 1 or family.uncertainty >= MISCLASSIFICATION:
        return -1
    bins, total, present_count, decision = histogram.bins, 0, 0, 0
    for candidate in range(layout.decision_count):
        if bins[COUNTS + candidate]:
            total, present_count, decision = total + bins[COUNTS + candidate], present_count + 1, candidate
    for value in range(value_count if present_count == 2 and total == bins[ROWS] else 0):
        if compare_shares(bins, histogram.value_bin[value], TOTAL, decision):
            return decision
    return -1


@inlined
def may_miss_subsets(
    family: FamilyOptions, histogram: Histogram, layout: BinLayout, value_count: int
) -> bool:
    """Whether `list_candidates` might leave out subsets that are in the family."""
    is_enumerated = value_count <= MAX_ENUMERATED_VALUES
    return not is_enumerated and _find_ordering_decision(family, histogram, layout, value_count) < 0


@inlined
def _list_branches(
    family: FamilyOptions, histogram: Histogram, layout: BinLayout, candidates: Candidates, value_count: int
) -> int:
    score, total_errors = 0.0, 0
    for value in range(value_count):
        offset = histogram.value_bin[value]
        if histogram.bins[offset + UNIQUE_COUNT] < family.min_leaf:
            return 0
        errors = count_errors(histogram.bins, offset, layout.decision_count)
        score += float(errors) * histogram.bins[offset + ROWS]  # algorithm U's measure
        total_errors += errors
    candidates.split_ids[0], candidates.scores[0], candidates.errors[0] = 0, score, total_errors
    return 1


@inlined
def _advance_subset(
    histogram: Histogram, layout: BinLayout, candidates: Candidates, value_count: int, step: int,
    is_listed: bool,
) -> int:  # fmt: skip
    """Turn the LEFT bin from the previous step's subset into this one's. Returns its id, or -1 to skip it."""
    bins, stride, left = histogram.bins, layout.stride, LEFT * layout.stride
    if is_listed:
        split_id = mask = signed(candidates.split_ids[unsigned(step)])
        clear_bins(bins, left, left + stride)
        while mask:
            add_bins(bins, stride, left, left, 1, histogram.value_bin[unsigned(lowest_bit(mask))])
            mask &= mask - 1
        return split_id
    if value_count <= MAX_ENUMERATED_VALUES:
        for carried in range(lowest_bit(step + 1)):
            add_bins(bins, stride, left, left, -1, histogram.value_bin[carried])
        add_bins(bins, stride, left, left, 1, histogram.value_bin[unsigned(lowest_bit(step + 1))])
        return step + 1
    ordering, index = divmod(step, value_count)
    if ordering == 0 or index == 0:
        clear_bins(bins, left, left + stride)
    if ordering and index == 0:
        sort_by_share(bins, histogram.value_bin, value_count, ordering - 1, candidates.order)
    offset = histogram.value_bin[candidates.order[index] if ordering else index]
    add_bins(bins, stride, left, left, 1, offset)
    if ordering and index + 1 < value_count and value_count * layout.decision_count**2 > _MAX_ORDERING_WORK:
        following = histogram.value_bin[candidates.order[index + 1]]
        return step if compare_shares(bins, offset, following, ordering - 1) else -1
    return step


@inlined
def list_candidates(
    rows: UniqueRows, family: FamilyOptions, histogram: Histogram, layout: BinLayout, candidates: Candidates,
    shape: int, value_count: int, needs_scores: bool,
) -> int:  # fmt: skip
    """Fill `candidates` for the current attribute, and return their count.

    `scores` and `errors` are valid only with `needs_scores`.
    """
    if (value_count == 2 or shape == BRANCHES) and family.min_leaf == 1 and not needs_scores:
        candidates.split_ids[0] = 0 if shape == BRANCHES else histogram.value_code[1]
        return 1
    if shape == BRANCHES:
        return _list_branches(family, histogram, layout, candidates, value_count)
    bins, stride, block, scores = histogram.bins, layout.stride, candidates.block, candidates.scores
    left, right, row_count = LEFT * stride, RIGHT * stride, bins[UNIQUE_COUNT]
    selects_best = family.ranks_splits and value_count > 2
    counter_count = 1 + layout.decision_count + rows.key_count - rows.decision_count
    for counter in range(counter_count):
        block.totals[counter] = bins[ROWS + counter]
    step_count, decision = value_count - 1, -1
    if shape == SUBSET and value_count > MAX_ENUMERATED_VALUES:
        step_count = (layout.decision_count + 1) * value_count
    elif shape == SUBSET:
        step_count = (1 << value_count - 1) - 1
        has_near_ties = bins[ROWS] > _MAX_ROWS_WITHOUT_NEAR_TIES or family.uncertainty == ENTROPY
        if value_count >= _MIN_SORTED_VALUES and not has_near_ties:
            decision = _find_ordering_decision(family, histogram, layout, value_count)
        if decision >= 0:
            order, split_ids = candidates.order, candidates.split_ids
            step_count = list_share_cuts(bins, histogram.value_bin, value_count, decision, order, split_ids)
    count = scored_count = 0
    clear_bins(bins, left, right)
    for step in range(step_count):
        if shape == THRESHOLD:
            split_id = signed(histogram.value_code[unsigned(step + 1)])
            add_bins(bins, stride, left, left, 1, histogram.value_bin[unsigned(step)])
        else:
            split_id = _advance_subset(histogram, layout, candidates, value_count, step, decision >= 0)
        left_rows = bins[unsigned(left + UNIQUE_COUNT)]
        if split_id >= 0 and min(left_rows, row_count - left_rows) >= family.min_leaf:
            candidates.split_ids[unsigned(count)] = split_id
            for counter in range(counter_count if selects_best or needs_scores else 0):
                block.left_counts[counter, unsigned(count % LANES)] = bins[unsigned(left + ROWS + counter)]
            if needs_scores:
                add_bins(bins, stride, right, TOTAL, -1, left)
                errors = count_errors(bins, left, layout.decision_count)
                candidates.errors[unsigned(count)] = errors + count_errors(bins, right, layout.decision_count)
            count += 1
        is_block_ready = count - scored_count == LANES or (step == step_count - 1 and count > scored_count)
        if is_block_ready and (selects_best or needs_scores):
            score_splits(rows, family.uncertainty, block, layout.decision_count, scores, scored_count, count)
            scored_count = count
    return _keep_best(family, candidates, count) if selects_best else count


@inlined
def _keep_best(family: FamilyOptions, candidates: Candidates, count: int) -> int:
    split_ids, scores, errors = candidates.split_ids, candidates.scores, candidates.errors
    best_score, kept_count = np.inf, 0
    for index in range(count):
        best_score = min(best_score, scores[index])
    for index in range(count):
        if is_in_family(family, scores[index], best_score):
            kept = unsigned(kept_count)
            split_ids[kept], scores[kept], errors[kept] = split_ids[index], scores[index], errors[index]
            kept_count += 1
    return kept_count
