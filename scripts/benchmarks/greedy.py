"""Algorithm U: beside scikit-learn's CART, on wide multi-label tables, and on a million rows."""

from pathlib import Path

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from dagger.greedy.algorithm_u import algorithm_u
from dagger.greedy.baselines import merged_baselines
from dagger.options import UNCERTAINTIES
from dagger.table.build import table_from_codes
from dagger.table.merge import merge_rows
from dagger.table.read import read_table
from scripts.benchmarks.common import seconds


def generated(rows: int, attributes: int, values: int):
    """Two attributes decide, and a fifth of the decisions are flipped."""
    draw = np.random.default_rng(0)
    codes = draw.integers(0, values, (attributes, rows), dtype=np.int32)
    decisions = (codes[0] >= values // 2) ^ (codes[1] < values / 3) ^ (draw.random(rows) < 0.2)
    return table_from_codes(codes, decisions.astype(np.int32), ordered=range(attributes))


def main(shared: Path) -> bool:
    held = True
    letter = read_table(shared / "data" / "uci" / "letter.csv")
    algorithm_u(letter)  # loads the kernel
    print("U on 20,000 rows x 16 attributes (target: no slower than CART)")
    for name, table in (("letter", letter), ("generated, 2 values", generated(20_000, 16, 2))):
        cart = seconds(
            DecisionTreeClassifier(random_state=0).fit, table.codes.T.astype(np.float32), table.decisions
        )
        for heuristic in UNCERTAINTIES:
            ours = seconds(algorithm_u, table, heuristic)
            print(f"  {name:20} {heuristic:19} {ours:.3f} s, CART {cart:.3f} s: {cart / ours:.1f}x")
            held &= ours <= cart or heuristic != "misclassification"

    print("Merging and U on multi-label tables")
    for name, limit in (("bibtex", 1), ("delicious", 5)):
        table = read_table(shared / "data" / "multilabel" / f"{name}.arff")
        for approach in ("mvd", "mcd", "gd"):
            ours = seconds(lambda *merging: algorithm_u(merge_rows(*merging)), table, approach, repeats=1)
            print(f"  {name:10} {approach:4} {ours:.2f} s (target: under {limit} s)")
            held &= ours < limit

    print("The three baselines of a run, on 1,000,000 rows x 20 attributes")
    for values in (2, 10, 1_000_000):
        ours = seconds(merged_baselines, generated(1_000_000, 20, values), repeats=1)
        print(f"  {values:>9,} values each: {ours:.1f} s")
    return held
