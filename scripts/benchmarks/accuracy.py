"""The default tree beside CART pruned by cross-validation, in repeated outer cross-validation."""

import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from dagger import read_table, solve
from dagger.driver.solve import solve_table
from dagger.options import Budget, SearchOptions
from dagger.study.cart import encode_cart_inputs
from dagger.study.folds import split_dataset
from dagger.table.dataset import read_dataset
from dagger.table.fit import fit_table
from dagger.table.options import TableOptions
from dagger.table.rows import table_rows
from dagger.table.table import Table
from dagger.validation.folds import Fold
from scripts.benchmarks.common import target

TABLES = (
    "uci/adult", "uci/balance-scale", "uci/banknote", "uci/breast-cancer", "uci/breast-cancer-wisconsin",
    "uci/car", "uci/ecoli", "applied/german-credit", "uci/glass", "uci/house-votes-84", "uci/ionosphere",
    "uci/kr-vs-kp", "applied/mammography", "numeric/raisin", "numeric/rice", "applied/telco",
    "uci/tic-tac-toe", "uci/wdbc", "numeric/wilt", "uci/wine", "uci/yeast",
)  # fmt: skip
UNTUNED_TABLES = TABLES[2::3]  # no choice of the selection rule has seen these
REPEAT_COUNT, FOLD_COUNT = 2, 5
WORK_LIMIT = 1.0  # of each search
LARGE_TABLES = ("uci/letter", "uci/magic", "uci/nursery", "numeric/bean", "numeric/eeg")  # only timed
MAX_SMALL_ROW_COUNT = 5000


def generate_outer_folds(shared: Path, name: str) -> Iterator[Fold]:
    options = TableOptions()
    dataset = read_dataset(shared / "data" / f"{name}.csv", options)
    table = fit_table(dataset, options)
    for seed in range(REPEAT_COUNT):
        yield from split_dataset(dataset, table, options, FOLD_COUNT, seed)


def count_pruned_errors(model: DecisionTreeClassifier, X, y, alphas: np.ndarray) -> np.ndarray:
    """[alpha] the errors on (X, y) of `model` at that `ccp_alpha`, without a fit for each."""
    tree = model.tree_
    counts = model.decision_path(X).T @ np.eye(max(y.max(), model.classes_.max()) + 1)[y]
    decisions = model.classes_[tree.value[:, 0].argmax(axis=1)]
    leaf_errors = counts.sum(axis=1) - counts[np.arange(tree.node_count), decisions]
    costs = (tree.impurity * tree.n_node_samples / tree.n_node_samples[0])[:, None] + alphas
    errors = np.repeat(leaf_errors[:, None], len(alphas), axis=1)
    for node in reversed(np.flatnonzero(tree.children_left >= 0)):
        left, right = tree.children_left[node], tree.children_right[node]
        is_split = costs[left] + costs[right] < costs[node]
        np.add(costs[left], costs[right], out=costs[node], where=is_split)
        np.add(errors[left], errors[right], out=errors[node], where=is_split)
    return errors[0]


def score_cart(fold: Fold) -> tuple[int, int]:
    """The held-out errors and nodes of CART at the largest `ccp_alpha` with the least 5-fold error."""
    X, y = encode_cart_inputs(table_rows(fold.training)), fold.training.decisions
    path = np.unique(
        DecisionTreeClassifier(random_state=0).cost_complexity_pruning_path(X, y).ccp_alphas.clip(0)
    )
    alphas = np.append(np.sqrt(path[:-1] * path[1:]), 1.0)  # Breiman's geometric midpoints, and the root
    errors = np.zeros(len(alphas))
    for training, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        model = DecisionTreeClassifier(random_state=0).fit(X[training], y[training])
        errors += count_pruned_errors(model, X[test], y[test], alphas)
    alpha = alphas[errors == errors.min()][-1]
    model = DecisionTreeClassifier(random_state=0, ccp_alpha=alpha).fit(X, y)
    return fold.count_errors(model.predict(encode_cart_inputs(fold.test))), model.tree_.node_count


def score_default_tree(fold: Fold) -> tuple[int, int]:
    tree = solve(fold.training, work_limit=WORK_LIMIT).tree()
    return fold.count_errors(tree.decide(fold.test)), tree.nodes


def compare_on_table(shared: Path, name: str) -> tuple[float, float]:
    """Prints a Markdown row. Returns the accuracy gain in points, and the ratio of the mean nodes."""
    folds = list(generate_outer_folds(shared, name))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a class has under 5 rows
        scores = np.array([[score_default_tree(fold), score_cart(fold)] for fold in folds])
    row_count = sum(len(fold.test) for fold in folds) // REPEAT_COUNT
    accuracies = 100 - 100 * scores[:, :, 0].sum(axis=0) / (REPEAT_COUNT * row_count)
    nodes, gain = scores[:, :, 1].mean(axis=0), accuracies[0] - accuracies[1]
    print(
        f"| {Path(name).name} | {row_count:,} | {accuracies[0]:.1f} | {accuracies[1]:.1f} | {gain:+.1f} "
        f"| {nodes[0]:.0f} | {nodes[1]:.0f} |",
        flush=True,
    )
    return gain, nodes[0] / nodes[1]


def compare_accuracy(shared: Path) -> bool:
    print("| table | rows | cv tree, % | CART, % | difference | nodes | CART's nodes |\n|---|" + "---:|" * 6)
    tuned = [compare_on_table(shared, name) for name in TABLES if name not in UNTUNED_TABLES]
    untuned = [compare_on_table(shared, name) for name in UNTUNED_TABLES]
    are_met = []
    for title, rows in (("tuned", tuned), ("left out", untuned), ("all", tuned + untuned)):
        gains, ratios = np.array(rows).T
        ratio = np.exp(np.log(ratios).mean())
        are_met += [
            target(f"{title}: mean accuracy {gains.mean():+.2f} points, at least +0.5", gains.mean() >= 0.5),
            target(f"{title}: {ratio:.2f} times CART's nodes, at most 1", ratio <= 1),
            target(f"{title}: worst table {gains.min():+.2f} points, at least -1.5", gains.min() >= -1.5),
        ]
    return all(are_met)


def measure_overhead(shared: Path) -> bool:
    """Cross-validation precedes the search and does not depend on its budget, so a tiny one isolates it."""

    def measure_seconds(table: Table, cv: bool) -> float:
        started = time.process_time()
        solve_table(table, SearchOptions(cv=cv), Budget(work_limit=1e-9), baselines=False, with_cv=True)
        return time.process_time() - started

    small, large = [], []
    for name in (*TABLES, *LARGE_TABLES):
        table = read_table(shared / "data" / f"{name}.csv")
        measure_seconds(table, cv=False)  # loads the kernels
        seconds = measure_seconds(table, cv=True) - measure_seconds(table, cv=False)
        (small if table.rows <= MAX_SMALL_ROW_COUNT else large).append(seconds)
    return all(
        [
            target(
                f"cross-validation takes {min(small):.2f} to {max(small):.2f} s on small tables, at most 1",
                max(small) <= 1,
            ),
            target(
                f"and {min(large):.2f} to {max(large):.2f} s on large ones, at most a quarter of 10",
                max(large) <= 2.5,
            ),
        ]
    )


def main(shared: Path) -> bool:
    return all([compare_accuracy(shared), measure_overhead(shared)])
