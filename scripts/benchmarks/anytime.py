"""Tables out of exact reach, under a time limit on 2 ranks: the front so far beside CART and DPDT."""

from pathlib import Path
from statistics import geometric_mean

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from dagger.driver.solve import solve_table
from dagger.options import Budget, SearchOptions
from dagger.table.read import read_table
from dagger.table.table import Table
from scripts.benchmarks.common import command, target

LIMITS = dict.fromkeys(("banknote", "wdbc", "ionosphere", "glass", "ecoli", "yeast", "wine"), 10)
LIMITS |= dict.fromkeys(("magic", "letter", "adult"), 60)
LEAVES = (8, 16, 32)
# DPDT (KDD 2025) at depth 6 on one core: its training errors, and our time limit to match them.
DPDT = {
    "numeric/fault": (307, 1.0),
    "numeric/eeg": (2943, 2.05),
    "numeric/bean": (999, 4.1),
    "uci/magic": (2495, 3.05),
}


def list_cart_points(table: Table) -> dict[int, tuple[int, int]]:
    """{max_leaf_nodes: (nodes, errors)}: every size to 64 leaves, then steps of a fifth to the whole tree."""
    columns = [
        np.asarray(attribute.values)[codes, None]
        if attribute.has_order
        else np.eye(len(attribute.values))[codes]
        for attribute, codes in zip(table.schema.attributes, table.codes, strict=True)
    ]
    rows, points, leaves = np.hstack(columns).astype(np.float32), {}, 2
    while True:
        tree = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(rows, table.decisions)
        points[leaves] = tree.tree_.node_count, int((tree.predict(rows) != table.decisions).sum())
        if tree.get_n_leaves() < leaves and leaves >= max(LEAVES):
            return points
        leaves += 1 if leaves < 64 else leaves // 5


def compare_with_cart(front: list[dict], cart: dict[int, tuple[int, int]]) -> tuple[int, list[float]]:
    """At how many sizes CART is better, and our nodes over its own for its errors at 8, 16 and 32 leaves."""
    worse = sum(
        min(p["errors"] for p in front if p["nodes"] <= nodes) > errors for nodes, errors in cart.values()
    )
    sizes = [
        min((p["nodes"] for p in front if p["errors"] <= cart[k][1]), default=np.inf) / cart[k][0]
        for k in LEAVES
    ]
    return worse, sizes


def check_against_dpdt(shared: Path, name: str) -> bool:
    table, (expected, limit) = read_table(shared / "data" / f"{name}.csv"), DPDT[name]
    options = SearchOptions("all-binary", ("gm",), max_depth=6)
    solve_table(table, options, budget=Budget(work_limit=0.5), baselines=False)  # loads the kernels
    early, late = (
        solve_table(table, options, budget=Budget(time_limit=seconds), baselines=False).points("gm")[-1][
            "errors"
        ]
        for seconds in (limit, 10)
    )
    claim = f"{name}, depth 6: DPDT's {expected} errors in {limit} s, and fewer in 10 s: {early}, {late}"
    return target(claim, early <= expected and late < expected)


def main(shared: Path) -> bool:
    ratios, worse_sizes, overruns = [], 0, []
    print("Fewer nodes than CART for its errors at 8, 16 and 32 leaves")
    for name, limit in LIMITS.items():
        path = shared / "data" / "uci" / f"{name}.csv"
        table = read_table(path)
        cart = list_cart_points(table)
        two_numeric = len(table.schema.decisions) == 2 and all(
            each.has_order for each in table.schema.attributes
        )
        for splits in ("all-binary", "best-binary"):
            record = command(path, "--splits", splits, "--time-limit", limit, ranks=2)
            worse, sizes = compare_with_cart(record["fronts"]["gm"], cart)
            worse_sizes += worse if splits == "all-binary" or two_numeric else 0
            ratios += sizes if splits == "all-binary" and not record["exact"] else []
            overruns.append(record["wall"] - limit)
            fewer = " ".join(f"{1 - size:4.0%}" for size in sizes)
            ending = "exact" if record["exact"] else record["stats"]["stopped"] or "ended"
            print(
                f"  {name:11} {splits:12} {fewer}   CART better at {worse} of"
                f" {len(cart)} sizes; {ending} after {record['wall']:.1f} s",
                flush=True,
            )
    saved = 1 - geometric_mean(ratios)
    return all([
        *(check_against_dpdt(shared, name) for name in DPDT),
        target(f"never more errors than CART: {worse_sizes} sizes", worse_sizes == 0),
        target(f"45% fewer nodes in geometric mean: {saved:.1%}", saved >= 0.45),
        target(f"the time limit kept to within 2 s: {max(overruns):+.1f} s", max(overruns) <= 2),
    ])  # fmt: skip
