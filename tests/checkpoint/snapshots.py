"""A run's directory as a kill would leave it after a checkpoint, without signals or timing."""

import itertools
import shutil
from unittest import mock

from dagger.cluster.communicator import Communicator
from dagger.driver.scheduler import Scheduler
from dagger.driver.solve import solve_table
from dagger.engine.search import sweep
from dagger.options import Budget
from tests import naive

_LIVE_JOB_FILES = shutil.ignore_patterns("status.json", ".*")


def solve_with_snapshots(table, options, directory, rounds, communicator=None):
    """Collective. Solve in directory/run, with a checkpoint after each of `rounds`.

    Returns the result and the snapshots. With a work limit, scheduling does not depend on the clock.
    """
    communicator, snapshots, counter = communicator or Communicator(), [], itertools.count()
    save = Scheduler._save

    def save_snapshot(scheduler):
        if (round_index := next(counter)) in rounds:
            save(scheduler)
            snapshots.append(directory / f"round-{round_index}")
            communicator.call_on_root(
                lambda: shutil.copytree(directory / "run", snapshots[-1], ignore=_LIVE_JOB_FILES)
            )

    budget = Budget(checkpoint_every=1e-9, work_limit=1e6)
    with mock.patch.object(Scheduler, "_save", save_snapshot), mock.patch.object(sweep, "_YIELD_WORK", 0):
        return solve_table(table, options, budget, directory / "run", communicator), snapshots


def list_shards(directory):
    """Of the exact search, oldest first."""
    return sorted(directory.glob("checkpoint/exact-*"), key=lambda path: int(path.name.split("-")[1]))


def get_trees(result):
    """Every tree of the fronts, with `optimize`'s count."""
    fronts = {name: front for name, front in result.fronts.items() if name != "greedy"}
    shapes = {
        name: [naive.shape(front, index) for index in range(len(front))] for name, front in fronts.items()
    }
    return shapes | ({"count": result.optimum["count"]} if result.optimum else {})
