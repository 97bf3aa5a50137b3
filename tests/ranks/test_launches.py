"""Real launches on several ranks."""

import subprocess
import sys
from pathlib import Path

import pytest

from dagger.result.store import load_result
from tests.searching import all_trees
from tests.tools import ROOT, dagger, environment, finish, mpirun


@pytest.mark.parametrize("ranks", [2, 3])
def test_the_tests_that_run_on_every_rank(ranks):
    tests = [
        "pytest",
        "--with-mpi",
        "-x",
        "-q",
        "-p",
        "no:cacheprovider",
        Path(__file__).with_name("on_every_rank.py"),
    ]
    command = [*mpirun(ranks), sys.executable, "-m", "mpi4py", "-m", *tests]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    output = finish(subprocess.Popen(command, env=environment(), cwd=ROOT, text=True, **pipes)).stdout
    assert output.count(" passed") == ranks and "skipped" not in output


def test_64_ranks_find_the_trees_that_one_does(tmp_path):
    for ranks in (1, 64):
        dagger("run", "--splits", "each-value", "--out", tmp_path / str(ranks), ranks=ranks, cwd=tmp_path)
    alone, shared = load_result(tmp_path / "1"), load_result(tmp_path / "64")
    assert shared.exact and shared.stats["ranks"] == 64 and all_trees(shared) == all_trees(alone)
