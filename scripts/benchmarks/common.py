"""What the engine's benchmarks share: timing, running the command, and saying whether a target holds."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from dagger.driver.solve import solve_table
from dagger.options import SearchOptions
from dagger.table.table import Table
from scripts.faults import MPIRUN

# The tables that take the C++ baseline over 2 s, with their split family.
LARGE = {
    "spect-test": "each-value",
    "mushroom": "each-value",
    "flags": "each-value",
    "breast-cancer": "best-binary",
    "tic-tac-toe": "best-binary",
    "nursery": "best-binary",
    "lymphography": "best-binary",
}
_PATIENCE = 1800
_TURNS = 3


def best_of(function, seconds: float = 1.0, most: int = 5):
    """(time, value) of the quickest call. `function` returns that pair; slow ones are called once."""
    started, runs = time.perf_counter(), [function()]
    while len(runs) < most and time.perf_counter() - started < seconds:
        runs.append(function())
    return min(runs, key=lambda run: run[0])


def best_in_turns(*functions, seconds: float = 0.0) -> list:
    """Like `best_of` for each. They take turns, at least three and for at least so many seconds."""
    started, turns = time.perf_counter(), []
    while len(turns) < _TURNS or time.perf_counter() - started < seconds:
        turns.append([function() for function in functions])
    return [min(runs, key=lambda run: run[0]) for runs in zip(*turns, strict=True)]


def timed(function):
    started = time.perf_counter()
    value = function()
    return time.perf_counter() - started, value


def seconds(function, *arguments, repeats: int = 5) -> float:
    return min(timed(lambda: function(*arguments))[0] for _ in range(repeats))


def solved(table: Table, options: SearchOptions, seconds: float = 1.0):
    """(stats.seconds.solve, result) on one rank, in this process."""

    def once():
        result = solve_table(table, options, baselines=False)
        return result.stats["seconds"]["solve"], result

    return best_of(once, seconds)


def command(*arguments, ranks: int = 1, watched: bool = True, **popen) -> dict:
    """result.json of a new `run`, with its "wall" seconds and the "peak" of all its ranks' memory.

    Those two are right only if it is `watched`, which takes a little time from a run that uses every core.
    """
    launcher = [MPIRUN, "-n", str(ranks)] if ranks > 1 else []
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        words = [*launcher, sys.executable, "-m", "dagger", "run", *map(str, arguments), "--out", folder]
        started, peak, family = time.perf_counter(), 0, []
        job = psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=log, **popen)
        while job.poll() is None:
            if time.perf_counter() - started > _PATIENCE:
                job.terminate()
            try:
                family = (
                    family
                    if len(family) > ranks + 1 or (family and ranks == 1)
                    else [job, *job.children(True)]
                )
                peak = max(peak, sum(each.memory_info().rss for each in family))
            except psutil.Error:
                pass
            time.sleep(0.01 * ranks if watched else 0.5)
        wall = time.perf_counter() - started
        log.seek(0)
        if job.returncode:
            raise RuntimeError(f"{' '.join(words)} ended with {job.returncode}:\n{log.read()}")
        return json.loads(Path(folder, "result.json").read_bytes()) | {
            "wall": wall,
            "peak": peak,
            "log": log.read(),
        }


def solved_by_command(*arguments, **how) -> tuple[float, dict]:
    """(stats.seconds.solve, result.json) of a run that is not watched."""
    record = command(*arguments, watched=False, **how)
    return record["stats"]["seconds"]["solve"], record


def large_arguments(shared: Path, name: str) -> list:
    return [shared / "data" / "clean" / f"{name}.csv", "--splits", LARGE[name], "--categorical", "all"]


def target(claim: str, holds: bool) -> bool:
    print(f"  {'met   ' if holds else 'MISSED'} {claim}", flush=True)
    return holds


def agree(subject: str, same: bool) -> None:
    if not same:
        raise SystemExit(f"the answers differ: {subject}")
