"""Every command that uses a result, and every Python entry point, on tables of three sizes."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import dagger
from dagger.tree.tree import EXPORTS

SIZES, DEPTH = (300, 30_000, 300_000), 3
MOST_GROWTH = 15  # of the time, at ten times the rows
MOST_SMALL_SECONDS = 2.0
_NOISE = 0.05  # seconds below which a ratio says nothing


def generated(rows: int) -> pd.DataFrame:
    """Numbers, gaps, words and dates; four columns decide, with noise."""
    draw = np.random.default_rng(rows)
    frame = pd.DataFrame(
        {
            "amount": draw.lognormal(7, 1, rows).round(2),
            "age": np.where(draw.random(rows) < 0.05, np.nan, draw.integers(18, 80, rows)),
            "change": draw.normal(size=rows).round(3),
            "visits": draw.poisson(3, rows),
            "region": draw.choice(["north", "south", "east", "west", "overseas"], rows),
            "plan": draw.choice(["basic", "plus", "pro-rata"], rows),
            "member": draw.random(rows) < 0.3,
            "opened": np.datetime64("2024-01-01") + draw.integers(0, 700, rows),
        }
    )
    score = np.log(frame.amount) - 7 + frame.change + (frame.region == "south") - frame.member
    return frame.assign(
        outcome=np.array(["pay", "review", "reject"])[
            np.digitize(score + draw.normal(0, 0.3, rows), [0, 1.5])
        ]
    )


def command(*arguments: object) -> None:
    line = [sys.executable, "-m", "dagger", *map(str, arguments)]
    subprocess.run(line, cwd=Path(__file__).parents[2], stdout=subprocess.DEVNULL, check=True)


def timings(rows: int, folder: Path) -> dict[str, float]:
    seconds: dict[str, float] = {}

    def timed(name: str, function: Callable[..., Any], *arguments: object) -> Any:
        start = time.perf_counter()
        value = function(*arguments)
        seconds[name] = time.perf_counter() - start
        return value

    frame, path, run = generated(rows), folder / "table.csv", folder / "run"
    frame.to_csv(path, index=False)
    X, y = frame.drop(columns="outcome"), frame["outcome"]
    table = timed("read_table, file", dagger.read_table, path)
    timed("read_table, DataFrame", dagger.read_table, frame)
    result = timed("solve", partial(dagger.solve, table, max_depth=DEPTH))
    timed("Result.save", result.save, run)
    timed("load", dagger.load, run)
    timed("Result.predict", result.predict, X)
    model = timed("classifier fit", dagger.DaggerClassifier(max_depth=DEPTH).fit, X, y)
    timed("classifier predict", model.predict, X)
    timed("classifier predict_proba", model.predict_proba, X)
    timed("inspect", command, "inspect", path)
    for form in EXPORTS:  # algorithm U's tree grows with the table
        timed(f"show --as {form}", command, "show", run, "--tree", "greedy-mvd", "--as", form)
    timed("predict", command, "predict", run, path)
    timed("predict --probabilities", command, "predict", run, path, "--probabilities")
    timed("report", command, "report", run)
    print(f"{rows:,} rows: depth {DEPTH}; show prints {result.tree('greedy-mvd').nodes:,} nodes")
    return seconds


def main(shared: Path) -> bool:
    X, y = generated(50).drop(columns="outcome"), np.arange(50) % 3
    for weight in (1, 10**4):  # loads the kernels: tables of many rows have their own
        dagger.DaggerClassifier(max_depth=DEPTH).fit(X, y, sample_weight=np.full(50, weight)).predict(X)
    with tempfile.TemporaryDirectory() as folder:
        columns = [timings(rows, Path(tempfile.mkdtemp(dir=folder))) for rows in SIZES]
    print(
        f"Seconds; commands include starting Python (targets: under {MOST_SMALL_SECONDS} s on the small "
        f"table, and at most {MOST_GROWTH} times as long at ten times the rows)"
    )
    print(" " * 26 + "".join(f"{rows:10,}" for rows in SIZES) + "    growth")
    holds = True
    for name in columns[0]:
        small, large, larger = (column[name] for column in columns)
        within = small < MOST_SMALL_SECONDS and larger <= MOST_GROWTH * max(large, _NOISE)
        times = f"{small:10.3f}{large:10.3f}{larger:10.3f}{larger / large:10.1f}"
        print(f"{name:26}{times}{'' if within else '  missed'}")
        holds &= within
    return holds
