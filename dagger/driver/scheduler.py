"""The loop of a launch: it advances the exact search and the beam passes, polls the limits and checkpoints.

Beam passes get a small share of the time while the exact search is forecast to finish, and half of it
otherwise. Their trees tighten the exact search's cutoffs.
"""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from dagger.driver.beam_schedule import BeamSchedule
from dagger.driver.forecast import forecast_search
from dagger.driver.monitor import RoundStatus, RunMonitor
from dagger.driver.progress import Progress
from dagger.driver.publisher import Publisher
from dagger.driver.trees import MAX_TIE_BROKEN_POINTS, solve_with_trees
from dagger.engine.reconstruction.trees import FrontTrees
from dagger.engine.search.stages import StagedSearch
from dagger.engine.search.sweep import LevelSweep

if TYPE_CHECKING:
    from dagger.driver.checkpointer import Checkpointer

# Seconds of beam passes for each second of the exact search.
_MIN_BEAM_RATIO, _MAX_BEAM_RATIO = 0.05, 1.0
# The ratio grows in proportion once the forecast exceeds both this and this multiple of the time so far.
_FAR_OFF_SECONDS, _FAR_OFF_FACTOR = 600.0, 100.0
_MIN_JUDGED_SECONDS = 1.0
_MIN_PUBLISHED_SECONDS = 0.2  # a shorter search is not interrupted for the trees of its stages
EXACT, BEAM = "exact", "beam"


class Outcome(NamedTuple):
    stop_reason: str | None
    trees: dict[str, FrontTrees]  # of a finished search, on rank 0


@dataclass
class _Task:
    search: StagedSearch
    steps: Generator[None, None, dict[str, FrontTrees]]
    seconds: float = 0.0


class Scheduler:
    """Every method is collective. With a `work_limit`, all decisions are taken by work instead of by time."""

    def __init__(
        self, search: StagedSearch, monitor: RunMonitor, publisher: Publisher, progress: Progress,
        checkpointer: Checkpointer | None, schedule: BeamSchedule, work_limit: float | None,
    ) -> None:  # fmt: skip
        self._monitor, self._publisher, self._progress = monitor, publisher, progress
        self._checkpointer = checkpointer
        self._schedule, self._work_limit, self._communicator = schedule, work_limit, monitor.communicator
        self._exact = search
        self._tasks: dict[str, _Task] = {}
        self.seconds = {EXACT: 0.0, BEAM: 0.0}  # by the scheduler's clock
        self.beam_seconds, self.work, self._seconds_left = 0.0, 0, math.inf
        self._runs_beam, self._beam_ratio = search.sweep.strategy.uses_beam_search, _MIN_BEAM_RATIO

    def run(self, is_work_pending: Callable[[], bool]) -> Outcome:
        """A finished search is checkpointed if `is_work_pending`, since a limit may still stop the launch."""
        try:
            outcome = self._run_tasks()
            if outcome.stop_reason or self._communicator.allreduce_max(is_work_pending())[0]:
                self._save()
            return outcome
        finally:
            self._tasks.clear()  # their generators refer to the scheduler

    def _run_tasks(self) -> Outcome:
        stop_reason = self._load(EXACT, self._exact)
        if stop_reason is None:
            self._publisher.seed_root()
            self._tasks[EXACT] = _Task(self._exact, self._solve_exactly())
        elif stop_reason == "memory":
            stop_reason = self._abandon_exact_search()
        while stop_reason is None:
            name = BEAM if self._is_beam_due() else EXACT
            if name not in self._tasks and (stop_reason := self._start_beam_pass()):
                if stop_reason == "memory" and EXACT in self._tasks:  # the saved pass does not fit beside it
                    self._drop_beam_pass()
                    self._runs_beam, stop_reason = False, None
                continue
            trees, status = self._advance(name)
            if trees is not None and name == EXACT:
                return Outcome(None, trees)
            if trees is not None:
                self._finish_beam_pass(trees)
            stop_reason = status.stop_reason or (
                "work" if self._work_limit and self._seconds_left <= 0 else None
            )
            if stop_reason is None and status.is_memory_short:
                stop_reason = self._release_memory()
            elif stop_reason is None and status.is_checkpoint_due:
                self._save()
            if not self._tasks and not self._runs_beam:
                stop_reason = stop_reason or "memory"
        return Outcome(stop_reason, {})

    def _get_sweeps(self) -> dict[str, LevelSweep]:
        return {name: task.search.sweep for name, task in self._tasks.items()}

    def _advance(self, name: str) -> tuple[dict[str, FrontTrees] | None, RoundStatus]:
        """Take one step of a task, and poll. Returns its trees if that was its last step."""
        task, trees, sweeps = self._tasks[name], None, self._get_sweeps()
        sweep, previous_work = task.search.sweep, task.search.sweep.work
        try:
            next(task.steps)
        except StopIteration as end:
            trees = end.value
        write_seconds = self._checkpointer.estimate_write_seconds(sweeps) if self._checkpointer else 0.0
        values = sweep.work - previous_work, self._exact.sweep.expander.expansion_count
        status = self._monitor.poll(
            max(each.estimate_required_bytes() for each in sweeps.values()), write_seconds, values
        )
        self.work, self._seconds_left = self.work + int(status.totals[0]), status.seconds_left
        seconds = status.seconds
        self.beam_seconds += seconds * (name == BEAM)
        if self._work_limit:
            seconds, self._seconds_left = status.totals[0] / 1e9, self._work_limit - self.work / 1e9
        elif self._monitor.limits.deadline_reason != "time":  # the search continues in the next SLURM job
            self._seconds_left = math.inf
        task.seconds, self.seconds[name] = task.seconds + seconds, self.seconds[name] + seconds
        self._progress.update(memory=status.resident_bytes.astype(int).tolist())
        if name == EXACT:
            self._judge_exact_search(int(status.totals[1]))
        return trees, status

    def _judge_exact_search(self, expansion_count: int) -> None:
        seconds, search = self.seconds[EXACT], self._exact
        forecast = forecast_search(search, seconds)
        self._progress.update(subtables=expansion_count, rate=round(expansion_count / max(seconds, 1e-3)))
        self._publisher.report_progress(forecast)
        if seconds < _MIN_JUDGED_SECONDS or search.is_solved:
            return
        remaining = (
            forecast.total_seconds if forecast else seconds**3
        )  # no stages: the longer, the less likely
        excess = remaining / max(
            min(max(_FAR_OFF_SECONDS, _FAR_OFF_FACTOR * seconds), 4 * self._seconds_left), 1e-3
        )
        self._beam_ratio = min(_MIN_BEAM_RATIO * max(excess, 1), _MAX_BEAM_RATIO)
        if self._runs_beam and (self._beam_ratio == _MAX_BEAM_RATIO or (not forecast and seconds > 5)):
            self._progress.log_once(
                "An exact answer looks far off; --max-depth or --max-nodes makes it easier. The best trees "
                "so far are saved and keep improving, and `show` and `predict` can use them now. "
                "Stop with Ctrl-C or --time-limit; `resume` continues."
            )

    def _is_beam_due(self) -> bool:
        if not self._runs_beam or EXACT not in self._tasks or self._exact.is_solved:
            return EXACT not in self._tasks
        expected = (
            0 if BEAM in self._tasks or self._beam_ratio == _MAX_BEAM_RATIO else self._schedule.next_seconds
        )
        return self.seconds[BEAM] + expected < self._beam_ratio * self.seconds[EXACT]

    def _solve_exactly(self) -> Generator[None, None, dict[str, FrontTrees]]:
        search, stage_count = self._exact, len(self._exact.stages)
        self._progress.update(phase="searching")
        for _ in search.run():
            yield
            if (
                len(search.stages) > stage_count
                and self.seconds[EXACT] > _MIN_PUBLISHED_SECONDS
                and not search.is_solved
            ):
                yield from self._publisher.publish_proved_trees()
            stage_count = len(search.stages)
        self._progress.update(phase="trees")
        is_restricted = self._communicator.allreduce_max(search.sweep.expander.is_incomplete[-1])[0]
        return (yield from solve_with_trees(search, MAX_TIE_BROKEN_POINTS if is_restricted else math.inf))

    def _start_beam_pass(self) -> str | None:
        ratio = 1.0 if EXACT not in self._tasks else _MAX_BEAM_RATIO / (1 + _MAX_BEAM_RATIO)
        budget, sweep = self._schedule.select_budget(ratio * self._seconds_left), self._exact.sweep
        if self._checkpointer and (saved := self._checkpointer.manifest.searches.get(BEAM)):
            if saved.beam_budget > self._schedule.budget:
                budget = saved.beam_budget
            else:
                self._checkpointer.discard(BEAM)
        strategy = sweep.strategy.restrict(beam_budget=budget)
        search = StagedSearch(sweep.problem, strategy, sweep.problem.objectives, self._communicator)
        if stop_reason := self._load(BEAM, search):
            return stop_reason
        self._tasks[BEAM] = _Task(search, solve_with_trees(search, 0))
        return None

    def _finish_beam_pass(self, trees: dict[str, FrontTrees]) -> None:
        task = self._tasks[BEAM]
        self._schedule.record_pass(task.search.sweep.strategy.beam_budget, task.seconds)
        self._drop_beam_pass()
        self._runs_beam = bool(
            self._communicator.allreduce_max(task.search.sweep.expander.is_incomplete[-1])[0]
        )
        self._publisher.publish_trees(trees)
        self._monitor.restart_timer()

    def _drop_beam_pass(self) -> None:
        self._tasks.pop(BEAM, None)
        if self._checkpointer:
            self._checkpointer.discard(BEAM)

    def _load(self, name: str, search: StagedSearch) -> str | None:
        if not self._checkpointer or name not in self._checkpointer.manifest.searches:
            return None
        self._progress.update(phase="loading" if name == EXACT else "searching")
        stop_reason = self._checkpointer.load(name, search.sweep, self._monitor)
        search.synchronize_root()
        return stop_reason

    def _save(self) -> None:
        if self._checkpointer and self._tasks:
            self._publisher.save()
            self._checkpointer.save(self._get_sweeps())
        self._monitor.restart_timer(has_checkpointed=True)

    def _release_memory(self) -> str | None:
        """Free, in this order: cached splits, a beam pass that is the larger search, the exact search."""
        if EXACT not in self._tasks:
            return "memory"
        sizes = {name: sweep.dag.partition.allocated_bytes for name, sweep in self._get_sweeps().items()}
        cache_bytes, exact_bytes, beam_bytes = self._communicator.allreduce_max(
            self._exact.sweep.dag.partition.split_cache_bytes, sizes[EXACT], sizes.get(BEAM, 0)
        )
        if 8 * cache_bytes > max(exact_bytes, beam_bytes, 2**23):
            self._tasks[EXACT].steps = self._solve_exactly()
            self._exact.sweep.shrink_split_cache()
        elif beam_bytes > exact_bytes:
            self._drop_beam_pass()
            self._runs_beam = False
        else:
            self._save()
            return self._abandon_exact_search()
        return None

    def _abandon_exact_search(self) -> str | None:
        self._tasks.pop(EXACT, None)
        self._publisher.freeze_proof()
        self._exact.sweep.release_nodes()
        self._progress.log_info("The exact search does not fit in this memory; it stays in the checkpoint")
        if self._runs_beam:
            self._progress.log_info(
                "Continuing with ever wider beam passes; stop them with Ctrl-C or --time-limit"
            )
        return None if self._runs_beam else "memory"
