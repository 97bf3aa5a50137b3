"""The memory that the host, the cgroups and the process's resource limits leave available."""

import contextlib
import functools
import math
import os
import resource
from pathlib import Path

import psutil

# Under an address-space limit, untouched capacity counts too, so arrays must grow by at most this factor.
MAX_LIMITED_GROWTH = 1.5

_CGROUP_ROOT = Path("/sys/fs/cgroup")
# The files with a cgroup's limits and usage, and the prefix of the hierarchical counters in memory.stat.
_CGROUP_V1 = ("memory.limit_in_bytes",), "memory.usage_in_bytes", "total_"
_CGROUP_V2 = ("memory.max", "memory.high"), "memory.current", ""
# `ulimit -v` and `ulimit -d`, by the field of psutil's `memory_info` that each limits.
_ADDRESS_SPACE_RLIMITS = {"vms": resource.RLIMIT_AS, "data": resource.RLIMIT_DATA}


@functools.cache
def _get_process(pid: int) -> psutil.Process:
    return psutil.Process(pid)


def get_resident_bytes() -> int:
    return _get_process(os.getpid()).memory_info().rss


def _get_address_space_limits() -> dict[str, int]:
    limits = {field: resource.getrlimit(rlimit)[0] for field, rlimit in _ADDRESS_SPACE_RLIMITS.items()}
    return {field: limit for field, limit in limits.items() if limit != resource.RLIM_INFINITY}


def has_address_space_limit() -> bool:
    return bool(_get_address_space_limits())


def get_free_address_space() -> float:
    """The bytes that this process may still map; infinite without RLIMIT_AS and RLIMIT_DATA."""
    if not (limits := _get_address_space_limits()):
        return math.inf
    usage = _get_process(os.getpid()).memory_info()
    return min(limit - getattr(usage, field, 0) for field, limit in limits.items())


def get_available_bytes() -> int:
    """The additional resident memory that the host and this process's cgroups allow."""
    available = [psutil.virtual_memory().available]
    with contextlib.suppress(OSError):
        available += read_cgroup_available_bytes(Path("/proc/self/cgroup").read_text(), _CGROUP_ROOT)
    return min(available)


def read_cgroup_available_bytes(membership: str, root: Path) -> list[int]:
    """Limit minus usage, for each cgroup in `membership` (as in /proc/PID/cgroup) and its ancestors."""
    available = []
    for line in membership.splitlines():
        _, controllers, group_name = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        limit_files, usage_file, stat_prefix = _CGROUP_V1 if controllers else _CGROUP_V2
        group = Path(group_name.lstrip("/"))
        for ancestor in (group, *group.parents):
            directory = (root / "memory" if controllers else root) / ancestor
            for limit_file in limit_files:
                with contextlib.suppress(OSError, ValueError):  # absent, or "max"
                    limit = int((directory / limit_file).read_text())
                    available.append(limit - _read_cgroup_usage(directory, usage_file, stat_prefix))
    return available


def _read_cgroup_usage(directory: Path, usage_file: str, stat_prefix: str) -> int:
    """Excludes the page cache, which the kernel reclaims before it enforces the limit."""
    usage = 0
    with contextlib.suppress(OSError):
        usage = int((directory / usage_file).read_text())
        counters = dict(line.split() for line in (directory / "memory.stat").read_text().splitlines())
        usage -= sum(int(counters.get(stat_prefix + name, 0)) for name in ("active_file", "inactive_file"))
    return max(usage, 0)
