"""Estimating how many nodes a search without cutoffs would make."""

import math
from collections.abc import Iterator
from dataclasses import replace

from dagger.cluster.communicator import Communicator
from dagger.engine.dag.requests import build_root_request
from dagger.engine.search.sweep import LevelSweep
from dagger.engine.subtables.descriptors import OPEN, UNLIMITED

_MIN_SAMPLE_ROWS, _MIN_SAMPLE_NODES, _MAX_DOUBLINGS = 8, 500, 3
_MAX_GROWTH = 20  # of the node count per doubling; small samples overstate it
_SAMPLING_SHARE, _MAX_SAMPLING_WORK = 0.2, 2 * 10**9  # of the search's own work, and in all
# Equal subtables and pure ones make the DAG smaller than the count of conjunctions: typically by this factor.
_CONJUNCTIONS_PER_NODE = 20


def _estimate_depth_limited(sweep: LevelSweep) -> float:
    """The paths to the last level, merged as far as the order of their tests does not matter."""
    problem, counts = sweep.problem, sweep.problem.rows.value_counts
    split_count, child_count, merged_share, depth = len(counts), 2.0, 1.0, sweep.depth_limit - 1
    if sweep.depth_two:
        split_count, depth = sweep.depth_two.split_count, depth - 1
    elif not problem.options.family.two_way:
        child_count = float(counts.mean())
    else:  # the best split of an attribute with more than two values depends on the earlier tests
        merged_share = float((counts == 2).mean())
    log_paths = depth * math.log(split_count * child_count)
    return math.exp(
        min(
            log_paths - merged_share * (math.lgamma(max(depth, 0) + 1) + math.log(_CONJUNCTIONS_PER_NODE)),
            100,
        )
    )


def _estimate_from_samples(sweep: LevelSweep) -> Iterator[tuple[int, float]]:
    """Yields the work so far and the estimate. Each sample has twice the rows of the previous one."""
    problem, previous_count, work, estimate = sweep.problem, 0, 0, math.inf
    strategy = replace(sweep.strategy, uses_cutoffs=False, depth_two_method=None)
    for doublings in range((problem.unique_count // _MIN_SAMPLE_ROWS).bit_length() - 1, 0, -1):
        sample = problem.sample_rows(problem.unique_count >> doublings)
        sample_sweep = LevelSweep(sample, strategy, sweep.objectives[:1], Communicator())
        if (root := sample_sweep.describe_root())["kind"] == OPEN:
            for _ in sample_sweep.run(
                build_root_request(root, sweep.word_count, [None], sample_sweep.loss_type)
            ):
                yield work + sample_sweep.work, estimate
        work, count = work + sample_sweep.work, sample_sweep.dag.partition.node_count
        if count >= _MIN_SAMPLE_NODES and doublings <= _MAX_DOUBLINGS:
            estimate = count * min(count / max(previous_count, 1), _MAX_GROWTH) ** doublings
        previous_count = count
        yield work, estimate


class DagSizeEstimator:
    """Deterministic, so every rank holds the same estimate without communication."""

    def __init__(self, sweep: LevelSweep) -> None:
        is_limited, self._sweep, self._work = sweep.depth_limit < UNLIMITED, sweep, 0
        self.node_count = _estimate_depth_limited(sweep) if is_limited else math.inf
        self._steps = iter(()) if is_limited else _estimate_from_samples(sweep)

    def refine(self) -> None:
        budget = min(_SAMPLING_SHARE * self._sweep.max_work, _MAX_SAMPLING_WORK)
        while self._work < budget and (step := next(self._steps, None)):
            self._work, self.node_count = step
        if self._work >= _MAX_SAMPLING_WORK:
            self._steps = iter(())  # frees the unfinished sample
