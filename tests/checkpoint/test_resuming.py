"""A run resumed after any round, on any number of ranks, ends as if it had never stopped."""

import itertools
import random
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import pytest

from dagger.checkpoint.manifest import read_manifest
from dagger.cluster.communicator import Communicator
from dagger.driver.solve import resume_run, solve_table
from dagger.options import Budget, SearchOptions
from tests import naive
from tests.checkpoint.snapshots import get_trees, list_shards, solve_with_snapshots
from tests.searching import nearly_ruled_table, noisy_table
from tests.tools import ROOT, environment, finish, mpirun

OPTIONS = (
    {},
    {"splits": "each-value"},
    {"splits": "all-binary", "max_depth": 3},
    {"splits": "all-binary", "max_depth": 4},
    {"splits": "all-binary", "max_nodes": 15},
    {"max_nodes": 7, "min_leaf": 2},
    {"max_branches": 2},
    {"by": ("depth", "nodes")},
    {"fronts": ("depth-errors", "depth-nodes")},
    {"fronts": ("gm",), "max_depth": 6},
)


def make_case(seed):
    options = SearchOptions(cv=False, **OPTIONS[seed % len(OPTIONS)])
    if options.fronts == ("gm",):
        return (
            nearly_ruled_table(seed, 66, (2,) * 14, flips=12),
            options,
            {*random.Random(seed).sample(range(90), 12)},
        )
    values = {"values": 9, "ordered": True} if options.max_depth else {}  # so that the root is bisected
    rounds = {*random.Random(seed).sample(range(14), 6), *random.Random(seed).sample(range(14, 60), 3)}
    return naive.random_table(seed, rows=14, attributes=3, **values), options, rounds


@pytest.mark.parametrize("seed", range(2 * len(OPTIONS)))
def test_resuming_gives_the_oracles_trees(seed, tmp_path):
    table, options, rounds = make_case(seed)
    uninterrupted, snapshots = solve_with_snapshots(table, options, tmp_path, rounds)
    if options.fronts == ("gm", "lm") and not options.max_branches:
        assert get_trees(uninterrupted) == naive.fronts(table, options)
    assert snapshots
    for snapshot in snapshots:
        resumed = resume_run(snapshot)
        assert (get_trees(resumed), resumed.limits) == (get_trees(uninterrupted), uninterrupted.limits), (
            snapshot.name
        )
        assert not (snapshot / "checkpoint").exists()


@pytest.mark.parametrize("seed", [0, 1, len(OPTIONS) - 1])
def test_later_snapshots_leave_less_work(seed, tmp_path):
    table, options = naive.random_table(1, rows=40, attributes=5), SearchOptions(cv=False, **OPTIONS[seed])
    table = make_case(seed)[0] if options.max_depth else table
    uninterrupted, snapshots = solve_with_snapshots(
        table, options, tmp_path, {int(1.5**n) for n in range(30)}
    )
    counts = [resume_run(snapshot).stats["expansions"] for snapshot in snapshots]
    assert len(set(counts)) > 3 and counts[-1] < counts[0] / 2
    assert max(counts) <= 1.1 * uninterrupted.stats["expansions"]


def test_shards_are_compacted_and_unlisted_files_removed(tmp_path):
    table, options = naive.random_table(1, rows=30, attributes=4), SearchOptions(cv=False)
    uninterrupted, snapshots = solve_with_snapshots(table, options, tmp_path, range(0, 90, 3))
    counts = [len(list_shards(snapshot)) for snapshot in snapshots]
    assert max(counts) == 4 and sum(pair == (4, 1) for pair in itertools.pairwise(counts)) > 2
    for snapshot in snapshots:
        listed = {entry[0] for entry in read_manifest(snapshot / "checkpoint").list_files()}
        assert {path.name for path in snapshot.glob("checkpoint/*.h5")} == listed
    # A compacted shard holds the bounds that were loaded too, not only those that changed since.
    shutil.copytree(snapshots[counts.index(4, 15)], tmp_path / "second" / "run")
    _, (compacted,) = solve_with_snapshots(table, options, tmp_path / "second", [0])
    assert len(list_shards(compacted)) == 1
    assert read_keys(compacted) >= read_keys(snapshots[counts.index(4, 15)])
    assert get_trees(resume_run(compacted)) == get_trees(uninterrupted)


def read_keys(directory):
    keys = set()
    for path in list_shards(directory):
        with h5py.File(path, locking=False) as file:
            keys.update(map(tuple, file["keys"][()].tolist()))
    return keys


@pytest.mark.parametrize("seed", [0, 1, 3, 4, 6, 7, 8])
def test_repeated_short_launches_finish(seed, tmp_path):
    """Each launch has a fifth of the work of an uninterrupted one."""
    table, options = noisy_table(seed, 200, (3, 4, 3, 3, 3, 4), 3), SearchOptions(cv=False, **OPTIONS[seed])
    expected = solve_table(table, options)
    budget = Budget(work_limit=expected.stats["work"] / 5)
    results = [solve_table(table, options, budget, tmp_path)]
    while results[-1].stats["stopped"]:
        assert len(results) < 30, "the launches make no progress"
        results.append(resume_run(tmp_path, budget))
    assert len(results) > 1 and get_trees(results[-1]) == get_trees(expected)


def test_resuming_on_other_ranks(tmp_path):
    command = [*mpirun(3), sys.executable, "-m", "mpi4py", "-m", "tests.checkpoint.test_resuming", tmp_path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    done = finish(subprocess.Popen(command, cwd=ROOT, env=environment(), text=True, **pipes))
    assert done.stdout.split() == ["same"] * len(OPTIONS)


def resume_on_other_ranks(directory, seeds):
    """Under mpirun. Each run goes through three launches, on one, two and three ranks in some order."""
    from mpi4py import MPI

    all_ranks = Communicator(MPI.COMM_WORLD)
    communicators = [Communicator(MPI.COMM_WORLD.Split(all_ranks.rank < size)) for size in (1, 2, 3)]

    def call_on(size, function, *arguments):
        return all_ranks.broadcast(
            function(*arguments, communicator=communicators[size - 1]) if all_ranks.rank < size else None
        )

    for seed in seeds:
        table, options, rounds = make_case(seed)
        generator, first, second = (
            random.Random(seed),
            directory / f"{seed}-first",
            directory / f"{seed}-second",
        )
        sizes, expected = generator.sample((1, 2, 3), 3), get_trees(solve_table(table, options))
        _, snapshots = call_on(sizes[0], solve_with_snapshots, table, options, first, rounds)
        all_ranks.call_on_root(lambda: shutil.copytree(snapshots[len(snapshots) // 3], second / "run"))  # noqa: B023
        result, later = call_on(sizes[1], solve_with_snapshots, table, options, second, rounds)
        results = [
            result,
            *(call_on(sizes[2], resume_run, snapshot) for snapshot in generator.sample(snapshots + later, 3)),
        ]
        if all_ranks.rank == 0:
            print(
                "same" if all(get_trees(each) == expected for each in results) else f"{seed}-differs",
                flush=True,
            )


if __name__ == "__main__":
    resume_on_other_ranks(Path(sys.argv[1]), range(len(OPTIONS)))


@pytest.mark.parametrize(("before", "after"), [("", "bounds"), ("bounds", "")])
def test_resuming_with_other_optimizations_gives_the_same_trees(before, after, tmp_path, monkeypatch):
    """With `min_leaf`, a search has auxiliary objectives, whose records are in its checkpoints."""
    table, options = noisy_table(0, 60, (4, 3, 3, 2), 3), SearchOptions(min_leaf=2, cv=False)
    monkeypatch.setenv("DAGGER_OFF", before)
    uninterrupted, snapshots = solve_with_snapshots(table, options, tmp_path, {8, 11, 14})
    monkeypatch.setenv("DAGGER_OFF", after)
    assert any(map(list_shards, snapshots))
    for snapshot in snapshots:
        assert get_trees(resume_run(snapshot)) == get_trees(uninterrupted)
