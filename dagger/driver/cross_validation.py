"""The cross-validation that sizes a run's `cv` tree.

Each fold is one beam pass on one rank. The beam budget and the fold count come from the work that the first
fold takes, never from a clock, so the size is the same on any machine and rank count.
"""

import functools
import itertools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dagger.arrays import Longs
from dagger.cluster.communicator import Communicator
from dagger.driver.limits import Limits
from dagger.driver.monitor import RunMonitor
from dagger.driver.trees import build_forests, solve_with_trees
from dagger.engine.problem import Problem
from dagger.engine.search.stages import StagedSearch
from dagger.engine.search.strategy import select_strategy
from dagger.errors import DaggerError
from dagger.options import SearchOptions
from dagger.result.cross_validation import CrossValidation
from dagger.table.table import Table
from dagger.validation.curve import (
    compute_effective_count,
    compute_standard_error,
    count_held_out_errors,
    recommend_size,
)
from dagger.validation.folds import TableSplitter, split_weights

MIN_ROW_COUNT = 20
FOLDS_PER_REPEAT, MAX_REPEAT_COUNT = 10, 3
# Work is in estimated CPU nanoseconds, as in the engine.
_TOTAL_WORK = 500_000_000
_MIN_FOLD_COUNT, _MAX_TOTAL_WORK = 5, 1_500_000_000  # a large table gets that many folds within this work
_FOLD_WORK, _WORK_PER_CELL, _WORK_PER_NODE = 5_000_000, 100, 5_000  # outside the engine's kernels
_BEAM_BUDGETS = (4, 16, 64)  # tried in turn after the greedy tree
_PROBLEM_BYTES_PER_ROW = 300


class CrossValidationStopped(DaggerError):
    """Its argument is the stop reason, as in `stats.stopped`."""


class _FoldScore(NamedTuple):
    errors: Longs  # [size]
    weight: int  # of the held-out rows
    max_nodes: int  # of its front
    work: int


def is_cross_validated(table: Table, options: SearchOptions) -> bool:
    """Under `--decisions gd`, a held-out row's code may be one that no training row has."""
    has_set_codes = table.notes.get("merged", {}).get("by") == "gd"
    has_enough_rows = split_weights(table)[1].sum() >= MIN_ROW_COUNT
    return bool(options.cv and {"gm", "brier"} & {*options.fronts} and has_enough_rows and not has_set_codes)


def _list_sizes(max_nodes: int, step: int) -> Longs:
    """Sizes from 1 to `max_nodes`: `step` apart up to 64 steps, and about 3% apart from there."""
    sizes = [1]
    while sizes[-1] < max_nodes:
        sizes.append(min(sizes[-1] + step * max(1, sizes[-1] // (32 * step)), max_nodes))
    return np.array(sizes)


class _FoldSearcher:
    """Not collective. Its methods raise CrossValidationStopped at a signal or at one of `limits`."""

    def __init__(self, table: Table, options: SearchOptions, limits: Limits) -> None:
        front = "gm" if "gm" in options.fronts else "brier"
        self.table, self._options = table, replace(options, fronts=(front,), max_branches=None)
        max_nodes = min(options.max_nodes or math.inf, 2 * int(split_weights(table)[1].sum()))
        self.sizes = _list_sizes(int(max_nodes), 2 if options.family.two_way else 1)
        self._monitor = RunMonitor(Communicator(), limits)
        self._get_splitter = functools.cache(functools.partial(TableSplitter, table, FOLDS_PER_REPEAT))

    def _poll(self, required_bytes: int) -> None:
        status = self._monitor.poll(required_bytes)
        if status.stop_reason or status.is_memory_short:
            raise CrossValidationStopped(status.stop_reason or "memory")

    def score_fold(self, index: int, beam_budget: int, max_work: float = math.inf) -> _FoldScore:
        """A `beam_budget` of 0 grows the greedy tree. Past `max_work`, it stops with the reason "work"."""
        self._poll(3 * self.table.codes.nbytes + _PROBLEM_BYTES_PER_ROW * len(self.table.weights))
        fold = self._get_splitter(index // FOLDS_PER_REPEAT).make_fold(index % FOLDS_PER_REPEAT)
        problem = Problem(fold.training, self._options, Communicator())
        strategy = select_strategy(problem, frozenset())
        strategy = strategy.restrict(beam_budget=beam_budget, branch_count=0 if beam_budget else 1)
        search = StagedSearch(problem, strategy, problem.objectives, Communicator())
        steps = solve_with_trees(search, 0)
        try:
            while search.sweep.work <= max_work:
                self._poll(search.sweep.estimate_required_bytes())
                next(steps)
            raise CrossValidationStopped("work")
        except StopIteration as end:
            front = build_forests(end.value, self.table.schema)[self._options.fronts[0]]
        work = search.sweep.work + _FOLD_WORK + _WORK_PER_NODE * len(front.nodes.attribute)
        work += _WORK_PER_CELL * self.table.codes.size
        errors = count_held_out_errors(front, fold, self.sizes)
        return _FoldScore(errors, int(fold.error_weights.sum()), int(front.measures.nodes[-1]), work)

    def plan_folds(self, uses_beam: bool) -> tuple[int, int, _FoldScore]:
        """Returns the largest beam budget that affords a whole repeat, the fold count, and fold 0's score."""
        max_fold_work = _TOTAL_WORK // (FOLDS_PER_REPEAT + len(_BEAM_BUDGETS))
        beam_budget, score = 0, self.score_fold(0, 0)
        remaining_work = min(max(_TOTAL_WORK, _MIN_FOLD_COUNT * score.work), _MAX_TOTAL_WORK) - score.work
        for candidate in _BEAM_BUDGETS if uses_beam else ():
            if 2 * score.work > max_fold_work:
                break
            try:
                beam_budget, score = candidate, self.score_fold(0, candidate, max_fold_work)
            except CrossValidationStopped as stop:
                if stop.args != ("work",):
                    raise
                remaining_work -= max_fold_work
                break
            remaining_work -= score.work
        fold_count = min(1 + max(remaining_work, 0) // score.work, FOLDS_PER_REPEAT * MAX_REPEAT_COUNT)
        return beam_budget, fold_count // FOLDS_PER_REPEAT * FOLDS_PER_REPEAT or fold_count, score


def cross_validate(
    table: Table | None, options: SearchOptions, limits: Limits, communicator: Communicator
) -> CrossValidation:
    """Collective; only rank 0 needs `table`. Raises CrossValidationStopped on every rank."""

    @functools.cache
    def get_searcher() -> _FoldSearcher:
        assert table is not None
        return _FoldSearcher(table, options, limits)

    beam_budget, fold_count, first_score = communicator.call_on_root(
        lambda: get_searcher().plan_folds(uses_beam=not options.max_branches)
    )
    if fold_count > 1:
        table = communicator.broadcast(table)
    indices = range(1 + communicator.rank, fold_count, communicator.size)
    local_scores = communicator.call_on_all(
        lambda: [get_searcher().score_fold(index, beam_budget) for index in indices]
    )
    scores = [first_score, *itertools.chain(*communicator.gather(local_scores))]
    return communicator.call_on_root(
        lambda: _summarize_scores(get_searcher().table, get_searcher().sizes, scores)
    )


def _summarize_scores(table: Table, sizes: Longs, scores: list[_FoldScore]) -> CrossValidation:
    size_count = int(np.searchsorted(sizes, max(score.max_nodes for score in scores))) + 1
    errors = np.sum([score.errors[:size_count] for score in scores], axis=0)
    sizes, rates = sizes[:size_count], errors / sum(score.weight for score in scores)
    # Repeats test the same rows again, which adds no independent observations.
    effective_count = compute_effective_count(*split_weights(table)) * min(len(scores) / FOLDS_PER_REPEAT, 1)
    index = recommend_size(sizes, rates, effective_count)
    is_kept = np.diff(errors, prepend=-1) != 0
    is_kept[[index, -1]] = True
    return CrossValidation(
        nodes=int(sizes[index]),
        error_rate=float(rates[index]),
        fold_count=len(scores),
        sizes=sizes[is_kept].tolist(),
        error_rates=rates[is_kept].tolist(),
        standard_errors=[compute_standard_error(rate, effective_count) for rate in rates[is_kept].tolist()],
    )
