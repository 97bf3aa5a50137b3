"""Whole fronts under a depth limit, beside STreeD's whole front and its single tree."""

import re
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

from dagger.options import SearchOptions
from dagger.table.read import read_table
from scripts.benchmarks.common import agree, solved, target
from scripts.check_fronts import errors_by_splits

# The others take STreeD too long at depth 6, or for a whole front.
SMALL_TABLES = ("anneal", "kr-vs-kp", "lymph", "primary-tumor", "soybean", "tic-tac-toe", "vote", "zoo-1")
# In a process of its own, since its front is only in its log.
_PEER = """
import sys, time, numpy, pystreed
rows, depth, whole = numpy.loadtxt(sys.argv[1], dtype=int), int(sys.argv[2]), sys.argv[3] == "True"
model = pystreed.STreeDClassifier(max_depth=depth, all_trees=whole, verbose=whole)
started = time.perf_counter()
model.fit(rows[:, 1:], rows[:, 0])
print("RESULT", time.perf_counter() - started, (model.predict(rows[:, 1:]) != rows[:, 0]).sum())
"""


def run_streed(path: Path, depth: int, whole: bool) -> tuple[float, list[int]]:
    """Its seconds, and its errors with 1, 2, ... splits, or those of its one tree."""
    command = [sys.executable, "-c", _PEER, str(path), str(depth), str(whole)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    seconds, errors = re.findall(r"RESULT (\S+) (\d+)", log)[0]
    return float(seconds), list(map(int, re.findall(r"Solution =\s*(\d+)", log) if whole else [errors]))


def main(shared: Path) -> bool:
    fronts, singles, missed = {}, {}, []
    print("GM front and trees on one rank, in seconds")
    print("  table          depth     ours  STreeD's front   its one tree")
    for path in sorted((shared / "data" / "binary").glob("*.txt")):
        table = read_table(path)
        for depth in (4, 5, 6) if path.stem in SMALL_TABLES else (4, 5):
            options = SearchOptions(fronts=("gm",), max_depth=depth)
            ours, result = solved(table, options, 3)
            errors, line = errors_by_splits(result, 2**depth), f"  {path.stem:16} {depth} {ours:9.3f}"
            single, (least,) = run_streed(path, depth, False)
            agree(f"{path.stem}, depth {depth}", least == errors[-1])
            has_front = depth == 5 and path.stem in SMALL_TABLES
            if has_front:
                whole, theirs = run_streed(path, depth, True)
                # STreeD is one error too high at a few sizes; scripts/check_fronts.py has the right answers.
                agree(
                    path.stem,
                    bool(theirs) and all(0 <= a - b <= 1 for a, b in zip(theirs, errors[1:], strict=False)),
                )
                fronts[path.stem] = whole / ours
            if depth < 6 and ours > (single / 5 if single > 0.5 else single + 0.1):
                missed.append(f"{path.stem} {depth}")
            if single > 1:
                singles[f"{path.stem} {depth}"] = single / ours
            line += f" {whole:8.2f} {whole / ours:5.1f}x" if has_front else " " * 16
            print(f"{line} {single:7.2f} {single / ours:5.1f}x", flush=True)
    mean, least_gain = geometric_mean(fronts.values()), min(singles.values())
    return all([
        target(f"30x its whole front in geometric mean: {mean:.1f}x", mean >= 30),
        target(f"none under 10x: {min(fronts.values()):.1f}x", min(fronts.values()) >= 10),
        target(f"4x its one tree wherever that takes over 1 s: {least_gain:.1f}x", least_gain >= 4),
        target(f"depths 4 and 5: 5x its one tree if over 0.5 s, else within 0.1 s; not {missed}", not missed),
    ])  # fmt: skip
