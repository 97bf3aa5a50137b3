import os
import signal

import pytest

from dagger.driver.status import read_status
from dagger.result.store import read_record
from scripts.faults import count_shards
from tests.tools import finish, other_mpi, running, wait_for


def assert_signal_stops(arguments, directory, send, **settings):
    """The checkpoint interval is so long that only the signal can cause one."""
    command = *arguments, "--out", directory, "--checkpoint-every", 9999
    with running(
        *command, until=lambda: read_status(directory).get("phase") == "searching", **settings
    ) as job:
        send(job)
        process = finish(job, 75)
    assert read_record(directory)["stats"]["stopped"] == "signal"
    assert 1 <= count_shards(directory) <= settings["ranks"]
    assert process.stdout.count(f"To go on: python -m dagger resume {directory}") == 1


@pytest.fixture
def exact_only(monkeypatch):
    monkeypatch.setenv("DAGGER_OFF", "narrow")


pytestmark = pytest.mark.usefixtures("exact_only")


@pytest.mark.parametrize(
    ("signal_number", "ranks"), [(signal.SIGUSR1, 1), (signal.SIGUSR1, 3), (signal.SIGTERM, 2)]
)
def test_a_signal_saves_the_run_and_asks_for_a_resume(signal_number, ranks, endless, tmp_path):
    assert_signal_stops(
        endless, tmp_path, lambda job: [job.send_signal(signal_number) for _ in range(2)], ranks=ranks
    )


@pytest.mark.parametrize("ranks", [1, 2])
def test_ctrl_c(ranks, endless, tmp_path):
    assert_signal_stops(
        endless, tmp_path, lambda job: os.killpg(job.pid, signal.SIGINT), ranks=ranks, start_new_session=True
    )


def test_usr1_under_open_mpi(endless, tmp_path):
    assert_signal_stops(
        endless, tmp_path, lambda job: job.send_signal(signal.SIGUSR1), ranks=2, python=other_mpi()
    )


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_signal_does_not_wait_for_the_kernels_to_compile(ranks, endless, tmp_path):
    empty_cache = {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    with running(
        *endless, "--out", tmp_path, until=lambda: read_status(tmp_path), ranks=ranks, variables=empty_cache
    ) as job:
        wait_for(lambda: any(tmp_path.glob("kernels/**/*.lock")))
        job.send_signal(signal.SIGUSR1)
        stderr = finish(job, 75).stderr
    assert stderr.count("before its search began") == stderr.count("Compiling kernels") == 1
