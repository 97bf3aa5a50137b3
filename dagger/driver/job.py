"""One launch of a run on all its ranks: from the table to a result, finished or not."""

import gc
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from dagger.checkpoint.manifest import CHECKPOINT_FOLDER, Manifest
from dagger.cluster.communicator import Communicator
from dagger.driver.baselines import AlgorithmUBaselines, GreedyBaseline, estimate_algorithm_u_bytes
from dagger.driver.beam_schedule import BeamSchedule
from dagger.driver.incumbent import Incumbent
from dagger.driver.limits import STOP_MESSAGES, UNFINISHED, compute_limits
from dagger.driver.monitor import RunMonitor
from dagger.driver.progress import Progress
from dagger.driver.publisher import Publisher
from dagger.driver.scheduler import Outcome, Scheduler
from dagger.driver.trees import build_forests
from dagger.driver.warm_up import load_kernels
from dagger.engine.problem import Problem
from dagger.engine.search.stages import StagedSearch
from dagger.engine.search.strategy import get_disabled_optimizations, select_strategy
from dagger.engine.subtables.subsets import MAX_ENUMERATED_VALUES
from dagger.options import Budget, SearchOptions
from dagger.result.result import Result
from dagger.table.table import Table


@contextmanager
def _freeze_old_objects() -> Iterator[None]:
    """A garbage collection of Numba's objects would take one rank 50 ms, and all would wait."""
    with ExitStack() as stack:
        if not gc.get_freeze_count():  # what the caller froze must stay frozen
            gc.freeze()
            stack.callback(gc.unfreeze)
        yield


class Job:
    """Every method is collective. Only rank 0 has `table` and `incumbent`."""

    def __init__(
        self, communicator: Communicator, progress: Progress, table: Table | None,
        incumbent: Incumbent | None, options: SearchOptions,
    ) -> None:  # fmt: skip
        self._communicator, self._progress, self._table = communicator, progress, table
        self._incumbent = incumbent
        self._earlier_stats = communicator.broadcast(incumbent.result.stats if incumbent else {})
        self._schedule = BeamSchedule.from_record(self._earlier_stats.get("widening", {}))
        self._algorithm_u: AlgorithmUBaselines | None = None
        started = time.monotonic()
        problem = Problem(table, options, communicator)
        strategy = select_strategy(problem, communicator.call_on_root(get_disabled_optimizations))
        self._seconds = {"solve": time.monotonic() - started, "baselines": 0.0}
        progress.update(phase="loading kernels")
        communicator.call_on_all(lambda: load_kernels(problem, strategy, communicator))
        started = time.monotonic()
        self._search = StagedSearch(problem, strategy, problem.objectives, communicator)
        self._seconds["solve"] += time.monotonic() - started
        progress.log_info(f"Search strategy: {strategy.describe()}")

    def run(
        self, budget: Budget, started: float | None, with_algorithm_u: bool,
        checkpoint: tuple[Path, Manifest] | None,
    ) -> Result:  # fmt: skip
        """Without `started`, the time limit counts from now."""
        communicator, table, incumbent = self._communicator, self._table, self._incumbent
        search = self._search
        with_algorithm_u = (
            with_algorithm_u and incumbent is not None and "greedy-mvd" not in incumbent.result.baselines
        )
        scratch_bytes = search.sweep.problem.scratch_bytes + (
            estimate_algorithm_u_bytes(table) if table and with_algorithm_u else 0
        )
        limits = compute_limits(
            budget, time.monotonic() if started is None else started, communicator, scratch_bytes
        )
        root_monitor = RunMonitor(Communicator(), limits.lend_memory_to_one_rank(communicator))
        stop_reason, self._greedy_work, greedy_seconds = communicator.call_on_root(
            lambda: self._grow_baselines(root_monitor, with_algorithm_u)
        )
        limits.share_memory(communicator)
        monitor = RunMonitor(communicator, limits, budget.checkpoint_every)
        monitor.finish_seconds, self._checkpointer = root_monitor.finish_seconds, None
        if checkpoint:
            from dagger.driver.checkpointer import Checkpointer

            self._checkpointer = Checkpointer(
                communicator, checkpoint[0] / CHECKPOINT_FOLDER, checkpoint[1], self._progress
            )
        work_limit = budget.work_limit and max(budget.work_limit - self._greedy_work / 1e9, 1e-9)
        self._schedule.seconds = self._schedule.seconds or (
            self._greedy_work / 1e9 if work_limit else greedy_seconds
        )
        self._publisher = Publisher(
            search, incumbent, table.schema if table else None, monitor, self._progress, self._collect_stats
        )
        self._scheduler = Scheduler(
            search, monitor, self._publisher, self._progress, self._checkpointer, self._schedule, work_limit
        )
        self._start_time = time.monotonic()
        self._start_cpu_seconds = time.thread_time() - communicator.wait_cpu_seconds
        with _freeze_old_objects():
            outcome = (
                Outcome(stop_reason, {}) if stop_reason else self._scheduler.run(self._is_algorithm_u_pending)
            )
        self._publisher.update_proof()
        stats = self._collect_stats()
        is_incomplete = communicator.allreduce_max(*search.sweep.expander.is_incomplete.tolist())
        del self._publisher, self._scheduler  # they refer to the job, and would keep the DAG alive
        return communicator.call_on_root(lambda: self._conclude(outcome, stats, is_incomplete, root_monitor))

    def _is_algorithm_u_pending(self) -> bool:
        return self._algorithm_u is not None and not self._algorithm_u.get_finished()

    def _grow_baselines(self, monitor: RunMonitor, with_algorithm_u: bool) -> tuple[str | None, int, float]:
        """Returns the stop reason, the work and the seconds of the greedy tree."""
        assert self._table and self._incumbent
        started, sweep = time.monotonic(), self._search.sweep
        greedy = GreedyBaseline(sweep.problem, sweep.strategy, self._table, self._incumbent, self._progress)
        stop_reason = greedy.grow(monitor)
        if with_algorithm_u and not stop_reason:
            self._algorithm_u = AlgorithmUBaselines(self._table)
        self._seconds["baselines"] = time.monotonic() - started
        return stop_reason, greedy.work, self._seconds["baselines"]

    def _collect_stats(self) -> dict[str, Any]:
        communicator, sweep, checkpointer = self._communicator, self._search.sweep, self._checkpointer
        if self._incumbent and self._algorithm_u:
            self._incumbent.update(
                baselines=self._incumbent.result.baselines | self._algorithm_u.get_finished()
            )
        seconds = self._seconds | {
            "narrow": self._scheduler.beam_seconds,
            "checkpoints": 0.0,
            "reloading": 0.0,
        }
        if checkpointer:
            seconds |= {"checkpoints": checkpointer.write_seconds, "reloading": checkpointer.load_seconds}
        excluded_seconds = seconds["checkpoints"] + seconds["reloading"] + self._publisher.save_seconds
        seconds["solve"] += time.monotonic() - self._start_time - excluded_seconds
        cpu_seconds = time.thread_time() - communicator.wait_cpu_seconds - self._start_cpu_seconds
        depth_two_count = sweep.depth_two.solved_count if sweep.depth_two else 0
        counts = (
            sweep.dag.count_owned_nodes(),
            sweep.expander.child_count,
            sweep.expander.expansion_count + depth_two_count,
        )
        by_rank = communicator.allgather_floats(
            [*counts, cpu_seconds, sweep.peak_bytes, communicator.bytes_sent]
        )
        earlier = self._earlier_stats.get("seconds", {})
        return {
            "ranks": communicator.size,
            **dict(
                zip(
                    ("subtables", "edges", "expansions"),
                    by_rank[:, :3].sum(axis=0).astype(int).tolist(),
                    strict=True,
                )
            ),
            "rounds": sweep.round_count,
            "work": (self._greedy_work + self._scheduler.work) / 1e9,
            "seconds": {name: round(value + earlier.get(name, 0), 6) for name, value in seconds.items()},
            "stopped": UNFINISHED,
            "strategy": sweep.strategy.to_record(),
            "widening": self._schedule.to_record(),
            "by_rank": {
                "kernel_seconds": np.round(by_rank[:, 3], 4).tolist(),
                "dag_bytes": by_rank[:, 4].astype(int).tolist(),
                "bytes_sent": by_rank[:, 5].astype(int).tolist(),
            },
        }

    def _conclude(
        self, outcome: Outcome, stats: dict[str, Any], is_incomplete: list[int], monitor: RunMonitor
    ) -> Result:
        """On rank 0."""
        assert self._table and self._incumbent
        incumbent, schema, problem = self._incumbent, self._table.schema, self._search.sweep.problem
        stop_reason = outcome.stop_reason
        incumbent.update(fronts=incumbent.result.fronts | build_forests(outcome.trees, schema))
        if self._algorithm_u:
            self._progress.update(phase="algorithm U")
            stop_reason = stop_reason or self._algorithm_u.wait(monitor)
            incumbent.update(baselines=incumbent.result.baselines | self._algorithm_u.get_finished())
        result, limits = incumbent.result, [STOP_MESSAGES[stop_reason]] if stop_reason else []
        for attribute in (
            problem.attributes[np.flatnonzero(is_incomplete[:-1])].tolist() if not stop_reason else ()
        ):
            name = schema.attributes[attribute].name
            limits.append(f"{name} has over {MAX_ENUMERATED_VALUES} values: not every subset was tried.")
        if is_incomplete[-1] and not stop_reason:
            limits.append(f"--max-branches {result.options.max_branches} left some splits out.")
        proved_nodes = {
            name: result.proved_nodes.get(name, 1)
            for name, objective in problem.objectives.items()
            if objective.size == "nodes"
        }
        if not limits:
            proved_nodes = {
                name: max(count, int(result.fronts[name].measures.nodes[-1]), result.options.max_nodes or 1)
                for name, count in proved_nodes.items()
            }
        optimum = result.optimum and result.optimum | {
            "count": None if limits else outcome.trees["optimal"].optimal_count
        }
        incumbent.update(
            exact=not limits,
            limits=limits,
            proved_nodes=proved_nodes,
            stats=stats | {"stopped": stop_reason},
            optimum=optimum,
        )
        incumbent.save()
        return incumbent.result
