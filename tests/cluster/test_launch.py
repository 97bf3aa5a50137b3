import os
import subprocess
import sys

import pytest

from dagger.result.store import read_record
from scripts.faults import read_answer
from tests.tools import ROOT, TIMEOUT, dagger, environment, finish, mpirun, other_mpi, require

NO_LIBRARY = {"MPI4PY_LIBMPI": "/absent/libmpi.so"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run absent.csv", "absent.csv"),
        ("run ragged.csv", "line 3"),
        ("run --target oak", "oak"),
        ("run --max-depth -1", "--max-depth takes a whole number"),
        ("run --memory-limit 1M", "is below the"),
        ("run --out ragged.csv", "it is a file"),
        ("run --config ragged.csv", "not valid TOML"),
        ("resume absent", "holds no checkpoint"),
        ("rnu", "No such command"),
        ("inspect ragged.csv", "without mpirun"),
    ],
)
def test_bad_input_gets_one_message(arguments, cause, tmp_path):
    (tmp_path / "ragged.csv").write_text("a,b,class\n1,2,x\n1,2,3,y\n4,5,y\n")
    process = dagger(*arguments.split(), status=2, ranks=2, cwd=tmp_path)
    assert process.stderr.count("Error") == 1 and cause in process.stderr and not process.stdout


def test_help_is_printed_once():
    assert dagger("run", "--help", ranks=2).stdout.count("Usage:") == 1


def test_mpi_is_initialized_with_thread_level_funneled():
    program = """
from dagger.cluster.launch import get_communicator
get_communicator()
from mpi4py import MPI
assert MPI.Query_thread() == MPI.THREAD_FUNNELED
"""
    command = [*mpirun(2), sys.executable, "-c", program]
    finish(subprocess.Popen(command, env=environment(), stdin=subprocess.DEVNULL))


def test_open_mpi_finds_the_same_trees(trial, tmp_path):
    dagger(*trial.command, "--out", tmp_path, ranks=2, python=other_mpi())
    assert read_answer(tmp_path) == trial.expected


def test_bad_input_under_open_mpi():
    assert dagger("run", "absent.csv", status=2, ranks=3, python=other_mpi()).stderr.count("Error:") == 1


def test_the_wrong_launcher_is_refused(tmp_path):
    process = dagger("run", status=2, before=mpirun(2), python=other_mpi(), cwd=tmp_path)
    assert process.stderr.count("each would run alone") == 1 and not list(tmp_path.iterdir())


def test_only_several_ranks_need_an_mpi_library(trial, tmp_path):
    dagger("run", "--max-depth", 1, "--out", tmp_path, variables=NO_LIBRARY)
    assert "left-weight" in dagger("show", tmp_path, variables=NO_LIBRARY).stdout
    predicted = dagger("predict", trial.finished_directory, trial.table_path, variables=NO_LIBRARY)
    assert len(predicted.stdout.splitlines()) == 301
    stderr = dagger("run", status=1, ranks=2, cwd=tmp_path, variables=NO_LIBRARY).stderr
    assert stderr.count("no MPI library could be loaded") == 1


def test_two_hosts_over_tcp(trial, tmp_path):
    require(
        os.environ.get("DAGGER_TEST_SLURM"),
        "makes network namespaces, so it runs only beside the local SLURM",
    )
    arguments = *trial.command, "--max-depth", "4", "--out"
    dagger(*arguments, tmp_path / "one")
    command = [ROOT / "scripts" / "two-hosts.sh", *arguments, tmp_path / "two"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = finish(subprocess.Popen(command, env=environment(), text=True, **pipes))
    assert "on 4 ranks" in process.stdout and read_answer(tmp_path / "two") == read_answer(tmp_path / "one")
    assert int(process.stderr.splitlines()[-1].split()[0]) > 100_000


def test_a_launcher_that_exports_no_size_starts_one_job(tmp_path):
    launcher = [*mpirun(2), "-pmi-port"]
    step = {"SLURM_STEP_NUM_TASKS": "1", "SLURM_NTASKS": "1"}  # as if srun had started the launcher's proxy
    process = dagger("run", "--max-depth", 1, "--out", tmp_path, before=launcher, variables=step)
    assert process.stdout.count("is exact") == 1 and read_record(tmp_path)["stats"]["ranks"] == 2
    assert dagger("status", tmp_path, before=launcher, status=2).stderr.count("without mpirun") == 1
    assert "finished" in dagger("status", tmp_path, before=[*mpirun(1), "-pmi-port"]).stdout


@pytest.mark.parametrize("variables", [{"PALS_RANKID": "1"}, {"PALS_RANKID": "0", "PALS_LOCAL_SIZE": "2"}])
def test_a_cray_rank_that_mpi_did_not_connect_is_refused(variables, tmp_path):
    dagger("run", status=2, variables=variables, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("argument", "expected_status", "expected_message"),
    [
        ("table if rank else BrokenPath()", 1, "Error on rank 0 of 2: Traceback"),
        ("table, max_depth=-1 if rank else 1", 2, "Error on rank 1 of 2: "),
    ],
)
def test_an_exception_on_one_rank_of_solve_terminates_the_others(argument, expected_status, expected_message):
    """The program catches the exception, so only `solve` can release the other rank."""
    program = f"""
import dagger.cluster.communicator
from mpi4py import MPI
dagger.cluster.communicator._FAILURE_TIMEOUT_SECONDS = 0.5
class BrokenPath:
    def __fspath__(self):
        raise ZeroDivisionError
rank, table = MPI.COMM_WORLD.rank, {{"a": [1, 2], "class": ["x", "y"]}}
try:
    dagger.solve({argument}, comm=MPI.COMM_WORLD)
except Exception:
    pass
"""
    command = [*mpirun(2), sys.executable, "-c", program]
    process = subprocess.run(
        command, env=environment(), stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=TIMEOUT
    )
    assert process.returncode == expected_status and expected_message in process.stderr
