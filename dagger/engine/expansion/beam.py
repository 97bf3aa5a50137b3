"""Beam search: selecting a few promising splits of each subtable.

With a `branch_count`, they are that many of the best. Otherwise the subtable spends its beam budget: its
width grows with its share of the table's errors, and the r-th best split passes on 1/r of the budget.
"""

from typing import NamedTuple

import numpy as np

from dagger.arrays import Floats, Ints, Longs
from dagger.criteria.impurity import TIE
from dagger.criteria.uncertainty import compute_uncertainty
from dagger.engine.expansion.buffer import append_entry
from dagger.engine.expansion.children import get_beam_width
from dagger.engine.subtables.candidates import (
    BRANCHES,
    SUBSET,
    Candidates,
    get_split_shape,
    list_candidates,
    may_miss_subsets,
)
from dagger.engine.subtables.descriptors import Subtables
from dagger.engine.subtables.histogram import build_histogram, list_values, select_all_attributes
from dagger.engine.subtables.scoring import FamilyOptions
from dagger.engine.subtables.subsets import MAX_ENUMERATED_VALUES
from dagger.engine.subtables.unique_rows import COUNTS, UniqueRows
from dagger.engine.subtables.workspace import Workspace, estimate_work, load_rows
from dagger.jit import inlined, kernel, signed, unsigned

_MAX_WIDTH = 2**16
_ROUND_PENALTY = 1.25  # per tournament round that a split does not reach; tuned on the UCI tables
_MIN_GAIN = 1e-9


class BeamSelector(NamedTuple):
    branch_count: int  # 0 to use each subtable's beam budget
    table_errors: int
    scores: Floats  # [rank] scratch: the best so far, ascending
    splits: Ints  # [rank, 2] their attributes and split ids


def build_beam_selector(rows: UniqueRows, branch_count: int, budget: int, table_errors: int) -> BeamSelector:
    counts = rows.value_counts.astype(np.int64)
    subset_counts = np.maximum(counts * (rows.decision_count + 1), 1 << MAX_ENUMERATED_VALUES - 1)
    split_count = max(int(np.where(rows.has_order, counts, subset_counts).sum()), 1)
    width = min(branch_count or budget, _MAX_WIDTH, split_count)
    scores, splits = np.zeros(width + 1), np.zeros((width + 1, 2), np.int32)
    return BeamSelector(min(branch_count, width), max(table_errors, 1), scores, splits)


@inlined
def _insert_split(
    selector: BeamSelector, count: int, width: int, score: float, attribute: int, split_id: int
) -> int:
    """Keep the split if it is among the `width` best; ties go to the earlier one. Returns the new count."""
    scores, splits, rank = selector.scores, selector.splits, count
    while rank and score * TIE < scores[rank - 1]:
        scores[rank] = scores[rank - 1]
        splits[rank, 0], splits[rank, 1] = splits[rank - 1, 0], splits[rank - 1, 1]
        rank -= 1
    scores[rank], splits[rank, 0], splits[rank, 1] = score, attribute, split_id
    return min(count + 1, width)


@inlined
def _insert_diverse_splits(
    selector: BeamSelector, count: int, width: int, candidates: Candidates, candidate_count: int,
    attribute: int, leaf_score: float,
) -> int:  # fmt: skip
    """Adjacent splits are similar, so they play a tournament, and those that lose early are penalised."""
    scores, split_ids, penalty, distance = candidates.scores, candidates.split_ids, 1.0, 1
    while distance < candidate_count:
        penalty, distance = penalty * _ROUND_PENALTY, distance * 2
    leaf_score *= 1 + 1e-3  # a split with no gain of its own may still lead to some
    distance = 1
    while distance < candidate_count:
        for index in range(0, candidate_count - distance, 2 * distance):
            first, second = unsigned(index), unsigned(index + distance)
            gain = max(leaf_score - max(scores[first], scores[second]), _MIN_GAIN)
            winner, loser = (second, first) if scores[second] < scores[first] else (first, second)
            if count < width or penalty < gain * selector.scores[width - 1]:
                count = _insert_split(selector, count, width, penalty / gain, attribute, split_ids[loser])
            scores[first], split_ids[first] = scores[winner], split_ids[winner]
        penalty, distance = penalty / _ROUND_PENALTY, distance * 2
    gain = max(leaf_score - scores[0], _MIN_GAIN)
    return _insert_split(selector, count, width, 1 / gain, attribute, split_ids[0])


@kernel
def select_beam_splits(
    workspace: Workspace, family: FamilyOptions, selector: BeamSelector, subtables: Subtables,
    constraints: Longs, entries: Longs, max_work: int,
) -> tuple[int, int, int, bool]:  # fmt: skip
    """Returns the processed count, the count of `entries`, the work, and whether any split was left out."""
    rows, histogram, candidates = workspace.rows, workspace.histogram, workspace.candidates
    entry_count, work, has_omitted = 0, 0, False
    for index in range(len(subtables)):
        if work >= max_work or entry_count + len(selector.scores) > len(entries):
            return index, entry_count, work, has_omitted
        parent = subtables[index]
        select_all_attributes(histogram, True)
        layout = build_histogram(rows, histogram, load_rows(workspace, constraints[index]))
        work += 2 * estimate_work(workspace, layout.unique_count)
        width = selector.branch_count or get_beam_width(
            parent.beam_budget, parent.errors, selector.table_errors
        )
        width, row_count = min(width, len(selector.scores) - 1), signed(parent.row_count)
        counts = histogram.bins[COUNTS:]
        impurity = row_count * compute_uncertainty(
            family.uncertainty, counts, layout.decision_count, row_count, rows.boundaries
        )
        count = total_count = 0
        stump = signed(parent.errors), 0, 0  # the errors, attribute and id of the best split into leaves
        for attribute in range(len(rows.value_counts)):
            value_count = list_values(rows, histogram, layout, attribute)
            if value_count < 2:
                continue
            shape = get_split_shape(rows, family, attribute, value_count)
            listed_count = list_candidates(
                rows, family, histogram, layout, candidates, shape, value_count, True
            )
            has_omitted |= shape == SUBSET and may_miss_subsets(family, histogram, layout, value_count)
            total_count += listed_count
            for entry in range(listed_count):
                split_id = signed(candidates.split_ids[entry])
                if selector.branch_count:
                    count = _insert_split(
                        selector, count, width, candidates.scores[entry], attribute, split_id
                    )
                elif candidates.errors[entry] < stump[0]:
                    stump = signed(candidates.errors[entry]), attribute, split_id
            if listed_count and not selector.branch_count:
                leaf_score = float(parent.errors) * row_count if shape == BRANCHES else impurity
                count = _insert_diverse_splits(
                    selector, count, width, candidates, listed_count, attribute, leaf_score
                )
        has_omitted |= total_count > count
        adds_stump = stump[0] < parent.errors
        for rank in range(count):
            attribute, split_id = signed(selector.splits[rank, 0]), signed(selector.splits[rank, 1])
            adds_stump &= (attribute != stump[1]) | (split_id != stump[2])
            budget = (
                signed(parent.beam_budget)
                if selector.branch_count
                else max(parent.beam_budget // (rank + 1), 1)
            )
            entry_count = append_entry(entries, entry_count, index, attribute, split_id, budget)
        if adds_stump:
            entry_count = append_entry(entries, entry_count, index, stump[1], stump[2], 0)
    return len(subtables), entry_count, work, has_omitted
