"""Ranks that resolve the output directory differently, as on hosts without a shared file system."""

import shutil
import sys

import pytest

from dagger.result.store import read_record
from tests.tools import ROOT, dagger, mpirun, read_files


@pytest.fixture
def hosts(tmp_path):
    """The working directories of ranks 0 and 1."""
    paths = tmp_path / "host-0", tmp_path / "host-1"
    for path in paths:
        path.mkdir()
    return paths


def run_on_hosts(hosts, *arguments, status):
    rank_0 = *mpirun(1), "-wdir", hosts[0], sys.executable, "-m", "dagger", *arguments
    return dagger(*arguments, before=[*rank_0, ":", "-n", 1, "-wdir", hosts[1]], status=status)


@pytest.mark.parametrize("view", ["missing", "stale copy", "host-local checkpoint"])
def test_resume_is_refused_and_changes_nothing(view, hosts, tmp_path):
    run = shutil.copytree(ROOT / "tests/fixtures/checkpoint-2", hosts[0] / "out")
    if view == "stale copy":
        shutil.copytree(run, hosts[1] / "out")
    elif view == "host-local checkpoint":
        (hosts[1] / "out").symlink_to(run)
        (run / "checkpoint").rename(hosts[0] / "scratch")
        (hosts[1] / "scratch").mkdir()
        (run / "checkpoint").symlink_to("/proc/self/cwd/scratch")
    before = read_files(tmp_path)
    stderr = run_on_hosts(hosts, "resume", "out", status=2).stderr
    assert stderr.count("Error: on rank 1 ") == 1 and "that all ranks share" in stderr
    assert read_files(tmp_path) == before


def test_run_is_refused_and_leaves_no_directory(hosts):
    assert "that all ranks share" in run_on_hosts(hosts, "run", status=2).stderr
    assert not [entry for host in hosts for entry in host.iterdir()]


def test_different_paths_to_one_directory_are_accepted(hosts):
    (hosts[1] / "out").symlink_to(shutil.copytree(ROOT / "tests/fixtures/checkpoint-2", hosts[0] / "out"))
    run_on_hosts(hosts, "resume", "out", status=0)
    record = read_record(hosts[0] / "out")
    assert record["exact"] and record["stats"]["ranks"] == 2
