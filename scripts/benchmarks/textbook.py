"""Both fronts with no limits: beside the textbook algorithm in C++, on two ranks, without beam passes."""

import json
import os
import subprocess
import tempfile
from fractions import Fraction
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from scripts.benchmarks.common import (
    LARGE,
    agree,
    best_in_turns,
    command,
    large_arguments,
    solved_by_command,
    target,
)

_SECONDS_OF_TURNS = 45  # at least, since short runs vary most


def fronts(gm: list, lm: list) -> tuple:
    return gm, [(nodes, Fraction(errors, rows)) for nodes, errors, rows in lm]


def fronts_in(record: dict) -> tuple:
    return fronts(*([list(point.values()) for point in record["fronts"][name]] for name in ("gm", "lm")))


def fastest(arguments: list) -> list[tuple[float, dict]]:
    """On one rank, on two, and on one with no beam passes. They take turns, and each has its best time."""
    ways = {}, {"ranks": 2}, {"env": os.environ | {"DAGGER_OFF": "narrow"}}
    runs = (partial(solved_by_command, *arguments, **way) for way in ways)
    return best_in_turns(*runs, seconds=_SECONDS_OF_TURNS)


def main(shared: Path) -> bool:
    gains, speedups, peaks, overheads = [], [], [], []
    command()  # compiles the kernels
    print("Both fronts, no limits, in seconds")
    print("  table           subtables    C++  1 rank         2 ranks       peak GB   beam passes off")
    with tempfile.TemporaryDirectory() as folder:
        reference, source = Path(folder, "reference"), Path(__file__).with_name("reference.cpp")
        subprocess.run(["g++", "-O3", "-march=native", "-std=c++17", source, "-o", reference], check=True)
        for name, splits in LARGE.items():
            arguments = large_arguments(shared, name)
            theirs = json.loads(subprocess.check_output([reference, arguments[0], splits, "categorical"]))
            (one, first), (two, second), (plain, _) = fastest(arguments)
            agree(name, fronts(theirs["gm"], theirs["lm"]) == fronts_in(first) == fronts_in(second))
            gains.append(theirs["cpu_s"] / one)
            speedups += [one / two] if one >= 3 else []
            peaks += [command(*arguments, ranks=ranks)["peak"] / 1e9 for ranks in (1, 2)]
            overheads.append(one / plain - 1)
            print(
                f"  {name:14} {first['stats']['subtables']:10,} {theirs['cpu_s']:6.1f}"
                f" {one:6.2f} {gains[-1]:5.1f}x {two:7.2f} {one / two:4.2f}x"
                f" {peaks[-2]:6.2f} {peaks[-1]:5.2f} {plain:7.2f} {overheads[-1]:+5.0%}",
                flush=True,
            )
    mean, slowest = geometric_mean(gains), min(speedups, default=float("inf"))
    return all([
        target(f"8x the C++ in geometric mean: {mean:.1f}x", mean >= 8),
        target(f"none under 4x: {min(gains):.1f}x", min(gains) >= 4),
        target(f"1.7x on 2 ranks, on runs of 3 s or more: {slowest:.2f}x", slowest >= 1.7),
        target(f"peak memory under 1.5 GB: {max(peaks):.2f} GB", max(peaks) < 1.5),
        target(f"beam passes add at most 15%: {max(overheads):+.0%}", max(overheads) <= 0.15),
    ])  # fmt: skip
