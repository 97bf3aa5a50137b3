"""Many searches in one launch, each on all the ranks, under one time limit."""

import math
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dagger.cluster.communicator import Communicator
from dagger.cluster.signals import is_stop_requested
from dagger.driver.limits import INTERRUPTIONS
from dagger.driver.solve import solve_table
from dagger.errors import RESUME_ME, DaggerError
from dagger.options import Budget, SearchOptions
from dagger.result.result import Result
from dagger.table.table import Table
from dagger.wording import printable

_LEAST_SECONDS = 0.2  # a search gets this much even when the time is up, so that each has a result
_MAX_RESERVED_FRACTION = 1 / 3  # of the time limit


class Interrupted(DaggerError):
    """A study stopped with its work saved, and should be started again."""

    status = RESUME_ME


def _interrupted(reason: str) -> Interrupted:
    cause = INTERRUPTIONS[reason]
    return Interrupted(f"{cause} stopped the study. Its work is saved: repeat the command to go on")


def say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", file=sys.stderr, flush=True)


def stop_if_asked() -> None:
    """For the steps between searches, which listen for signals themselves."""
    if is_stop_requested():
        raise _interrupted("signal")


@dataclass(frozen=True)
class Search:
    label: str
    table: int  # a position among the study's tables
    options: SearchOptions
    folder: Path
    with_cv: bool = False


def compute_search_deadline(budget: Budget, started: float, reserved_seconds: float) -> float:
    """The monotonic time that leaves `reserved_seconds` of the time limit for the steps after searching."""
    limit = budget.time_limit or math.inf
    return started + limit - min(reserved_seconds, _MAX_RESERVED_FRACTION * limit)


def run_searches(
    searches: Sequence[Search],
    tables: Sequence[Table],
    budget: Budget,
    communicator: Communicator,
    started: float | None,
    kept: float,
) -> list[Result]:
    """Collective; `tables` is rank 0's. The time limit counts from `started` (monotonic), or from now.

    Each search in turn gets an equal share of the time that is left. Those that it cut short then share
    what the quick ones did not use. `kept` seconds (rank 0's) are left for what follows the searches.
    """
    limit, begun = budget.time_limit, time.monotonic() if started is None else started

    def share(waiting: int) -> float | None:
        if limit is None:
            return None
        end = compute_search_deadline(budget, begun, kept)
        return communicator.broadcast((end - time.monotonic()) / waiting)

    def run(position: int, seconds: float | None) -> Result:
        search = searches[position]
        communicator.call_on_all(stop_if_asked)
        if communicator.rank == 0:
            say(f"[{position + 1}/{len(searches)}] {search.label}")
        table = tables[search.table] if communicator.rank == 0 else None
        own = replace(budget, time_limit=None if seconds is None else max(seconds, _LEAST_SECONDS))
        result = solve_table(
            table,
            search.options,
            own,
            search.folder,
            communicator,
            baselines=False,
            verbose=True,
            with_cv=search.with_cv,
        )
        if (reason := result.stop_reason) in INTERRUPTIONS:
            raise _interrupted(reason)
        return result

    results = [run(position, share(len(searches) - position)) for position in range(len(searches))]
    cut = [position for position, result in enumerate(results) if result.stop_reason == "time"]
    for done, position in enumerate(cut):
        seconds = share(len(cut) - done)
        if seconds is not None and seconds > _LEAST_SECONDS:
            results[position] = run(position, seconds)
    return results


def how_to_go_on(results: Sequence[Result]) -> list[str]:
    """Nothing, unless a limit of the launch cut a search short."""
    reasons = {result.stop_reason for result in results} - {None}
    more = "--memory-limit" if reasons == {"memory"} else "--time-limit"
    return [
        f"Repeat the command to go on, perhaps with a larger {more}; --max-depth makes it easier."
    ] * bool(reasons)
