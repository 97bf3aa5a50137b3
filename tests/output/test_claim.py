"""At most one job writes to a directory, whether or not its file system has locks."""

import errno
import fcntl
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Barrier

import pytest

from dagger.api import load
from dagger.errors import DaggerError, InputError
from dagger.files import write_atomically
from dagger.output import claim
from dagger.output.claim import claim_directory
from tests.tools import ROOT, dagger, environment, read_files

HOLDER = """
import socket, sys
from pathlib import Path
from dagger.output import claim
claim.HEARTBEAT_SECONDS = 0.05
if sys.argv[2]:
    socket.gethostname = lambda: sys.argv[2]
with claim.claim_directory(Path(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def without_flock(monkeypatch):
    def fail(*arguments):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(fcntl, "flock", fail)  # every local file system supports it


@contextmanager
def start_holder(directory, host=""):
    command, pipe = [sys.executable, "-c", HOLDER, directory, host], subprocess.PIPE
    with subprocess.Popen(command, env=environment(), stdin=pipe, stdout=pipe) as process:
        assert process.stdout.readline()
        yield process


@pytest.mark.parametrize("host", ["", "other-host"])
def test_a_live_job_excludes_others_and_a_killed_one_does_not(host, tmp_path, without_flock, monkeypatch):
    with start_holder(tmp_path, host) as holder:
        expected = rf"another job \(process {holder.pid} on {host}"
        with pytest.raises(InputError, match=expected), claim_directory(tmp_path):
            pass
        holder.kill()
    monkeypatch.setattr(claim, "LEASE_TIMEOUT_SECONDS", 0.3)
    with claim_directory(tmp_path):
        (lease,) = tmp_path.glob(".lease-*")
        assert f"-{os.getpid()}-" in lease.name


def test_simultaneous_claims_never_overlap(tmp_path, without_flock):
    barrier = Barrier(4)

    def try_claim(_):
        barrier.wait()
        try:
            with claim_directory(tmp_path):
                barrier.wait()
                return True
        except InputError:
            barrier.wait()
            return False

    with ThreadPoolExecutor(4) as pool:
        assert max(sum(pool.map(try_claim, range(4))) for _ in range(25)) <= 1
    assert not list(tmp_path.glob(".lease-*"))


def test_a_copy_of_a_claimed_directory_is_free(tmp_path):
    with claim_directory(tmp_path / "original"):
        copy = shutil.copytree(tmp_path / "original", tmp_path / "copy")
        with claim_directory(copy):
            assert len(list(copy.glob(".lease-*"))) == 1


def test_a_job_whose_lease_expired_cannot_write(tmp_path):
    with claim_directory(tmp_path):
        write_atomically(tmp_path / "checkpoint" / "file", b"before")
        next(tmp_path.glob(".lease-*")).unlink()  # as a job on another host does after the timeout
        with pytest.raises(DaggerError, match="claimed by another job"):
            write_atomically(tmp_path / "checkpoint" / "file", b"after")
    assert read_files(tmp_path) == {"checkpoint/file": b"before"}


@pytest.mark.parametrize("command", ["run", "greedy", "evaluate --no-cart", "compare"])
def test_every_command_respects_a_claim(command, tmp_path):
    (tmp_path / "table.csv").write_text("a,class\n" + "1,x\n2,y\n" * 5)
    with claim_directory(tmp_path / "out"):
        stderr = dagger(*command.split(), "table.csv", "--out", "out", status=2, cwd=tmp_path).stderr
    assert f"another job (process {os.getpid()} on " in stderr and not read_files(tmp_path / "out")


def test_save_respects_a_claim(tmp_path):
    result = load(ROOT / "tests/fixtures/result-1")
    with claim_directory(tmp_path), pytest.raises(InputError, match="another job"):
        result.save(tmp_path, overwrite=True)
