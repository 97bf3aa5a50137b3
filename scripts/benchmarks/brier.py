"""The brier front at 15 nodes beside CART of that size: held-out AUC and Brier score on two-class tables."""

import time
from pathlib import Path

import numpy as np
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from dagger.driver.solve import solve_table
from dagger.options import Budget, SearchOptions
from dagger.study.cart import encode_cart_inputs
from dagger.study.folds import split_dataset
from dagger.table.dataset import read_dataset
from dagger.table.fit import fit_table
from dagger.table.options import TableOptions
from dagger.table.rows import table_rows
from dagger.validation.folds import Fold
from scripts.benchmarks.common import target

TABLES = (
    "uci/adult", "uci/banknote", "uci/breast-cancer", "uci/breast-cancer-wisconsin", "applied/german-credit",
    "uci/house-votes-84", "uci/ionosphere", "uci/kr-vs-kp", "uci/magic", "applied/mammography",
    "numeric/raisin", "numeric/rice", "applied/telco", "uci/tic-tac-toe", "uci/wdbc", "numeric/wilt",
)  # fmt: skip
NODE_COUNT, REPEAT_COUNT, FOLD_COUNT = 15, 1, 5
WORK_LIMIT = 0.5  # of each search


def score_fold(fold: Fold) -> list[float]:
    """The AUC of the brier tree and of CART, their Brier scores, and whether the search was exact."""
    options = SearchOptions(fronts=("brier",), max_nodes=NODE_COUNT)
    result = solve_table(fold.training, options, Budget(work_limit=WORK_LIMIT), baselines=False)
    cart = DecisionTreeClassifier(max_leaf_nodes=(NODE_COUNT + 1) // 2, random_state=0)
    cart.fit(encode_cart_inputs(table_rows(fold.training)), fold.training.decisions)
    labels, tree = fold.truth.members, result.tree(front="brier", nodes=NODE_COUNT)
    shares = tree.predict_proba(fold.test), cart.predict_proba(encode_cart_inputs(fold.test))
    aucs = [roc_auc_score(labels, each[:, 1]) for each in shares]
    return [*aucs, *(brier_score_loss(labels, each, scale_by_half=False) for each in shares), result.exact]


def format_row(name: str, scores: np.ndarray) -> str:
    return f"| {name} | {' | '.join(f'{score:.4f}' for score in scores[:4])} | {scores[4]:.0%} |"


def main(shared: Path) -> bool:
    print("| table | AUC | CART's | Brier score | CART's | exact |\n|---|" + "---:|" * 5)
    options, by_table, started = TableOptions(), [], time.process_time()
    for name in TABLES:
        dataset = read_dataset(shared / "data" / f"{name}.csv", options)
        table = fit_table(dataset, options)
        repeats = (split_dataset(dataset, table, options, FOLD_COUNT, seed) for seed in range(REPEAT_COUNT))
        by_table.append(np.mean([score_fold(fold) for folds in repeats for fold in folds], axis=0))
        print(format_row(Path(name).name, by_table[-1]), flush=True)
    means = np.mean(by_table, axis=0)
    print(f"{format_row('mean', means)}\n{time.process_time() - started:.0f} CPU seconds")
    return all(
        [
            target(f"mean AUC {means[0]:.4f}, above CART's {means[1]:.4f}", means[0] > means[1]),
            target(f"mean Brier score {means[2]:.4f}, below CART's {means[3]:.4f}", means[2] < means[3]),
        ]
    )
