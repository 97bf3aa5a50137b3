"""The search beside release 0.1.3, which builds the whole DAG.

The release is exported from the git history, into $DAGGER_RELEASE if that is set, which keeps its kernels.
Each run is a new process, and the two versions take turns.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from scripts.benchmarks.common import agree, target

ROOT = Path(__file__).resolve().parents[2]
RELEASE_COMMIT = "b15d333"
_MIN_SECONDS_PER_CASE, _MAX_TURNS = 6.0, 3
_WORKER = """
import json, resource, sys
from dagger.driver.solve import solve_table
from dagger.options import SearchOptions
from dagger.table.options import TableOptions
from dagger.table.read import read_table
path, options = sys.argv[1], json.loads(sys.argv[2])
table = read_table(path, TableOptions(categorical="all" if "/clean/" in path else ()))
solve_table(table, SearchOptions(**options | {"max_depth": 1}), baselines=False)
idle = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
result = solve_table(table, SearchOptions(**options), baselines=False)
fronts = {name: [front.measures.nodes.tolist(), front.measures.errors.tolist(), front.measures.lm.tolist()]
          for name, front in result.fronts.items()}
megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - idle) / 1024
print(json.dumps({"seconds": result.stats["seconds"]["solve"], "megabytes": megabytes, "fronts": fronts}))
"""

EACH_VALUE, FIFTEEN_NODES = {"splits": "each-value"}, {"max_nodes": 15}
BINARY_GM = {"splits": "all-binary", "fronts": "gm"}
PRUNED_CASES = [
    ("uci/wine.csv", {}), ("uci/banknote.csv", {}), ("uci/ecoli.csv", {}), ("uci/yeast.csv", FIFTEEN_NODES),
    ("clean/tic-tac-toe.csv", {}), ("clean/lymphography.csv", {}),
]  # fmt: skip
OTHER_CASES = [
    ("clean/spect-test.csv", EACH_VALUE), ("clean/mushroom.csv", EACH_VALUE), ("clean/flags.csv", EACH_VALUE),
    ("clean/breast-cancer.csv", {}), ("clean/nursery.csv", {}), ("uci/letter.csv", {"max_depth": 4}),
    ("uci/adult.csv", {"max_depth": 4}), ("uci/magic.csv", {"max_depth": 4}),
    ("uci/kr-vs-kp.csv", {"max_depth": 5}), ("binary/anneal.txt", BINARY_GM | {"max_depth": 6}),
    ("binary/vote.txt", BINARY_GM | {"max_depth": 6}), ("uci/wdbc.csv", BINARY_GM | {"max_depth": 3}),
]  # fmt: skip
UNTUNED_CASES = [
    ("uci/breast-cancer-wisconsin.csv", FIFTEEN_NODES), ("numeric/raisin.csv", FIFTEEN_NODES),
    ("numeric/wilt.csv", FIFTEEN_NODES), ("clean/zoo.csv", {}), ("uci/monks-1-test.csv", {}),
    ("binary/heart-cleveland.txt", BINARY_GM | {"max_depth": 5}),
]  # fmt: skip


def export_release(directory: Path) -> Path:
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE_COMMIT, "dagger"])
    directory.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x", "-C", directory], input=archive, check=True)
    return directory


def run_worker(source: Path, path: Path, options: dict) -> dict:
    command = [sys.executable, "-c", _WORKER, path, json.dumps(options)]
    return json.loads(
        subprocess.check_output(command, cwd=source, env=os.environ | {"PYTHONPATH": str(source)})
    )


def compare_case(release: Path, data: Path, name: str, options: dict) -> tuple[float, float]:
    """Returns the speed-up, and the share of the release's memory above idle."""
    turns: list[tuple[dict, dict]] = []
    while (
        len(turns) < _MAX_TURNS
        and sum(old["seconds"] + new["seconds"] + 3 for old, new in turns) < _MIN_SECONDS_PER_CASE
    ):
        turns.append((run_worker(release, data / name, options), run_worker(ROOT, data / name, options)))
    old, new = (min(runs, key=lambda run: run["seconds"]) for runs in zip(*turns, strict=True))
    agree(name, old["fronts"] == new["fronts"])
    label = " ".join([name, *(f"{key}={value}" for key, value in options.items())])
    speedup = old["seconds"] / new["seconds"]
    memory = f"{old['megabytes']:6.0f} {new['megabytes']:6.0f}"
    print(f"  {label:68} {old['seconds']:7.3f} {new['seconds']:7.3f} {speedup:8.2f}x {memory}", flush=True)
    return speedup, new["megabytes"] / max(old["megabytes"], 1)


def main(shared: Path) -> bool:
    print(f"  {'one rank: seconds of 0.1.3 and of this version, speed-up, MB above idle of each':68}")
    with tempfile.TemporaryDirectory() as directory:
        release = export_release(Path(os.environ.get("DAGGER_RELEASE") or directory))
        pruned, others, _ = (
            [compare_case(release, shared.resolve() / "data", *case) for case in cases]
            for cases in (PRUNED_CASES, OTHER_CASES, UNTUNED_CASES)
        )
    speedups, memory_shares = zip(*pruned, strict=True)
    mean, slowdown = geometric_mean(speedups), 1 / min(speedup for speedup, _ in others)
    return all([
        target(f"20x in geometric mean where bounds prune: {mean:.1f}x", mean >= 20),
        target(f"none of those under 4x: {min(speedups):.1f}x", min(speedups) >= 4),
        target(f"in a quarter of the memory: at most {max(memory_shares):.0%}", max(memory_shares) <= 0.25),
        target(f"the others in at most 1.25x the time: {slowdown:.2f}x", slowdown <= 1.25),
    ])  # fmt: skip
