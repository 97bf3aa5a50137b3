"""Objectives in the kernels' form: sizes and losses as integers.

A front is a non-increasing array. Entry k is the least loss of the trees of size at most k, and the last
entry also holds for all larger sizes. A leaf has size 0.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dagger.engine.subtables.descriptors import UNLIMITED, Subtable, pack_halves
from dagger.errors import InputError
from dagger.jit import inlined
from dagger.objectives import MAX_LOSS, MAX_SIZE, SPLIT_COSTS, Objective
from dagger.tree.brier import get_brier_scale, scale_brier

OBJECTIVE = np.dtype([
    ("kind", "i8"),  # how children combine; see `dagger.objectives`
    ("error_loss", "i8"),  # the loss of one error, or of an error rate of 1
    # What a split adds to the size and to the loss: for itself, per child and per row.
    ("split_size", "i8"), ("child_size", "i8"), ("row_size", "i8"),
    ("split_loss", "i8"), ("child_loss", "i8"), ("row_loss", "i8"),
    ("max_size", "i8"),
    ("is_two_way", "?"),  # every split has two children
    ("bounds_leaves", "?"),  # each further unit of size allows at most one further leaf
    ("is_brier", "?"),
    ("reaches_zero", "?"),  # a subtable without conflicting rows has a tree of loss 0 and size 0
], align=True)  # fmt: skip
EncodedObjective = Any  # one record

# With fewer rows than the key, unequal error rates stay unequal when scaled and rounded down.
_RATE_SCALES = {2**15: 2**30, 2**25: 2**52, 2**31: 2**62}
MAX_FLOAT_SCALE = 2**52
_MAX_PATH_LENGTH_ROWS = 100_000
_NO_COST = 0, 0, 0
_scale_brier = inlined(scale_brier)


def encode_objectives(
    objectives: Sequence[Objective], row_count: int, unique_count: int, is_two_way: bool, max_size: int,
    is_unconstrained: bool,
) -> tuple[np.ndarray, Any]:  # fmt: skip
    """The OBJECTIVE records, and the smallest integer type that holds every loss.

    With `is_two_way`, a size in nodes counts splits instead, which halves the fronts' lengths.
    """
    records, max_loss, has_brier = [], 0, any(objective.leaf_loss == "brier" for objective in objectives)
    for objective in objectives:
        size = "inner-nodes" if is_two_way and objective.size == "nodes" else objective.size
        if size == "avg-depth" and row_count > _MAX_PATH_LENGTH_ROWS:
            raise InputError(
                f"the avg-depth-errors front takes at most {_MAX_PATH_LENGTH_ROWS:,} rows, not {row_count:,}"
            )
        is_brier = objective.leaf_loss == "brier"
        error_loss = get_brier_scale(row_count) if is_brier else 1
        if objective.then:
            error_loss = (row_count if objective.then == "avg-depth" else 2) * unique_count + 1
        if objective.kind == MAX_LOSS:
            error_loss = get_rate_scale(row_count)
        max_loss = max(max_loss, error_loss if objective.kind == MAX_LOSS else error_loss * (row_count + 1))
        costs = [SPLIT_COSTS[name] if name else _NO_COST for name in (size, objective.then)]
        bounds_leaves = size in ("nodes", "leaves") or (is_two_way and size == "inner-nodes")
        reaches_zero = is_unconstrained and not size and not objective.then and not is_brier
        flags = is_two_way, bounds_leaves and not has_brier, is_brier, reaches_zero
        records.append((objective.kind, error_loss, *costs[0], *costs[1], max_size if size else 0, *flags))
    if max_loss > 2**62:
        raise InputError(f"{row_count:,} rows are too many to minimise the average depth first")
    return np.array(records, OBJECTIVE), np.int32 if max_loss <= 2**30 else np.int64


def get_rate_scale(row_count: int) -> int:
    return next(scale for limit, scale in _RATE_SCALES.items() if row_count < limit)


@inlined
def scale_rate(errors: int, row_count: int, scale: int) -> int:
    """An integer that sorts and ties exactly as errors / row_count does."""
    if scale <= MAX_FLOAT_SCALE:
        return int(errors / row_count * scale)
    high = (errors << 31) // row_count
    return high << 31 | ((errors << 31) - high * row_count << 31) // row_count


@inlined
def compute_loss(objective: EncodedObjective, errors: int, row_count: int) -> int:
    """A lower bound for any tree on these rows with that many errors. Except for Brier, a leaf has it."""
    if objective.kind == MAX_LOSS:
        return scale_rate(errors, row_count, objective.error_loss)
    return errors * objective.error_loss


@inlined
def get_leaf_loss(objective: EncodedObjective, subtable: Subtable) -> int:
    if objective.is_brier:
        numerator = pack_halves(subtable.brier_high, subtable.second_count)
        return _scale_brier(numerator, subtable.row_count, objective.error_loss)
    return compute_loss(objective, subtable.errors, subtable.row_count)


@inlined
def get_split_size(objective: EncodedObjective, child_count: int, row_count: int) -> int:
    return objective.split_size + objective.child_size * child_count + objective.row_size * row_count


@inlined
def get_split_loss(objective: EncodedObjective, child_count: int, row_count: int) -> int:
    return objective.split_loss + objective.child_loss * child_count + objective.row_loss * row_count


@inlined
def get_max_size(objective: EncodedObjective, subtable: Subtable) -> int:
    """No allowed tree of the subtable is larger, so its fronts end at this size."""
    split_count = subtable.unique_count - 1
    if objective.kind == MAX_SIZE:
        split_count = min(split_count, subtable.depth_limit)
    elif objective.is_two_way:
        split_count = min(split_count, (1 << min(subtable.depth_limit, 31)) - 1)
    size = split_count * get_split_size(objective, 2, subtable.row_count)
    return min(size, objective.max_size, UNLIMITED - 1)
