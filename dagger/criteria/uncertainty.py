"""The uncertainty measures of a subtable, computed from its decision counts."""

import math
from typing import NamedTuple

from dagger.arrays import Longs
from dagger.jit import inlined
from dagger.options import UNCERTAINTIES

ABS, GINI, ENTROPY, MISCLASSIFICATION, BOUNDARY_SUBTABLES = range(len(UNCERTAINTIES))


class Boundaries(NamedTuple):
    """The minimal families of distinct decision sets that have no decision in common.

    Family f is member[start[f]:start[f + 1]], as indices in a subtable's counts. There is none
    where every row has one decision: any two decisions are then a family.
    """

    start: Longs
    member: Longs


@inlined
def compute_uncertainty(
    kind: int, counts: Longs, decision_count: int, row_count: int, boundaries: Boundaries
) -> float:
    """U of a subtable of `row_count` rows, counts[d] of which hold decision d < `decision_count`.

    Absent decisions may be left out. Only boundary subtables of many-valued decisions need more:
    the row count of each distinct decision set, at the indices that `boundaries` names.
    """
    if kind == ABS:
        product = power = 1.0
        for decision in range(decision_count):
            product, power = product * (row_count - counts[decision]), power * row_count
            if decision & 15 == 15:  # divide only often enough to avoid overflow
                product, power = product / power, 1.0
        return product / power
    majority = 0
    for decision in range(decision_count):
        majority = max(majority, counts[decision])
    if kind == MISCLASSIFICATION or majority == row_count:
        return float(row_count - majority)
    total = 0.0
    if kind == ENTROPY:
        for decision in range(decision_count):
            if counts[decision]:
                total += counts[decision] * math.log1p((row_count - counts[decision]) / counts[decision])
        return total / row_count
    if kind == BOUNDARY_SUBTABLES and len(boundaries.member):
        for family in range(len(boundaries.start) - 1):
            product = 1.0
            for index in range(boundaries.start[family], boundaries.start[family + 1]):
                product *= counts[boundaries.member[index]]
            total += product
        return total
    for decision in range(decision_count):
        total += float(counts[decision]) * (row_count - counts[decision])
    return total / row_count / row_count if kind == GINI else total / 2
