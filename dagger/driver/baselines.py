"""Rank 0's greedy trees: the first fronts of a run, and the baselines beside its optimum."""

from concurrent.futures import Future, wait
from threading import Thread

from dagger.cluster.communicator import Communicator
from dagger.cluster.signals import is_stop_requested
from dagger.driver.incumbent import Incumbent
from dagger.driver.monitor import RunMonitor
from dagger.driver.progress import Progress
from dagger.driver.trees import MAX_TIE_BROKEN_POINTS, build_forests, solve_with_trees
from dagger.engine.problem import Problem
from dagger.engine.search.stages import StagedSearch
from dagger.engine.search.strategy import SearchStrategy
from dagger.greedy.baselines import merged_baselines
from dagger.objectives import OBJECTIVES
from dagger.table.table import Table
from dagger.tree.forest import Forest

_MAX_SINGLE_STEP_CELLS = 1_000_000  # a larger table's tree is grown in steps, so that it has a front early
_FIRST_STEP_FACTOR, _STEP_FACTOR = 8, 24
_POLL_SECONDS = 0.05


def _list_error_limits(problem: Problem) -> list[int]:
    """For each step, the errors at which a subtable stays a leaf."""
    limits: list[int] = []
    errors, depth = problem.errors // _FIRST_STEP_FACTOR, problem.options.max_depth
    errors_at_depth_limit = 0 if depth is None else problem.errors >> depth  # roughly, for each leaf there
    while problem.rows.codes.size > _MAX_SINGLE_STEP_CELLS and errors > _STEP_FACTOR // 4:
        limits, errors = [*limits, errors], errors // _STEP_FACTOR
        if errors <= errors_at_depth_limit:
            break  # the next step would be the whole tree
    return [*limits, 0]


class GreedyBaseline:
    def __init__(
        self, problem: Problem, strategy: SearchStrategy, table: Table, incumbent: Incumbent,
        progress: Progress,
    ) -> None:  # fmt: skip
        self._problem, self._strategy, self._table, self._incumbent = problem, strategy, table, incumbent
        self._progress = progress
        self.work = 0

    def grow(self, monitor: RunMonitor) -> str | None:
        """Returns the reason if `monitor` stops it. There is a front afterwards in either case."""
        self._progress.update(phase="greedy")
        limits = [] if "greedy" in self._incumbent.result.baselines else _list_error_limits(self._problem)
        for max_leaf_errors in limits:
            if stop_reason := self._grow_step(monitor, max_leaf_errors=max_leaf_errors):
                if not self._incumbent.result.fronts:  # one split, or for a large table one leaf
                    max_nodes = 1 if len(limits) > 1 else None
                    self._grow_step(
                        None, max_leaf_errors=max(self._problem.errors - 1, 1), max_nodes=max_nodes
                    )
                return stop_reason
            monitor.finish_seconds = 2 * self._incumbent.save_seconds
        return None

    def _grow_step(
        self, monitor: RunMonitor | None, max_leaf_errors: int, max_nodes: int | None = None
    ) -> str | None:
        problem, incumbent = self._problem, self._incumbent
        strategy = self._strategy.restrict(
            branch_count=1, max_leaf_errors=max_leaf_errors, max_nodes=max_nodes
        )
        search = StagedSearch(
            problem, strategy, {"gm": OBJECTIVES["gm"]} | problem.objectives, Communicator()
        )
        task = solve_with_trees(search, MAX_TIE_BROKEN_POINTS)
        while True:
            if monitor:
                status = monitor.poll(search.sweep.estimate_required_bytes())
                if stop_reason := status.stop_reason or ("memory" if status.is_memory_short else None):
                    return stop_reason
            try:
                next(task)
            except StopIteration as end:
                forests = build_forests(end.value, self._table.schema)
                break
        self.work += search.sweep.work
        incumbent.add_trees(forests, problem.objectives)
        if max_leaf_errors == 0 or len(forests["gm"]) > len(incumbent.result.fronts.get("greedy", ())):
            incumbent.update(fronts=incumbent.result.fronts | {"greedy": forests["gm"]})
        if max_leaf_errors == 0:
            greedy = forests["gm"].select([len(forests["gm"]) - 1])
            incumbent.update(baselines={"greedy": greedy} | incumbent.result.baselines)
        incumbent.save()
        self._progress.update(best=incumbent.describe())
        return None


def estimate_algorithm_u_bytes(table: Table) -> int:
    """About the most that its three trees take to build. Nothing can stop them part-way."""
    source = table.unmerged or table
    return 2 * source.codes.nbytes + 100 * len(source.weights)


class AlgorithmUBaselines:
    """They are built in a thread, so that no rank waits for them before the search ends."""

    def __init__(self, table: Table) -> None:
        self._future: Future[dict[str, Forest]] = Future()
        # A daemon thread, since an executor's would be joined at exit whatever the time limit.
        Thread(target=self._build, args=(table,), daemon=True).start()

    def _build(self, table: Table) -> None:
        try:
            self._future.set_result(merged_baselines(table))
        except BaseException as error:
            self._future.set_exception(error)

    def get_finished(self) -> dict[str, Forest]:
        return self._future.result() if self._future.done() else {}

    def wait(self, monitor: RunMonitor) -> str | None:
        """Returns the reason if a signal or the deadline comes first."""
        while wait([self._future], _POLL_SECONDS).not_done:
            if is_stop_requested() or monitor.seconds_left < 0:
                return "signal" if is_stop_requested() else monitor.limits.deadline_reason
        return None
