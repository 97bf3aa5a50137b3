"""The scripts in slurm/, on the real two-node cluster of scripts/local-slurm.sh."""

import os
import subprocess

import pytest

from dagger.driver.status import read_status
from dagger.result.store import read_record
from scripts.faults import count_shards, read_answer
from tests.tools import ROOT, TIMEOUT, environment, require, wait_for

TWO_NODES = "--nodes=2", "--ntasks-per-node=1"
JOB = ROOT / "slurm" / "run.sbatch"


class Cluster:
    def __init__(self, working_directory):
        reason = "needs $DAGGER_TEST_SLURM, the directory given to `scripts/local-slurm.sh start`"
        self.state_directory = require(os.environ.get("DAGGER_TEST_SLURM"), reason)
        self.working_directory, self.jobs = working_directory, []

    def __call__(self, *command, status=0, **variables):
        command = list(map(str, [ROOT / "scripts" / "local-slurm.sh", "run", self.state_directory, *command]))
        settings = {"cwd": self.working_directory, "env": environment(**variables), "timeout": TIMEOUT}
        process = subprocess.run(
            command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **settings
        )
        assert process.returncode == status, process.stderr
        return (process.stderr if status else process.stdout).strip()

    def submit(self, *arguments, **variables):
        self.jobs.append(self("sbatch", "--parsable", *arguments, **variables))
        return self.jobs[-1]

    def read_log(self):
        return "".join(path.read_text() for path in self.working_directory.glob("slurm-*.out"))

    def wait_for_job(self, job):
        """Return the fields of `scontrol show job` once `job` has left the queue."""
        wait_for(lambda: not self("squeue", "--noheader", f"--jobs={job}"), pause=0.2)
        return self("scontrol", "show", "job", job).split()


@pytest.fixture
def slurm(tmp_path):
    cluster = Cluster(tmp_path)
    yield cluster
    if cluster.jobs:
        cluster("scancel", *cluster.jobs)
        print(cluster.read_log())


def test_a_job_is_warned_requeues_itself_and_finishes(slurm, trial, tmp_path):
    directory = tmp_path / "run"
    job = slurm.submit(*TWO_NODES, JOB, *trial.command, "--out", directory, "--checkpoint-every", 0.001)
    wait_for(lambda: count_shards(directory))
    slurm("scancel", "--batch", "--signal=USR1", job)
    assert {"JobState=COMPLETED", "Restarts=1", "NumNodes=2"} <= set(slurm.wait_for_job(job))
    assert "A signal cut the search short" in slurm.read_log() and "Going on with the run" in slurm.read_log()
    assert read_answer(directory) == trial.expected and read_record(directory)["stats"]["ranks"] == 2


def test_a_cancelled_job_is_saved_and_not_requeued(slurm, endless, tmp_path):
    job = slurm.submit(*TWO_NODES, JOB, *endless, "--out", "run", DAGGER_LAUNCHER="srun --mpi=pmi2")
    wait_for(lambda: count_shards(tmp_path / "run"))
    slurm("scancel", job)
    assert {"JobState=CANCELLED", "Restarts=0"} <= set(slurm.wait_for_job(job))
    assert read_record(tmp_path / "run")["stats"]["stopped"] == "signal"
    assert read_status(tmp_path / "run")["ranks"] == 2


def test_bad_input_is_not_requeued(slurm):
    assert {"ExitCode=2:0", "Restarts=0"} <= set(
        slurm.wait_for_job(slurm.submit(*TWO_NODES, JOB, "run", "absent.csv"))
    )


def test_an_array_runs_each_table(slurm, tmp_path):
    for name, rows in (("one", "1,x\n2,y\n"), ("t w o", "1,x\n2,y\n3,x\n")):
        (tmp_path / f"{name}.csv").write_text(f"a,class\n{rows}")
    (tmp_path / "list").write_bytes(b"one.csv\r\nt w o.csv")
    array = "--array=1-2", "--ntasks-per-node=2", ROOT / "slurm" / "array.sbatch"
    slurm.wait_for_job(slurm.submit(*array, "list", "--fronts", "gm", DAGGER_JOB=str(JOB)))
    fronts = [read_record(directory)["fronts"] for directory in sorted(tmp_path.glob("runs/*"))]
    assert [(front["gm"][-1]["nodes"], "lm" in front) for front in fronts] == [(3, False), (5, False)]


def test_an_arrays_last_task_requeues_only_itself(slurm, endless, tmp_path):
    """Its job ID is that of the whole array."""
    (tmp_path / "one.csv").write_text("a,class\n1,x\n2,y\n")
    (tmp_path / "list").write_text(f"one.csv\n{endless[1]}\n")
    array = "--array=1-2", "--ntasks-per-node=1", ROOT / "slurm" / "array.sbatch"
    job = slurm.submit(*array, "list", "--no-cv", DAGGER_JOB=str(JOB))
    slurm.wait_for_job(f"{job}_1")
    wait_for(lambda: any(map(read_status, tmp_path.glob("runs/endless-*"))))
    slurm("scancel", "--batch", "--signal=USR1", f"{job}_2")
    wait_for(lambda: "Restarts=1" in slurm("scontrol", "show", "job", f"{job}_2"), pause=0.2)
    assert {"JobState=COMPLETED", "Restarts=0"} <= set(slurm("scontrol", "show", "job", f"{job}_1").split())


def test_term_for_the_script_alone_saves_and_does_not_requeue(slurm, endless, tmp_path):
    job = slurm.submit(*TWO_NODES, JOB, *endless, "--out", "run")
    wait_for(lambda: count_shards(tmp_path / "run"))
    slurm("scancel", "--batch", "--signal=TERM", job)
    assert {"ExitCode=75:0", "Restarts=0"} <= set(slurm.wait_for_job(job))
    assert read_record(tmp_path / "run")["stats"]["stopped"] == "signal"


def test_the_time_limit_query_is_cached_and_ignores_squeue_filters(slurm):
    program = """
import sys
from dagger.cluster.slurm import get_job_seconds_left
started = []
sys.addaudithook(lambda event, details: event == "subprocess.Popen" and started.append(details))
print(min(get_job_seconds_left() for _ in range(20)), len(started))
"""
    output = slurm(
        "srun", "--time=10", "python", "-c", program, SQUEUE_STATES="PENDING", SQUEUE_PARTITION="no"
    )
    seconds_left, query_count = map(float, output.split())
    assert 300 < seconds_left <= 600 and query_count <= 2


@pytest.mark.parametrize("mpi", ["none", "pmi2"])
def test_commands_in_an_interactive_step_use_only_their_own_launcher(mpi, slurm, tmp_path):
    in_terminal = "python", "-c", "import pty, sys; pty.spawn(sys.argv[1:])"
    script = """if [ -t 0 ]; then
        python -m dagger run --max-depth 1 --out single
        python -m dagger status single >terminal.txt
        python -m dagger status single >redirected.txt </dev/null
        mpirun -launcher fork -n 2 python -m dagger run --max-depth 1 --out parallel
    fi; true"""
    slurm(*in_terminal, "srun", f"--mpi={mpi}", "--nodes=1", "--ntasks=2", "--pty", "bash", "-c", script)
    assert [read_record(tmp_path / name)["stats"]["ranks"] for name in ("single", "parallel")] == [1, 2]
    assert all("finished" in (tmp_path / name).read_text() for name in ("terminal.txt", "redirected.txt"))


def test_a_job_ignores_the_variables_of_the_step_that_submitted_it(slurm, tmp_path):
    command = "python -m dagger run --max-depth 1 --out"
    script = f"{command} single && python -m dagger status single && mpirun -n 2 {command} parallel"
    submit = f"if [ $SLURM_PROCID = 1 ]; then sbatch --parsable --ntasks=2 --wrap '{script}'; fi"
    slurm.jobs.append(slurm("srun", "--mpi=pmi2", "--ntasks=2", "--mem=10M", "bash", "-c", submit))
    assert "ExitCode=0:0" in slurm.wait_for_job(slurm.jobs[-1])
    assert [read_record(tmp_path / name)["stats"]["ranks"] for name in ("single", "parallel")] == [1, 2]


@pytest.mark.parametrize(
    ("request_option", "expected_mib"), [("--mem=3G", 3072), ("--mem-per-cpu=700M", 1400)]
)
def test_the_jobs_own_memory_request_is_its_limit(request_option, expected_mib, slurm):
    program = "from dagger.cluster.slurm import *; print(get_job_memory().get_host_limit())"
    script = f"SLURM_MEM_PER_NODE=9000 SLURM_MEM_PER_CPU=1 python -c '{program}'"
    slurm.wait_for_job(slurm.submit("--nodes=1", "--ntasks=2", request_option, "--wrap", script))
    assert int(slurm.read_log()) == expected_mib * 2**20


def test_a_launcher_script_without_a_trap_does_not_lose_the_warning(slurm, endless, tmp_path):
    """Intel MPI's mpirun is such a script. The job also inherits the variables of an array task."""
    launcher = tmp_path / "launcher"
    launcher.write_text('#!/bin/sh\nmpiexec.hydra "$@"\nstatus=$?\nexit $status\n')
    launcher.chmod(0o755)
    inherited = {"SLURM_ARRAY_JOB_ID": "1", "SLURM_ARRAY_TASK_ID": "2", "SLURM_RESTART_COUNT": "100"}
    arguments = *endless, "--out", "run", "--checkpoint-every", 9999
    job = slurm.submit(*TWO_NODES, JOB, *arguments, DAGGER_LAUNCHER=f"{launcher} -n 2", **inherited)
    wait_for(lambda: read_status(tmp_path / "run").get("phase") == "searching")
    slurm("scancel", "--batch", "--signal=USR1", job)
    wait_for(lambda: "Restarts=1" in slurm("scontrol", "show", "job", job), pause=0.2)
    assert read_record(tmp_path / "run")["stats"]["stopped"] == "signal" and count_shards(tmp_path / "run")


def test_the_jobs_end_stops_a_run_with_no_signal(slurm, endless, tmp_path):
    """A minute is the shortest job, so most of it is slept away."""
    script = f"sleep 42; mpirun -n 2 python -m dagger run {endless[1]} --no-cv --out run"
    assert "ExitCode=75:0" in slurm.wait_for_job(slurm.submit(*TWO_NODES, "--time=1", "--wrap", script))
    assert read_record(tmp_path / "run")["stats"]["stopped"] == "job-end" and count_shards(tmp_path / "run")


def test_lone_copies_from_plain_srun_are_refused(slurm, tmp_path):
    output = slurm("srun", *TWO_NODES, "python", "-m", "dagger", "run", status=2)
    assert output.count("each would run alone") == 1 and not list(tmp_path.iterdir())
