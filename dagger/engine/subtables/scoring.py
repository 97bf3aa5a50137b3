"""The one definition of a two-way split's score and of the tied set. Sixteen splits are scored at once."""

from typing import NamedTuple

import numpy as np

from dagger.arrays import Floats, Ints
from dagger.criteria.impurity import TIE
from dagger.criteria.uncertainty import ABS, compute_uncertainty
from dagger.engine.subtables.unique_rows import UniqueRows
from dagger.jit import inlined, routine, unsigned
from dagger.simd import LANES, allocate_aligned, convert_to_floats, load, store, vector_max


class FamilyOptions(NamedTuple):
    """A `SplitFamily`, with the options that affect its splits."""

    is_two_way: bool
    ranks_splits: bool
    slack: float
    uncertainty: int
    min_leaf: int


class SplitBlock(NamedTuple):
    """The input of `score_splits`. Counter 0 is the rows, and counter 1 + k is key k."""

    left_counts: Ints  # [counter, lane] in the left child of each split
    totals: Ints  # [counter] in the subtable
    child_counts: Ints  # [key] scratch


def allocate_split_block(rows: UniqueRows) -> SplitBlock:
    count = 2 + rows.key_count
    return SplitBlock(allocate_aligned((count, LANES), np.int32), *np.zeros((2, count), np.int32))


@inlined
def is_in_family(family: FamilyOptions, score: float, best_score: float) -> bool:
    return (score <= best_score * TIE * family.slack) | (not family.ranks_splits)


@inlined
def _score_abs(block: SplitBlock, decision_count: int, scores: Floats, offset: int) -> None:
    left_rows = load(block.left_counts, 0)
    right_rows = block.totals[0] - left_rows
    left_size = convert_to_floats(vector_max(left_rows, 1))
    right_size = convert_to_floats(vector_max(right_rows, 1))
    left_product, right_product, factor_count = left_size, right_size, 0
    left_power = right_power = one = convert_to_floats(left_rows & 0 | 1)
    for counter in range(1, decision_count + 1):
        total = block.totals[unsigned(counter)]
        if total:  # an absent decision must not change the rounding
            counts = load(block.left_counts, counter * LANES)
            left_product = left_product * convert_to_floats(left_rows - counts)
            right_product = right_product * convert_to_floats(right_rows - total + counts)
            left_power, right_power = left_power * left_size, right_power * right_size
            factor_count += 1
            if factor_count & 15 == 0:  # divide before the products overflow
                left_product, right_product = left_product / left_power, right_product / right_power
                left_power = right_power = one
    store(
        scores, offset, (left_product * right_power + right_product * left_power) / (left_power * right_power)
    )


@routine
def _score_lanes(
    rows: UniqueRows, kind: int, block: SplitBlock, decision_count: int, lane_count: int, scores: Floats
) -> None:
    key_count = decision_count + rows.key_count - rows.decision_count
    for lane in range(lane_count):
        scores[lane] = 0.0
        for is_right in range(2):
            for counter in range(key_count + 1):
                count = block.left_counts[counter, lane]
                block.child_counts[counter] = block.totals[counter] - count if is_right else count
            row_count, counts = max(block.child_counts[0], 1), block.child_counts[1:]
            scores[lane] += row_count * compute_uncertainty(
                kind, counts, decision_count, row_count, rows.boundaries
            )


@inlined
def score_splits(
    rows: UniqueRows, kind: int, block: SplitBlock, decision_count: int, scores: Floats, start: int, end: int
) -> None:
    """scores[start + lane] = the sum of rows times uncertainty over both children. May write past `end`."""
    if kind == ABS:
        _score_abs(block, decision_count, scores, start)
    else:
        _score_lanes(rows, kind, block, decision_count, min(end - start, LANES), scores[unsigned(start) :])
