"""Check every front in a folder of right answers: python scripts/check_fronts.py FOLDER.

It runs under mpirun too. FOLDER holds expected/fronts/*.json, bounded.json and depth-limited.json,
and the tables that they name.
"""

import json
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np

from dagger.cluster.launch import get_communicator
from dagger.driver.solve import solve_table
from dagger.options import SearchOptions
from dagger.table.options import TableOptions
from dagger.table.read import read_table


def problem_of(shared: Path, expected: dict):
    words = expected["options"].split()
    flags = dict(zip(words[::2], words[1::2], strict=True))
    table = read_table(shared / expected["table"], TableOptions(categorical=flags.get("--categorical", ())))
    max_nodes = int(flags["--max-nodes"]) if "--max-nodes" in flags else None
    return table, SearchOptions(splits=flags.get("--splits", "best-binary"), max_nodes=max_nodes)


def has_rounded_fronts(result, expected: dict) -> bool:
    """For bounded.json, whose error rates have ten digits."""
    gm, lm = result.fronts["gm"].measures, result.fronts["lm"].measures
    has_gm = np.column_stack((gm.nodes, gm.errors)).tolist() == expected["gm"]
    nodes, rates = zip(*expected["lm"], strict=True)
    return result.exact and has_gm and tuple(lm.nodes) == nodes and np.allclose(lm.lm, rates, 0, 1e-9)


def has_fronts(result, expected: dict) -> bool:
    def rates(points):
        return [(nodes, Fraction(errors, rows)) for nodes, errors, rows in points]

    gm, lm = ([list(point.values()) for point in result.points(name)] for name in ("gm", "lm"))
    return result.exact and gm == expected["gm"] and rates(lm) == rates(expected["lm"])


def errors_by_splits(result, count: int) -> list[int]:
    """The fewest errors with at most 0, 1, ... splits."""
    front = result.fronts["gm"].measures
    return front.errors[front.nodes.searchsorted(2 * np.arange(count) + 1, "right") - 1].tolist()


def main(shared: Path) -> bool:
    communicator, verdicts = get_communicator(), []

    def tell(name: str, right: bool, result) -> None:
        verdicts.append(right)
        if communicator.rank == 0:
            print(f"{'ok   ' if right else 'WRONG'} {name:45} {result.stats['seconds']['solve']:7.2f} s")

    for path in sorted((shared / "expected" / "fronts").glob("*.json")):
        expected = json.loads(path.read_bytes())
        result = solve_table(*problem_of(shared, expected), communicator=communicator, with_cv=False)
        tell(path.stem, has_fronts(result, expected), result)
    for expected in json.loads((shared / "expected" / "bounded.json").read_bytes()):
        result = solve_table(*problem_of(shared, expected), communicator=communicator)
        tell(f"{expected['table']} {expected['options']}", has_rounded_fronts(result, expected), result)
    for name, depths in json.loads((shared / "expected" / "depth-limited.json").read_bytes()).items():
        table = read_table(shared / "data" / "binary" / f"{name}.txt")
        for depth, errors in depths.items():
            result = solve_table(
                table,
                SearchOptions(fronts=("gm",), max_depth=int(depth)),
                communicator=communicator,
                with_cv=False,
            )
            tell(
                f"{name}, depth {depth}",
                result.exact and errors_by_splits(result, len(errors)) == errors,
                result,
            )
    return bool(verdicts) and all(verdicts)


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1])))
