"""Solving the root: sweeps in stages of growing size, each ending with a proved prefix of the fronts."""

import math
from collections.abc import Collection, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from dagger.arrays import Longs
from dagger.cluster.communicator import Communicator
from dagger.engine.dag.requests import CLOSED, build_root_request
from dagger.engine.dag.transfer import store_initial_bounds
from dagger.engine.problem import Problem
from dagger.engine.search.dag_size import DagSizeEstimator
from dagger.engine.search.strategy import SearchStrategy
from dagger.engine.search.sweep import LevelSweep
from dagger.engine.subtables.descriptors import UNLIMITED
from dagger.objectives import MAX_LOSS, MAX_SIZE, Objective

_TARGET_GROWTH = 4.0  # of the work from one stage to the next
_MIN_STAGE_WORK = 20_000_000  # below this, a stage's work says nothing about the next one's
_MAX_LOG_FACTOR = 50.0
# Cutoffs are dropped once the visits reach this share of the whole DAG's estimated nodes, if the remaining
# visits, at this cost relative to a visit without cutoffs, exceed them. They resume if the estimate was low.
_MIN_VISIT_SHARE, _VISIT_COST, _MAX_UNDERESTIMATE = 0.05, 2.5, 8


class Stage(NamedTuple):
    size: int  # proved at its end
    work: int  # of the busiest rank, since the search started
    allocated_bytes: int  # likewise


def _pad_front(front: Longs, length: int) -> Longs:
    return front.take(np.arange(length), mode="clip")


class StagedSearch:
    """Every rank holds the same bounds on the root, so all take the same decisions."""

    def __init__(
        self, problem: Problem, strategy: SearchStrategy, objectives: dict[str, Objective],
        communicator: Communicator,
    ) -> None:  # fmt: skip
        self.names, self.stages, self.size_limit = list(objectives), list[Stage](), 0
        # Where the least loss at any size is not known, an auxiliary objective without a size finds it.
        options, searched, self._auxiliary = problem.options, list(objectives.values()), dict[int, int]()
        for index, objective in enumerate(objectives.values()):
            is_unknown = options.min_leaf > 1 or (objective.kind == MAX_LOSS and problem.min_errors > 0)
            is_unknown |= objective.leaf_loss == "brier"
            # A checkpoint has a record for each objective, so this must not depend on $DAGGER_OFF.
            if (
                is_unknown
                and not strategy.is_beam
                and options.max_depth is None
                and options.max_nodes is None
            ):
                self._auxiliary[index] = len(searched)
                kind = MAX_LOSS if objective.kind == MAX_LOSS else MAX_SIZE
                searched.append(Objective(kind, None, leaf_loss=objective.leaf_loss))
        self.sweep = LevelSweep(problem, strategy, searched, communicator)
        self.root = self.sweep.describe_root()
        self.is_solved, self.visit_count = False, 0  # over all ranks, as last counted
        may_drop_cutoffs = strategy.uses_cutoffs and not strategy.uses_intervals and options.max_nodes is None
        self.estimator, self._min_visit_count = DagSizeEstimator(self.sweep) if may_drop_cutoffs else None, 0
        self.max_sizes = np.empty(len(searched), np.int64)
        while not store_initial_bounds(self.sweep.dag.partition.store, self.root, self.max_sizes):
            self.sweep.dag.partition.enlarge_pool()

    def get_root_bounds(self, objective_index: int) -> tuple[Longs, Longs]:
        """The lower and the upper front, of equal length."""
        lower, upper = self.sweep.dag.partition.read_bounds(int(self.root["node"][0]), objective_index)
        length = max(len(lower), len(upper))
        return _pad_front(lower, length), _pad_front(upper, length)

    def tighten_root(self, objective_index: int, lower: Longs, upper: Longs) -> None:
        """Every rank passes the same valid bounds, such as the losses of trees that a beam pass found."""
        records, length = [np.zeros(2, np.int64)] * len(self.max_sizes), self.max_sizes[objective_index] + 1
        lower, upper = lower[:length], upper[:length]
        records[objective_index] = np.concatenate(([len(lower), len(upper)], lower, upper))
        nodes = self.root["node"].astype(np.int64)
        self.sweep.dag.partition.tighten(nodes, np.concatenate(records).astype(self.sweep.loss_type))

    def synchronize_root(self) -> None:
        """Collective. After bounds were imported, which only the root's owner received."""
        bounds = [self.get_root_bounds(index) for index in range(len(self.max_sizes))]
        for by_objective in self.sweep.dag.communicator.allgather_objects(bounds):
            for index, (lower, upper) in enumerate(by_objective):
                self.tighten_root(index, lower, upper)

    def _compute_cutoffs(self, objective_index: int, size_limit: int | None = None) -> Longs:
        """The root's cutoffs up to `size_limit`, or up to where its bounds are constant."""
        lower, upper = self.get_root_bounds(objective_index)
        if size_limit is not None:
            length = min(size_limit, self.max_sizes[objective_index]) + 1
            lower, upper = _pad_front(lower, length), _pad_front(upper, length)
        cutoffs, objective = upper - 1, self.sweep.objectives[objective_index]
        if objective.only_least_error and self.sweep.is_unconstrained and self.sweep.strategy.uses_cutoffs:
            cutoffs = np.minimum(cutoffs, self.sweep.problem.min_errors)
        return np.where(cutoffs >= lower, cutoffs, CLOSED)

    def get_proved_size(self, objective_index: int) -> int | None:
        """The size up to which the front is proved; None if all of it is."""
        open_sizes = np.flatnonzero(self._compute_cutoffs(objective_index) >= 0)
        return int(open_sizes[0]) - 1 if len(open_sizes) else None

    def get_last_size(self) -> int:
        """Of the largest tree on the best known fronts."""
        return max(int(self.get_root_bounds(index)[1].argmin()) for index in range(len(self.names)))

    def _solve(self, objective_indices: Collection[int], size_limit: int | None) -> Iterator[None]:
        """Sweep until the root is exact up to `size_limit`; with None, solve it without cutoffs."""
        sweep = self.sweep
        while True:
            cutoffs: list[Longs | None] = [np.zeros(0, np.int64)] * len(self.max_sizes)
            for index in objective_indices:
                if (by_size := self._compute_cutoffs(index, size_limit)).max() >= 0:
                    cutoffs[index] = None if size_limit is None else by_size
            if not (
                requests := build_root_request(self.root, sweep.word_count, cutoffs, sweep.loss_type)
            ).counts[0]:
                return
            yield from sweep.run(requests)

    def _count_visits(self) -> int:
        communicator = self.sweep.dag.communicator
        self.visit_count = communicator.allreduce_max(self.sweep.visit_count)[0] * communicator.size
        return self.visit_count

    def _is_complete_solve_cheaper(self) -> bool:
        """Collective. On a noisy table, cutoffs revisit most of the DAG; one pass without them costs less."""
        if not self.estimator or len(self.stages) < 2:
            return False
        self.estimator.refine()
        visit_count, node_count = self._count_visits(), self.estimator.node_count
        if visit_count < max(_MIN_VISIT_SHARE * node_count, self._min_visit_count):
            return False
        remaining = visit_count * (self.forecast_work(self.get_last_size()) / self.sweep.max_work - 1)
        return _VISIT_COST * remaining > node_count

    def _solve_stage(self, objective_indices: Collection[int]) -> Iterator[None]:
        for _ in chain([None], self._solve(objective_indices, self.size_limit)):
            if self._is_complete_solve_cheaper():
                break
            yield
        else:
            return
        assert self.estimator
        start = self._count_visits()
        self.sweep.dag.partition.clear_split_cache()
        for _ in self._solve(objective_indices, None):
            if (visit_count := self._count_visits()) - start > _MAX_UNDERESTIMATE * max(
                self.estimator.node_count, start
            ):
                self._min_visit_count = 2 * visit_count
                yield from self._solve(objective_indices, self.size_limit)
                return
            yield

    def forecast_work(self, size: int) -> float:
        """The cumulative work to prove `size`, as a power of the size fitted to the last two stages."""
        earlier, last = self.stages[-2:]
        exponent = math.log(last.work / max(earlier.work, 1)) / math.log(max(last.size / earlier.size, 1.01))
        return last.work * math.exp(min(exponent * math.log(max(size / last.size, 1)), _MAX_LOG_FACTOR))

    def estimate_growth(self) -> float | None:
        """The factor by which one more unit of size multiplies the work; None before it can be measured."""
        if len(self.stages) < 2 or self.stages[-1].work < _MIN_STAGE_WORK:
            return None
        earlier, last = self.stages[-2:]
        return float((last.work / max(earlier.work, 1)) ** (1 / max(last.size - earlier.size, 1)))

    def _select_size_limit(self, proved_size: int) -> int:
        step, growth = proved_size // 4 + 1, self.estimate_growth()
        if growth and growth > 1:
            step = min(step, int(math.log(_TARGET_GROWTH) / math.log(growth)))
        if any(objective.size == "depth" for objective in self.sweep.objectives):
            step = 1
        return max(proved_size + max(step, 1), 2)

    def run(self) -> Iterator[None]:
        """Collective. Continues from the bounds in the DAG, so it can be abandoned and called again."""
        indices, sweep = range(len(self.names)), self.sweep
        yield from self._solve(indices, 1 if sweep.strategy.uses_cutoffs else None)
        while proved := {
            index: size for index in indices if (size := self.get_proved_size(index)) is not None
        }:
            proved_size = min(proved.values())
            self.size_limit = self._select_size_limit(proved_size)
            if proved_size > self.get_last_size():  # larger trees may not improve any front
                for index in proved.keys() & self._auxiliary.keys():
                    yield from self._find_least_loss(index)
                if sweep.depth_limit < UNLIMITED:
                    self.size_limit = 2 * proved_size
            yield from self._solve_stage(proved)
            (allocated_bytes,) = sweep.dag.communicator.allreduce_max(sweep.dag.partition.allocated_bytes)
            self.stages.append(Stage(self.size_limit, sweep.max_work, allocated_bytes))
            self.is_solved = all(self.get_proved_size(index) is None for index in indices)
            yield
        self.is_solved = True

    def _find_least_loss(self, objective_index: int) -> Iterator[None]:
        auxiliary, (_, upper) = self._auxiliary[objective_index], self.get_root_bounds(objective_index)
        self.tighten_root(auxiliary, np.zeros(1, np.int64), upper[-1:])
        yield from self._solve([auxiliary], 0)
        self.tighten_root(objective_index, self.get_root_bounds(auxiliary)[0], upper)
