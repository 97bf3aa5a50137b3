"""Threads for large tables. Arrow and NumPy release the GIL, and no thread outlives the call."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

_LEAST_ROWS = 50_000  # below this, threads cost more than they save
_MOST_THREADS = 8


def usable_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def map_threaded[Item, Value](
    function: Callable[[Item], Value], items: Iterable[Item], rows: int
) -> list[Value]:
    """In order; the error raised is the first item's that has one."""
    cores = len(usable_cores())
    if rows < _LEAST_ROWS or cores == 1:
        return list(map(function, items))
    with ThreadPoolExecutor(min(cores, _MOST_THREADS)) as pool:
        return list(pool.map(function, items))
