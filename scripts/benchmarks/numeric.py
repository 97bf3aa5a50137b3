"""Exact fronts over every threshold of numeric attributes, beside pycontree's one tree."""

from functools import partial
from pathlib import Path

import numpy as np
from pycontree import ConTree

from dagger.driver.solve import solve_table
from dagger.options import Budget, SearchOptions
from dagger.table.read import read_table
from dagger.table.table import Table
from scripts.benchmarks.common import agree, best_of, target, timed

MAX_PEER_SECONDS = 60  # at depth 4, a table that takes pycontree longer is skipped
MAX_BOTH_FRONTS_RATIO = 5


def time_fronts(
    table: Table, fronts: tuple[str, ...], depth: int, timeout: float
) -> tuple[float, int | None]:
    """The seconds and the least errors; infinity and None if the fronts are not exact within `timeout`."""

    def solve():
        options = SearchOptions("all-binary", fronts, max_depth=depth)
        result = solve_table(table, options, budget=Budget(time_limit=timeout), baselines=False)
        if not result.exact:
            return np.inf, None
        return result.stats["seconds"]["solve"], result.points("gm")[-1]["errors"]

    return best_of(solve)


def main(shared: Path) -> bool:
    missed, slow_with_lm = [], []
    print(
        "all-binary fronts on one rank, in seconds\n  table    depth  errors       GM  GM and LM  pycontree"
    )
    for path in sorted((shared / "data" / "numeric").glob("*.csv")):
        table = read_table(path)
        columns = zip(table.schema.attributes, table.codes, strict=True)
        rows = np.column_stack([np.take(attribute.values, codes) for attribute, codes in columns])
        for depth in (2, 3, 4):
            name = f"{path.stem} {depth}"
            model = ConTree(max_depth=depth, time_limit=MAX_PEER_SECONDS if depth == 4 else 10**6)
            peer_seconds, _ = best_of(partial(timed, partial(model.fit, rows, table.decisions)))
            if depth == 4 and peer_seconds >= MAX_PEER_SECONDS:
                break
            expected_errors = int((model.predict(rows) != table.decisions).sum())
            seconds, errors = time_fronts(table, ("gm",), depth, 2 * peer_seconds + 10)
            agree(name, errors in (None, expected_errors))
            if seconds > (peer_seconds / 2 if peer_seconds > 0.5 else peer_seconds + 0.1):
                missed.append(name)
            both_seconds = np.nan
            if depth < 4 and errors is not None:
                both_seconds, errors = time_fronts(table, ("gm", "lm"), depth, 10 * seconds + 1)
                agree(f"{name}, with LM", errors in (None, expected_errors))
            if depth < 4 and not both_seconds <= MAX_BOTH_FRONTS_RATIO * seconds:
                slow_with_lm.append(name)
            times = f"{seconds:8.3f} {both_seconds:10.3f} {peer_seconds:10.3f}"
            print(f"  {name:>14} {expected_errors:7} {times}", flush=True)
            if peer_seconds >= MAX_PEER_SECONDS:
                break
    return all([
        target(f"half its time if over 0.5 s, else within 0.1 s; missed: {missed}", not missed),
        target(f"both fronts in {MAX_BOTH_FRONTS_RATIO}x GM alone; missed: {slow_with_lm}", not slow_with_lm),
    ])  # fmt: skip
