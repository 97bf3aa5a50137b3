"""Compare trees and counts with 0.1.3's on random tables: python scripts/compare_releases.py [COUNT]."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
_WORKER = """
import hashlib, random, sys
import numpy as np
from dagger.driver.solve import solve_table
from dagger.options import SearchOptions
from dagger.table.build import table_from_codes

def describe(nodes, node):
    routes = slice(*nodes.route_start[node : node + 2])
    children = nodes.children[slice(*nodes.child_start[node : node + 2])]
    split = [int(array[node]) for array in (nodes.attribute, nodes.below, nodes.above, nodes.decision)]
    return split, nodes.route_code[routes].tolist(), nodes.route_child[routes].tolist(), [
        describe(nodes, child) for child in children]

for seed in range(int(sys.argv[1])):
    draw, rng = random.Random(seed), np.random.default_rng(seed)
    splits = draw.choice(["best-binary"] * 2 + ["each-value", "all-binary"])
    count, attribute_count = draw.randint(15, 60), draw.randint(2, 4 if splits == "all-binary" else 6)
    values = [draw.choice([2, 2, 3, 4, 9]) for _ in range(attribute_count)]
    ordered = {index for index, each in enumerate(values) if each > 4 or draw.random() < 0.3}
    codes, classes = np.array([rng.integers(0, each, count) for each in values]), draw.choice([2, 2, 3, 5])
    is_noise = rng.random(count) < draw.choice([0.05, 0.2, 0.5])
    rule = (codes[0] + codes[1] // 2) % classes
    labels = np.where(is_noise, rng.integers(0, classes, count), rule).tolist()
    if draw.random() < 0.2:
        labels = [{label, *rng.integers(0, classes, rng.integers(0, 2)).tolist()} for label in labels]
    table = table_from_codes(codes, labels, ordered, rng.integers(1, draw.choice([2, 2, 5]), count))
    options = draw.choice([{}, {}, {"fronts": "gm"}, {"max_nodes": draw.randint(3, 25)},
        {"fronts": "gm,depth-errors"}, {"by": draw.sample(["nodes", "depth", "leaves", "avg-depth"], 2)}])
    options |= {"max_depth": draw.choice([None, None, 2, 3, 4, 5]), "min_leaf": draw.choice([1, 1, 1, 3])}
    result = solve_table(table, SearchOptions(splits, **options), baselines=False)
    fronts = (result.fronts[name] for name in sorted(result.fronts))
    trees = [[describe(front.nodes, root) for root in front.roots] for front in fronts]
    print(seed, hashlib.sha256(repr((trees, result.exact, result.optimum)).encode()).hexdigest())
"""


def run_searches(source: Path, count: int) -> list[str]:
    command, environment = (
        [sys.executable, "-c", _WORKER, str(count)],
        os.environ | {"PYTHONPATH": str(source)},
    )
    return subprocess.check_output(command, cwd=source, env=environment, text=True).splitlines()


def main(count: int) -> bool:
    sys.path.insert(0, str(ROOT))
    from scripts.benchmarks.previous_release import export_release

    with tempfile.TemporaryDirectory() as directory:
        expected = run_searches(export_release(Path(os.environ.get("DAGGER_RELEASE") or directory)), count)
    seeds = [
        line.split()[0]
        for line, other in zip(run_searches(ROOT, count), expected, strict=True)
        if line != other
    ]
    print(
        f"{count - len(seeds):,} of {count:,} searches agree"
        + "".join(f"; not seed {seed}" for seed in seeds)
    )
    return not seeds


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if len(sys.argv) > 1 else 3000))
