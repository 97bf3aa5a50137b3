"""Solving subtables to depth two directly, without making their children nodes of the DAG."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from dagger.arrays import Longs
from dagger.engine.depth_two.bisection import allocate_bisection, solve_by_sweeps
from dagger.engine.depth_two.features import (
    allocate_packed_subtable,
    build_entries,
    build_features,
    count_features,
)
from dagger.engine.depth_two.intervals import MAX_EXCESS_ROWS
from dagger.engine.depth_two.pairs import DEPTH_TWO_SIZES, solve_by_pairs
from dagger.engine.depth_two.sorting import build_sorted_items
from dagger.engine.expansion.buffer import MAX_SHORTLIST_SUBTABLES, Shortlist, build_shortlist
from dagger.engine.fronts.losses import MAX_FLOAT_SCALE, get_rate_scale
from dagger.engine.problem import Problem
from dagger.engine.subtables.workspace import BATCH_WORK
from dagger.objectives import ADDITIVE

# Above these sizes, one subtable would keep a rank from checking its limits for too long.
_MAX_FEATURES, _MAX_FEATURE_BYTES, _MAX_SWEPT_ITEMS, _MAX_SWEPT_PAIRS = 2048, 2**28, 500_000, 2 * 10**8
_MIN_SWEPT_FEATURES = 257  # from here on, sweeps are faster than pairs


def select_depth_two_method(problem: Problem, allows_pairs: bool, is_monotone: bool) -> str | None:
    """Either "pairs", or "sweeps", which scales to many thresholds; None if neither fits the table."""
    rows, count = problem.rows, count_features(problem.rows)
    attribute_count, item_count = len(rows.value_counts), len(rows.count_key)
    max_entries = _MAX_FEATURE_BYTES / (count + 4 * attribute_count + 1)
    fits_pairs = (
        allows_pairs
        and not (problem.has_costs and problem.options.min_leaf > 1)  # it counts only costs
        and 0 < count <= _MAX_FEATURES
        and len(rows.codes) <= max_entries
        and get_rate_scale(problem.row_count) <= MAX_FLOAT_SCALE
    )
    fits_sweeps = (
        is_monotone
        and (rows.has_order | (rows.value_counts == 2)).all()
        and 0 < item_count * attribute_count <= _MAX_SWEPT_ITEMS
        and item_count * attribute_count**2 <= _MAX_SWEPT_PAIRS
    )
    prefers_pairs = count < _MIN_SWEPT_FEATURES or problem.is_two_valued
    if fits_sweeps and not (fits_pairs and prefers_pairs):
        return "sweeps"
    # A row is at most one entry for each of its decisions, and one for itself.
    is_small = 2 * rows.count_rows.sum(dtype=np.int64) <= max_entries
    return "pairs" if fits_pairs and (is_small or len(build_entries(rows).run) <= max_entries) else None


class DepthTwoSolver:
    def __init__(
        self, method: str, problem: Problem, objectives: np.ndarray, loss_type: Any, stops_at_zero: bool
    ) -> None:
        self._method, self._problem, self._objectives = method, problem, objectives
        self._loss_type, self._stops_at_zero, self.work, self.solved_count = loss_type, stops_at_zero, 0, 0
        self.split_count = int(count_features(problem.rows))
        answers_lm = method == "pairs" or problem.row_count < MAX_EXCESS_ROWS
        is_answered = (objectives["max_size"] > 0) & ((objectives["kind"] == ADDITIVE) | answers_lm)
        self._answered = objectives[is_answered]
        self.objective_bits = sum(1 << index for index in np.flatnonzero(is_answered).tolist())

    @cached_property
    def _kernel(self) -> tuple[Callable[..., tuple[int, int, int]], Longs]:
        """The kernel and its shortlist buffer. The arrays may be large, and many searches never need them."""
        problem, rows = self._problem, self._problem.rows
        if self._method == "sweeps":
            bisection = allocate_bisection(rows)
            arguments = problem.workspace, *build_sorted_items(rows, self._loss_type), bisection
            return partial(solve_by_sweeps, *arguments), np.empty(
                (4 * len(bisection.points) + 4096, 2), np.int64
            )
        features = build_features(rows, problem.splits_by_range)
        packed = allocate_packed_subtable(features, self._loss_type)
        options = min(problem.options.min_leaf, problem.row_count), self._stops_at_zero
        entries = np.empty((2 * len(features.attribute) + 4096, 2), np.int64)
        return partial(solve_by_pairs, features, packed, *options), entries

    def _run_kernel(
        self, objectives: np.ndarray, constraints: Longs, cutoffs: Longs
    ) -> tuple[np.ndarray, Longs]:
        run, entries = self._kernel
        fronts = np.empty((len(constraints), len(objectives), DEPTH_TWO_SIZES), self._loss_type)
        count, entry_count, work = run(objectives, constraints, fronts, cutoffs, entries, BATCH_WORK)
        self.work += work
        return fronts[:count], entries[:entry_count]

    def solve(self, constraints: Longs) -> np.ndarray:
        """[subtable, answered objective, size] the least losses of the first few subtables."""
        fronts, _ = self._run_kernel(self._answered, constraints, np.zeros((0, DEPTH_TWO_SIZES), np.int64))
        self.solved_count += len(fronts)
        return fronts

    def list_splits(self, constraints: Longs, objective_index: int, cutoffs: Longs) -> Shortlist:
        """For the first few subtables, all root splits that might reach cutoffs[subtable, size]."""
        objectives = self._objectives[objective_index : objective_index + 1]
        fronts, entries = self._run_kernel(objectives, constraints[:MAX_SHORTLIST_SUBTABLES], cutoffs)
        return build_shortlist(entries[np.unique(entries[:, 0], return_index=True)[1]], len(fronts))
