"""A checkpoint that a release saved must keep resuming. The fixtures are never regenerated.

They are snapshots of runs: in formats 1 and 3, of TABLE; in format 2, of a search by bounds.
checkpoint-2-options has late snapshots of 0.1.3 with other options, without their results.
"""

import json
import shutil

import h5py
import pytest

from dagger.checkpoint import manifest
from dagger.driver.directory import load_saved_problem
from dagger.driver.solve import resume_run, solve_table
from dagger.errors import InputError
from dagger.options import Budget, SearchOptions
from dagger.result.store import load_result
from tests import naive
from tests.checkpoint.snapshots import get_trees, solve_with_snapshots
from tests.searching import nearly_ruled_table
from tests.tools import ROOT

FIXTURE = ROOT / "tests" / "fixtures" / "checkpoint-1"
TABLE, OPTIONS = naive.random_table(3, rows=14, attributes=4), SearchOptions()


@pytest.mark.parametrize(
    ("fixture", "shard_format", "has_fronts"),
    [("checkpoint-1/forward", 1, False), ("checkpoint-1/backward", 1, True), ("checkpoint-3", 3, True)],
)
def test_it_resumes(fixture, shard_format, has_fronts, tmp_path, caplog):
    directory = shutil.copytree(FIXTURE.parent / fixture, tmp_path / "run")
    assert manifest.read_manifest(directory / "checkpoint").searches["exact"].shard_format == shard_format
    result, fresh = resume_run(directory), solve_table(TABLE, OPTIONS)
    assert get_trees(result) == naive.fronts(TABLE, OPTIONS)
    assert result.identity == fresh.identity and "checkpoint" not in caplog.text
    # The saved subtables were recognised by their keys.
    assert (result.stats["expansions"] < fresh.stats["expansions"]) == has_fronts


def test_a_bounded_search_in_format_2_resumes(tmp_path):
    table, options = nearly_ruled_table(3, 16, (2,) * 6, flips=4), SearchOptions(fronts=("gm",), max_depth=5)
    directory = shutil.copytree(FIXTURE.with_name("checkpoint-2"), tmp_path / "run")
    assert manifest.read_manifest(directory / "checkpoint").searches["exact"].is_bounded
    assert get_trees(resume_run(directory)) == naive.fronts(table, options)


@pytest.mark.parametrize("name", ["max-nodes-2-ranks", "optimize-nodes", "max-branches", "bounded-trees"])
def test_migrated_fronts_give_the_same_trees_with_less_work(name, tmp_path):
    directory = shutil.copytree(FIXTURE.with_name("checkpoint-2-options") / name, tmp_path / "run")
    table, options = load_saved_problem(directory)
    fresh = solve_table(table, options, baselines=False)
    # The first checkpoint replaces the old shards, and must hold their fronts.
    solve_table(table, options, Budget(work_limit=1e-9), directory, baselines=False)
    assert manifest.read_manifest(directory / "checkpoint").searches["exact"].shard_format == 3
    assert not list(directory.glob("checkpoint/*-nodes.h5"))
    result = solve_table(table, options, out=directory, baselines=False)
    assert (get_trees(result), result.limits) == (get_trees(fresh), fresh.limits)
    assert result.stats["expansions"] < fresh.stats["expansions"] / 2


def test_resuming_a_finished_run_removes_a_checkpoint_that_a_kill_left_behind(tmp_path):
    directory = shutil.copytree(FIXTURE / "backward", tmp_path / "run")
    finished = resume_run(directory)
    shutil.copytree(FIXTURE / "backward" / "checkpoint", directory / "checkpoint")
    assert get_trees(resume_run(directory)) == get_trees(finished)
    assert not (directory / "checkpoint").exists()


def test_its_saved_trees_load():
    greedy = load_result(FIXTURE / "forward").baselines["greedy"]
    assert naive.shape(greedy) == naive.shape(solve_table(TABLE, OPTIONS).baselines["greedy"])
    naive.check_tree(TABLE, greedy)


def test_shards_are_plain_hdf5_arrays_of_integers(tmp_path):
    solve_with_snapshots(TABLE, OPTIONS, tmp_path, range(0, 100, 10))
    names = set()
    for path in tmp_path.glob("*/checkpoint/exact-*.h5"):
        with h5py.File(path, locking=False) as file:
            assert all(dataset[()].dtype.kind == "i" for dataset in file.values())
            names |= file.keys()
    assert names == {"keys", "lengths", "records"}


def test_a_later_format_is_refused(tmp_path, monkeypatch):
    directory = shutil.copytree(FIXTURE / "forward", tmp_path / "run")
    saved = manifest.read_manifest(directory / "checkpoint")
    with monkeypatch.context() as later:
        later.setattr(manifest, "FORMAT", 99)
        manifest.commit(directory / "checkpoint", saved)
    with pytest.raises(InputError, match="is in format 99; dagger .* reads up to format 3"):
        resume_run(directory)
    assert json.loads((directory / "checkpoint" / "manifest.json").read_text())["format"] == 99
