"""Peak memory of both ranks together, under a limit that stops the search."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from scripts.benchmarks.common import command, target

SECONDS = 45  # only so that the benchmark ends: beam passes can go on for long in little memory


def write_million_rows(path: Path) -> None:
    draw = np.random.default_rng(0)
    columns = {f"x{at}": draw.normal(size=10**6).round(7 if at < 4 else 2) for at in range(14)}
    columns |= {f"c{at}": draw.choice(list("abcdef"), 10**6) for at in range(6)}
    ruled = (columns["x0"] * columns["x5"] > 0.2) ^ (columns["c0"] < "c") ^ (draw.random(10**6) < 0.1)
    pd.DataFrame(columns | {"class": np.where(ruled, "yes", "no")}).to_csv(path, index=False)


def main(shared: Path) -> bool:
    held = []
    with tempfile.TemporaryDirectory() as folder:
        write_million_rows(million := Path(folder, "million.csv"))
        tables = {shared / "data" / "uci" / f"{name}.csv": 1 for name in ("kr-vs-kp", "wdbc", "adult")} | {
            million: 4
        }
        print("2 ranks under --memory-limit")
        for path, limit in tables.items():
            record = command(path, "--memory-limit", f"{limit}G", "--time-limit", SECONDS, ranks=2)
            front, peak = record["fronts"]["gm"], record["peak"] / 2**30
            ending = record["stats"]["stopped"] or "ended"
            print(
                f"  {path.stem:9} peak {peak:.2f}G of {limit}G; {len(front):,} points, down to"
                f" {front[-1]['errors']:,} errors; {ending} after {record['wall']:.1f} s",
                flush=True,
            )
            held.append(peak <= limit and len(front) > 1 and record["wall"] <= SECONDS + 2)
    return target("a result inside both limits", all(held))
