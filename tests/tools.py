"""Running programs from tests, including those that may not be installed."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[1]
TIMEOUT = 300  # only against hangs: it allows for compiling the kernels on a busy machine


def require(found, reason):
    """Skip unless `found`; where skips are forbidden, fail."""
    if not found:
        (pytest.fail if os.environ.get("DAGGER_NO_SKIPS") else pytest.skip)(reason)
    return found


def environment(python=sys.executable, **variables):
    """With this Python's programs first on the path, and Open MPI as lenient as MPICH."""
    return os.environ | {
        "PATH": f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        **variables,
    }


def mpirun(ranks, python=sys.executable):
    """What to put before a command to run it on so many ranks, with this Python's MPI."""
    launcher = require(shutil.which("mpirun", path=environment(python)["PATH"]), "needs mpirun")
    return [launcher, "-n", str(ranks)]


def start(*arguments, ranks=1, python=sys.executable, before=(), variables=None, **settings):
    """Start a dagger command, under mpirun if it has several ranks."""
    env = environment(python, **variables or {})
    launcher = mpirun(ranks, python) if ranks > 1 else []
    command = [*before, *launcher, python, "-m", "dagger", *arguments]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(list(map(str, command)), env=env, text=True, **pipes | settings)


def finish(process, status=0):
    """Wait for a command to end with this status, and return what it printed."""
    try:
        output, errors = process.communicate(timeout=TIMEOUT)
    finally:
        _kill(process)
    assert process.returncode == status and "Traceback" not in (errors or ""), (process.returncode, errors)
    return subprocess.CompletedProcess(process.args, status, output, errors)


def dagger(*arguments, status=0, **settings):
    return finish(start(*arguments, **settings), status)


def wait_for(condition, pause=0.01):
    deadline = time.monotonic() + TIMEOUT
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return found


@contextlib.contextmanager
def running(*arguments, until, **settings):
    """A dagger command that has got so far. It does not outlive the block."""
    with start(*arguments, **settings) as process:
        try:
            wait_for(lambda: until() or process.poll() is not None)
            assert process.poll() is None, process.communicate()
            yield process
        finally:
            _kill(process)


def _kill(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        if process.poll() is None:
            for each in [*psutil.Process(process.pid).children(recursive=True), process]:
                each.kill()


def other_mpi():
    """The Python of a second environment, which has Open MPI."""
    reason = "needs $DAGGER_TEST_OPENMPI, an environment with dagger and its openmpi extra"
    return Path(require(os.environ.get("DAGGER_TEST_OPENMPI"), reason)) / "bin" / "python"


def bound_by_permissions():
    """What to put before a command so that a read-only folder is read-only, even to root."""
    return (
        [require(shutil.which("setpriv"), "needs setpriv"), "--bounding-set=-dac_override"]
        if os.geteuid() == 0
        else []
    )


def read_files(directory):
    """The content of every file below `directory`, by relative path."""
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}
