"""The time and memory limits of the enclosing SLURM job.

They come from the controller, because a job inherits the SLURM variables of the job that submitted it.
The environment is the fallback where `squeue` or `scontrol` is unavailable, as in a container.
"""

import contextlib
import functools
import os
import re
import subprocess
import time
from typing import NamedTuple

from dagger.errors import InputError
from dagger.options import parse_seconds

_QUERY_INTERVAL_SECONDS = 60.0  # a job's time limit can change while it runs
_QUERY_TIMEOUT_SECONDS = 5.0
_MEMORY_FIELD = re.compile(r" MinMemory(Node|CPU)=([\d.]+)([MGT]?) ")
_UNIT_BYTES = {"": 2**20, "M": 2**20, "G": 2**30, "T": 2**40}


def get_integer_variable(name: str) -> int:
    """The environment variable `name`, or 0 if it is unset or not a non-negative integer."""
    value = os.environ.get(name, "")
    return int(value) if value.isdecimal() else 0


class JobMemory(NamedTuple):
    """A job's memory request. Zero means unspecified."""

    bytes_per_host: int = 0
    bytes_per_cpu: int = 0

    def get_host_limit(self) -> int:
        """If the environment gave both requests, one is inherited; the larger never refuses a valid job."""
        return max(self.bytes_per_host, self.bytes_per_cpu * get_integer_variable("SLURM_CPUS_ON_NODE"))


def get_job_memory() -> JobMemory:
    job_id = get_integer_variable("SLURM_JOB_ID")
    if not job_id:
        return JobMemory()
    if (memory := _query_job_memory(job_id)) is not None:
        return memory
    return JobMemory(*(get_integer_variable(f"SLURM_MEM_PER_{unit}") * 2**20 for unit in ("NODE", "CPU")))


def get_job_seconds_left() -> float | None:
    """None outside a job, and in one without a time limit."""
    if not (job_id := get_integer_variable("SLURM_JOB_ID")):
        return None
    end_time = _query_end_time(job_id, interval_index=int(time.monotonic() / _QUERY_INTERVAL_SECONDS))
    return None if end_time is None else max(end_time - time.time(), 0.0)


def _query_controller(command: list[str], prefix: str) -> str:
    """The output line that starts with `prefix`, or "". An array's last task lists all tasks of the array."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        output = subprocess.check_output(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment,
            errors="replace", timeout=_QUERY_TIMEOUT_SECONDS,
        )  # fmt: skip
    except OSError, subprocess.SubprocessError:
        return ""
    return next((line for line in output.splitlines() if line.startswith(prefix)), "")


@functools.cache
def _query_job_memory(job_id: int) -> JobMemory | None:
    line = _query_controller(["scontrol", "--oneliner", "show", "job", str(job_id)], f"JobId={job_id} ")
    if not (match := _MEMORY_FIELD.search(line)):
        return None
    byte_count = int(float(match[2]) * _UNIT_BYTES[match[3]])
    return JobMemory(bytes_per_host=byte_count) if match[1] == "Node" else JobMemory(bytes_per_cpu=byte_count)


@functools.lru_cache(maxsize=1)
def _query_end_time(job_id: int, interval_index: int) -> float | None:
    """In Unix seconds. Cached per interval, so that a loop of searches does not flood the controller."""
    line = _query_controller(["squeue", "--noheader", f"--jobs={job_id}", "--format=%A %L"], f"{job_id} ")
    if not line:
        return get_integer_variable("SLURM_JOB_END_TIME") or None
    remaining = line.split()[-1]
    if remaining == "0:00":
        return time.time()
    with contextlib.suppress(InputError):  # "UNLIMITED"
        return time.time() + parse_seconds(
            "squeue", remaining if remaining.count(":") == 2 else f"0:{remaining}"
        )
    return None
