"""Kinds of table that the peers do not take, how time grows with rows and with the DAG, and start-up."""

import os
import tempfile
from pathlib import Path

import numpy as np

from dagger.options import SearchOptions
from dagger.table.build import table_from_codes
from dagger.table.read import read_table
from scripts.benchmarks.common import best_of, command, solved, target


def generated(rows: int, values: tuple[int, ...], decisions: int = 2, sets: bool = False, ordered=()):
    """Three attributes decide, but for a fifth of the rows."""
    draw = np.random.default_rng(0)
    codes = np.array([draw.integers(0, count, rows) for count in values])
    ruled = (codes[:3] * decisions // np.array(values[:3])[:, None]).sum(axis=0) % decisions
    labels = np.where(draw.random(rows) < 0.2, draw.integers(0, decisions, rows), ruled).tolist()
    if sets:
        labels = list(map(set, zip(labels, draw.integers(0, decisions, rows).tolist(), strict=True)))
    return table_from_codes(codes, labels, ordered)


def show(name: str, table, **options) -> tuple[float, int]:
    seconds, result = solved(table, SearchOptions(**options))
    subtables, edges = result.stats["subtables"], max(result.stats["edges"], 1)
    print(f"  {name:44} {seconds:7.3f} {subtables:10,} {edges:11,} {seconds / edges * 1e9:9,.0f}", flush=True)
    return seconds / edges, edges


def main(shared: Path) -> bool:
    def public(name: str):
        return read_table(shared / "data" / "uci" / f"{name}.csv")

    print(f"  {'one rank':44} seconds  subtables       edges  ns an edge")
    show("letter, 26 decisions, depth 4", public("letter"), max_depth=4)
    show("adult, mixed types, depth 4", public("adult"), max_depth=4)
    show("magic, numeric, depth 4", public("magic"), max_depth=4)
    show("kr-vs-kp, both fronts, depth 5", public("kr-vs-kp"), max_depth=5)
    show("mushroom, all-binary, depth 2", public("mushroom"), splits="all-binary", max_depth=2)
    show("sets of 20 decisions, 5,000 rows, depth 5", generated(5000, (2,) * 20, 20, sets=True), max_depth=5)
    show("car, three more fronts", public("car"), fronts=("depth-errors", "avg-depth-errors", "depth-nodes"))
    show(
        "tic-tac-toe, optimize by depth, nodes",
        public("tic-tac-toe"),
        splits="each-value",
        by=("depth", "nodes"),
    )
    few, many = (
        show(f"{rows:,} rows x 14, depth 4", generated(rows, (4,) * 14), max_depth=4)
        for rows in (10**4, 10**5)
    )
    small, large = (show(f"300 rows x {width}", generated(300, (2,) * width)) for width in (12, 18))

    car = shared / "data" / "uci" / "car.csv"
    warm, _ = best_of(lambda: (command(car)["wall"], None), seconds=5)
    with tempfile.TemporaryDirectory() as cache:
        cold = command(car, env=os.environ | {"NUMBA_CACHE_DIR": cache})
    by_rows, by_dag, edges = many[0] / few[0], large[0] / small[0], large[1] / small[1]
    is_level = edges >= 10 and by_dag <= 1.5
    first = cold["wall"] if "Compiling" in cold["log"] else float("inf")
    return all([
        target(f"at 10x the rows, at most 10x the time per edge: {by_rows:.1f}x", by_rows <= 10),
        target(f"at {edges:.0f}x the DAG, a level time per edge: {by_dag:.2f}x", is_level),
        target(f"the whole command on car in 2 s: {warm:.2f} s", warm <= 2),
        target(f"the first ever in 45 s, saying so: {first:.0f} s", first <= 45),
    ])  # fmt: skip
