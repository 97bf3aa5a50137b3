"""Kill runs at seeded points, resume each on another number of ranks, and compare with an uninterrupted run.

    python scripts/faults.py [--kills 120] [--seed 0] [--only SCENARIO] [--max-ranks 3]

Each rank runs through `run_instrumented`, which reports when it has reached the kill point.
"""

import argparse
import contextlib
import itertools
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from dagger.checkpoint.manifest import CHECKPOINT_FOLDER, read_manifest
from dagger.options import parse_bytes
from dagger.result.store import RESULT_FILE, load_result, read_record

MPIRUN = shutil.which("mpirun", path=Path(sys.executable).parent) or "mpirun"
TIMEOUT_SECONDS = 600
# In the order in which a run is taken through them, since reconstruction ends it.
KILL_POINTS = ("write", "loading", "commit", "compaction", "sweep", "reconstruction")
_INSTRUMENTED = "--instrumented"


class Scenario(NamedTuple):
    shape: tuple[int, int, int]  # rows, attributes, and values of each
    is_numeric: bool
    command: str
    is_memory_limited: bool = False


SCENARIOS = {
    "best-binary": Scenario((300, 7, 3), False, "run --no-cv"),
    "each-value": Scenario((300, 16, 3), False, "run --no-cv --splits each-value"),
    "depth": Scenario((200, 5, 20), True, "run --no-cv --splits all-binary --max-depth 4"),
    "two-valued": Scenario((90, 40, 2), False, "run --no-cv --fronts gm --max-depth 5"),
    "nodes": Scenario((300, 7, 3), False, "run --splits all-binary --max-nodes 21"),
    "branches": Scenario((250, 8, 6), True, "run --no-cv --max-branches 3"),
    "optimize": Scenario((300, 13, 3), False, "optimize --by depth,nodes --splits each-value"),
    "memory": Scenario((72, 30, 2), False, "run --no-cv --splits each-value", is_memory_limited=True),
}


def write_table(path: Path, scenario: Scenario) -> None:
    """Three decisions that depend on three attributes, with noise."""
    (row_count, attribute_count, value_count), generator = scenario.shape, random.Random(0)
    lines = [",".join([*(f"x{index}" for index in range(attribute_count)), "class"])]
    prefix = "" if scenario.is_numeric else "v"
    for _ in range(row_count):
        row = [int(generator.random() * value_count) for _ in range(attribute_count)]
        decision = int(sum(row[:3]) / value_count + generator.random()) % 3
        lines.append(",".join([*(f"{prefix}{value}" for value in row), "abc"[decision]]))
    path.write_text("\n".join(lines) + "\n")


def read_answer(directory: Path) -> dict[str, Any]:
    """All that must not depend on interruptions: the fronts, the count, and every node of every tree."""
    record, result = read_record(directory), load_result(directory)
    trees = {
        f"{group} {name}": [forest.tree(index).export("text") for index in range(len(forest))]
        for group, forests in (("front", result.fronts), ("baseline", result.baselines))
        for name, forest in forests.items()
    }
    return {key: record.get(key) for key in ("exact", "limits", "fronts", "trees", "optimum")} | trees


def count_shards(directory: Path) -> int:
    """Of the exact search, in the last committed checkpoint."""
    manifest = read_manifest(directory / CHECKPOINT_FOLDER)
    return len(manifest.searches["exact"].files) if manifest and "exact" in manifest.searches else 0


def run_instrumented(point: str, skipped_count: int, marker: Path) -> None:
    """Run a command as one rank, which suspends itself at `point` after passing it `skipped_count` times.

    It first appends its process ID to `marker`. Only the run's own exact search counts.
    """
    from dagger.checkpoint import manifest, shards
    from dagger.cli.main import main as run_command
    from dagger.driver import checkpointer, scheduler
    from dagger.engine.dag.distributed import DistributedDag
    from dagger.engine.reconstruction import layers
    from dagger.engine.search.sweep import LevelSweep

    active_calls: set[str] = set()
    counter = itertools.count()

    def track_calls(owner: Any, name: str, condition: Callable[..., bool] = lambda *_: True) -> None:
        function = getattr(owner, name)

        def call_tracked(*arguments: Any) -> Any:
            active_calls.update([name] * condition(*arguments))
            try:
                return function(*arguments)
            finally:
                active_calls.discard(name)

        setattr(owner, name, call_tracked)

    track_calls(scheduler.Scheduler, "run")
    track_calls(
        scheduler.Scheduler,
        "_advance",
        lambda self, name: name == scheduler.EXACT and bool(self._checkpointer),
    )
    track_calls(checkpointer, "_write_bounds", lambda path, sweep, only_unsaved: not only_unsaved)
    owner, name, caller = {
        "loading": (DistributedDag, "import_fronts", "run"),
        "sweep": (LevelSweep, "_merge", "_advance"),
        "reconstruction": (layers, "_find_part", "_advance"),
        "write": (shards, "_hash_of", "save"),  # the shard has its temporary name, and is not synced
        "compaction": (shards, "_hash_of", "_write_bounds"),
        "commit": (manifest, "write_atomically", "save"),  # between the manifest and its copy, or after both
    }[point]
    track_calls(checkpointer.Checkpointer, "save")
    function = getattr(owner, name)

    def call_and_suspend(*arguments: Any) -> Any:
        result = function(*arguments)
        if caller in active_calls and next(counter) == skipped_count:
            with marker.open("a") as file:
                file.write(f"{os.getpid()}\n")
            signal.raise_signal(signal.SIGSTOP)
        return result

    setattr(owner, name, call_and_suspend)
    run_command()


class Launch:
    def __init__(self, arguments: list[str], rank_count: int, log: Path, disabled: str = "") -> None:
        self.log, self._deadline = log, time.monotonic() + TIMEOUT_SECONDS
        launcher = [MPIRUN, "-n", str(rank_count)] if rank_count > 1 else []
        program = [__file__] if arguments[0] == _INSTRUMENTED else ["-m", "dagger"]
        with log.open("w") as file:
            self.process = psutil.Popen(
                [*launcher, sys.executable, *program, *arguments],
                env=os.environ | {"DAGGER_OFF": disabled},
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )

    def wait_until(self, condition: Callable[[], object]) -> bool:
        """Returns False if the launch ends first."""
        while self.process.poll() is None:
            if condition():
                return True
            if time.monotonic() > self._deadline:
                self.kill(None)
                raise TimeoutError(self.log.read_text())
            time.sleep(0.01)
        return False

    def wait_for_success(self) -> None:
        self.wait_until(lambda: False)
        assert self.process.returncode == 0, self.log.read_text()

    def kill(self, process_id: int | None) -> None:
        """Send SIGKILL to one rank, or with None to all ranks and their launcher."""
        processes = [*self.process.children(recursive=True)[::-1], self.process]
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                if process_id in (None, process.pid):
                    process.kill()
        self.process.wait(TIMEOUT_SECONDS)
        while any(map(_is_alive, processes)):
            time.sleep(0.01)


def _is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _read_proved_nodes(directory: Path) -> Counter[str]:
    return Counter(read_record(directory)["proved_nodes"] if (directory / RESULT_FILE).exists() else {})


class Trial:
    """A scenario's table, and its answer without interruptions."""

    def __init__(self, scenario: Scenario, directory: Path) -> None:
        self.scenario, self.directory, self._idle_bytes = scenario, directory, {}
        self.table_path, self.finished_directory = directory / "table.csv", directory / "finished"
        write_table(self.table_path, scenario)
        self.command, self._log = [*scenario.command.split(), str(self.table_path)], directory / "log"
        Launch([*self.command, "--out", str(self.finished_directory)], 1, self._log).wait_for_success()
        self.expected = read_answer(self.finished_directory)

    def _measure_idle_bytes(self, rank_count: int) -> int:
        """What the ranks need before they hold any subtable, from the error for a limit below that."""
        if rank_count not in self._idle_bytes:
            arguments = [*self.command, "--out", str(self.directory / "idle"), "--memory-limit", "1M"]
            Launch(arguments, rank_count, self._log).wait_until(lambda: False)
            (size,) = re.findall(r"is below the (\S+)", self._log.read_text())
            self._idle_bytes[rank_count] = parse_bytes("the idle size", size.replace(",", ""))
        return self._idle_bytes[rank_count]

    def _kill_at(
        self, point: str, arguments: list[str], rank_count: int, generator: random.Random
    ) -> str | None:
        """Returns a description of the kill, or None if the launch ended before `point`."""
        marker = self.directory / "marker"
        marker.write_text("")
        skipped_count = generator.randrange({"sweep": 60, "write": 3, "commit": 6}.get(point, 1))
        instrumentation = [_INSTRUMENTED, point, str(skipped_count), str(marker)]
        disabled = "narrow" if self.scenario.is_memory_limited else ""  # beam passes would never end
        launch = Launch([*instrumentation, *arguments], rank_count, self._log, disabled)
        kills_one_rank = rank_count > 1 and generator.random() < 0.5
        if not launch.wait_until(lambda: marker.read_text().endswith("\n")):
            launch.wait_for_success()
            return None
        launch.kill(int(marker.read_text().split()[0]) if kills_one_rank else None)
        return f"{point}, {'one rank' if kills_one_rank else 'all ranks'}"

    def run_with_kills(self, points: list[str], generator: random.Random, max_ranks: int = 3) -> list[str]:
        """Take one run through kills at `points`, and check its answer. Returns the kills."""
        directory, rank_count, kills = Path(tempfile.mkdtemp(dir=self.directory)), 0, []
        for index, point in enumerate([*points, None]):
            rank_count = generator.choice([count for count in range(1, max_ranks + 1) if count != rank_count])
            had_shards, proved_nodes = count_shards(directory) > 0, _read_proved_nodes(directory)
            is_resume = generator.random() < 0.5 and had_shards
            arguments = ["resume", str(directory)] if is_resume else [*self.command, "--out", str(directory)]
            arguments += ["--checkpoint-every", "0.001" if point else "300"]
            if self.scenario.is_memory_limited and point:  # each launch has a little more
                limit = self._measure_idle_bytes(rank_count) + (32 + 4 * index) * 2**20
                arguments += ["--memory-limit", str(limit)]
            if point is None:
                Launch(arguments, rank_count, self._log).wait_for_success()
            elif kill := self._kill_at(point, arguments, rank_count, generator):
                kills.append(kill)
            log = self._log.read_text()
            assert not any(word in log for word in ("Traceback", "damaged", "missing", "truncated")), log
            assert _read_proved_nodes(directory) >= proved_nodes, f"proved_nodes decreased after {kills}"
            if not read_record(directory)["stats"]["stopped"]:
                break
            assert count_shards(directory) or not had_shards, f"the checkpoint was lost after {kills}"
        actual = read_answer(directory)
        differing = [key for key in actual | self.expected if actual.get(key) != self.expected.get(key)]
        assert not differing, f"{differing} differ after kills at {kills}"
        assert not (directory / CHECKPOINT_FOLDER).exists()
        return kills


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=SCENARIOS, action="append")
    parser.add_argument("--max-ranks", type=int, default=3)
    options = parser.parse_args()
    generator, trials, kill_counts = random.Random(options.seed), {}, Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for run_count, name in enumerate(itertools.cycle(options.only or SCENARIOS), 1):
            if name not in trials:
                trials[name] = Trial(SCENARIOS[name], Path(tempfile.mkdtemp(dir=scratch)))
            points = sorted(2 * KILL_POINTS + ("commit",), key=KILL_POINTS.index)
            points.insert(0, points.pop(points.index("commit")))  # so that there is a checkpoint to load
            kills = trials[name].run_with_kills(points, generator, options.max_ranks)
            kill_counts.update(kills)
            print(f"{name}: the same answer after {len(kills)} kills at {'; '.join(kills)}", flush=True)
            if kill_counts.total() >= options.kills:
                print(f"{kill_counts.total()} kills in {run_count} runs, all with the same fronts and trees")
                print(json.dumps(dict(sorted(kill_counts.items())), indent=2))
                return


if __name__ == "__main__":
    if sys.argv[1:2] == [_INSTRUMENTED]:
        instrumentation, sys.argv[1:] = sys.argv[2:5], sys.argv[5:]
        run_instrumented(instrumentation[0], int(instrumentation[1]), Path(instrumentation[2]))
    else:
        main()
