"""Prediction beside scikit-learn's tree of the same size, and what saving and reporting a result cost."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from dagger import solve
from dagger.arrays import compute_offsets
from dagger.options import SearchOptions
from dagger.report.page import write_report
from dagger.report.summary import summary_lines
from dagger.result.result import Result
from dagger.result.store import load_result, save_result
from dagger.table.describe import describe
from dagger.table.example import balance_scale
from dagger.table.read import read_table
from dagger.tree.forest import Forest
from dagger.tree.graph import take
from dagger.tree.nodes import Nodes
from scripts.benchmarks.common import seconds

MOST_REPORT_SECONDS = 1


def generated(rows: int, seed: int):
    """Twenty numbers, exact in 32 bits as scikit-learn needs; six decide, with noise."""
    draw = np.random.default_rng(seed)
    values = draw.integers(0, 1024, (rows, 20)) / 8
    return values, (values[:, :6].sum(axis=1) + draw.normal(0, 40, rows) > 384).astype(np.int64)


def as_forest(cart: DecisionTreeClassifier, table) -> Forest:
    """The same tree in our arrays, so that both sides do the same work."""
    tree, none = cart.tree_, np.zeros(0, np.int32)
    inner = tree.children_left >= 0
    above = np.full(tree.node_count, -1, np.int32)
    for index, attribute in enumerate(table.schema.attributes):
        own = tree.feature == index
        above[own] = np.searchsorted(attribute.values, tree.threshold[own], side="right")
    counts = np.rint(tree.value[:, 0] * tree.n_node_samples[:, None]).astype(np.int64)
    counts = counts[:, list(map(int, table.schema.decisions))]
    held = (counts > 0) & ~inner[:, None]
    nodes = Nodes(
        attribute=np.where(inner, tree.feature, -1).astype(np.int32),
        below=np.where(inner, above - 1, above),
        above=above,
        decision=counts.argmax(axis=1).astype(np.int32),
        rows=counts.sum(axis=1),
        errors=counts.min(axis=1),
        child_start=compute_offsets(2 * inner),
        children=np.column_stack([tree.children_left, tree.children_right])[inner].ravel().astype(np.int32),
        route_start=compute_offsets(0 * inner),
        route_code=none,
        route_child=none,
        count_start=compute_offsets(held.sum(axis=1)),
        count_decision=held.nonzero()[1].astype(np.int32),
        count_rows=counts[held],
    )
    return Forest(table.schema, nodes, np.zeros(1, np.int32))


def growth(forest: Forest) -> Forest:
    """A front like a greedy tree's: its k-th tree has the first k splits, and shares all but one path."""
    nodes = forest.nodes
    splits = np.flatnonzero(nodes.attribute >= 0)
    pairs = dict(zip(splits.tolist(), nodes.children.reshape(-1, 2).tolist(), strict=True))
    parent = {child: node for node, pair in pairs.items() for child in pair}
    latest = list(range(len(nodes.attribute)))  # each node's newest copy; the first copies are leaves
    originals, children, roots = list(latest), [], [0]
    for node in sorted(pairs, key=pairs.get):
        while node is not None:
            children += [latest[child] for child in pairs[node]]
            latest[node] = len(originals)
            originals.append(node)
            node = parent.get(node)
        roots.append(latest[0])
    last = len(originals) - 1  # numbered backwards, so that children follow their parents
    inner = np.arange(len(originals)) <= last - len(latest)
    copies = take(nodes, np.array(originals[::-1]))
    front = copies._replace(
        **{name: np.where(inner, getattr(copies, name), -1) for name in ("attribute", "below", "above")},
        child_start=compute_offsets(2 * inner),
        children=(last - np.array(children, np.int32).reshape(-1, 2)[::-1]).ravel(),
        count_start=compute_offsets(~inner),
        count_decision=copies.decision[~inner],
        count_rows=(copies.rows - copies.errors)[~inner],
    )
    return Forest(forest.schema, front, last - np.array(roots, np.int32))


def prediction(values, labels, table) -> bool:
    print("predict on an array of 20 columns (target: no slower than scikit-learn's tree)")
    held, new = True, generated(1_000_000, 1)[0]
    for leaves in (3, 32, 250, 5000):
        cart = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(values, labels)
        tree = as_forest(cart, table).tree(0)
        assert (tree.apply(new) == cart.apply(new)).all()
        for rows in (
            new[:1],
            new[:10_000],
            new,
            new.astype(np.float32),
            np.asfortranarray(new),
            new.astype(int),
        ):
            ours, theirs = seconds(tree.predict, rows), seconds(cart.predict, rows)
            layout = f"{rows.dtype}{' by column' * (not rows.flags.c_contiguous)}"
            print(
                f"  {tree.nodes:5,} nodes, {len(rows):9,} rows of {layout:17} {1000 * ours:7.2f} ms, "
                f"scikit-learn {1000 * theirs:7.2f} ms: {theirs / ours:.1f}x"
            )
            held &= ours <= theirs
    return held


def writing(name: str, result: Result) -> float:
    """Prints what a run spends on its files, and returns the report's share."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        saving = seconds(save_result, result, folder, repeats=1)
        reporting = seconds(lambda: (write_report(result, folder), summary_lines(result)), repeats=1)
        loading = seconds(load_result, folder, repeats=1)
        size = (folder / "report.html").stat().st_size / 1e6
    nodes = sum(len(front.nodes.attribute) for front in result.fronts.values())
    print(
        f"  {name}, {nodes:,} nodes: save {saving:.3f} s, load {loading:.3f} s, "
        f"report and summary {reporting:.3f} s, page {size:.2f} MB"
    )
    return reporting


def reports() -> bool:
    print(f"Writing results (target: the report and summary take under {MOST_REPORT_SECONDS} s)")
    held = writing("balance-scale", solve(balance_scale())) < MOST_REPORT_SECONDS
    values, labels = generated(500_000, 0)
    values = values[:, :4]  # with fewer attributes than decide, the tree must memorise
    table = read_table(values, decisions=labels)
    for points in (5_000, 50_000):
        cart = DecisionTreeClassifier(max_leaf_nodes=points, random_state=0).fit(values, labels)
        front = growth(as_forest(cart, table))
        fronts = {"gm": front, "greedy": replace(front)}
        result = Result(fronts, {}, False, [], describe(table), SearchOptions(), {}, "")
        held &= writing(f"two fronts of {len(front):,} points", result) < MOST_REPORT_SECONDS
    return held


def main(shared: Path) -> bool:
    values, labels = generated(60_000, 0)
    table = read_table(values, decisions=labels)
    held = prediction(values, labels, table)
    return reports() and held
