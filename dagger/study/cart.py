"""scikit-learn's CART at every size, from one fit."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np

from dagger.arrays import Floats, Ints, Longs
from dagger.errors import InputError
from dagger.options import SearchOptions
from dagger.study.metrics import Predictions
from dagger.table.rows import Rows, table_rows
from dagger.table.table import Table
from dagger.validation.folds import Fold

_MAX_DENSE_CELLS = 10**8


def import_cart() -> Any:
    try:
        from sklearn.tree import DecisionTreeClassifier
    except ImportError as error:
        raise InputError(
            "evaluate compares with CART, which needs scikit-learn: install the extra "
            "dagger-trees[sklearn], or give --no-cart"
        ) from error
    return DecisionTreeClassifier


def encode_cart_inputs(rows: Rows) -> Any:
    """[row, column] numbers and orders as they are, and a column of 0 and 1 for each category."""
    from scipy import sparse

    blocks = [] if rows.schema.attributes else [sparse.csr_matrix((len(rows), 1))]
    for index, attribute in enumerate(rows.schema.attributes):
        column = rows.column(index)
        if not attribute.has_order:
            known = np.flatnonzero(column >= 0)
            shape = (len(rows), len(attribute.values))
            blocks.append(sparse.csr_matrix((np.ones(len(known)), (known, column[known].astype(int))), shape))
            continue
        if not isinstance(attribute.values, tuple):
            column = _fit_float32(column, attribute.values)
        blocks.append(sparse.csr_matrix(column[:, None]))
    matrix = sparse.hstack(blocks, format="csr", dtype=np.float32)
    return matrix.toarray() if np.prod(matrix.shape) <= _MAX_DENSE_CELLS else matrix


def _fit_float32(column: Floats, values: Floats) -> Floats:
    """CART computes in float32. If that would merge some of the training `values`, it gets their ranks."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return np.zeros(len(column))
    with np.errstate(over="ignore", invalid="ignore"):
        are_distinct = np.abs(finite).max() < 1e30 and (np.diff(finite.astype(np.float32)) > 1e-6).all()
    scale = finite if are_distinct else np.arange(len(finite))
    missing = scale[0] - 1 - abs(scale[0]) if len(finite) < len(values) else scale[0]
    return np.where(column == -np.inf, missing, np.interp(column, finite, scale))


def fit_cart(table: Table, options: SearchOptions, inputs: Any) -> Any:
    """Grown best-first, by Gini, within the limits of `options`. A row counts once for each decision."""
    owners = table.decision_rows()
    weights, has_costs = table.weights[owners], table.frequencies is not None
    return import_cart()(
        max_leaf_nodes=max(2, min(len(table.weights), ((options.max_nodes or 2**62) + 1) // 2)),
        max_depth=options.max_depth or None,
        min_weight_fraction_leaf=0.0 if has_costs else min(0.5, (options.min_leaf - 0.5) / weights.sum()),
        min_samples_leaf=options.min_leaf if has_costs else 1,
        random_state=0,
    ).fit(inputs[owners], table.decisions, sample_weight=weights)


class CartSequence:
    """One fold's CART trees. Nodes are numbered as they were created, so the first 2s + 1 have s splits."""

    def __init__(self, fold: Fold, options: SearchOptions) -> None:
        inputs = encode_cart_inputs(table_rows(fold.training))
        model = fit_cart(fold.training, options, inputs)
        tree, self._fold = model.tree_, fold
        self._training_leaves = model.apply(inputs)
        self._test_leaves = model.apply(encode_cart_inputs(fold.test))
        self._decisions = model.classes_[tree.value[:, 0].argmax(axis=1)].astype(np.int32)
        inner = np.flatnonzero(tree.children_left >= 0)
        self._parents = np.zeros(tree.node_count, np.int64)
        self._parents[tree.children_left[inner]] = self._parents[tree.children_right[inner]] = inner

    def _truncate(self, nodes: Ints, size: int) -> Ints:
        """Replace each of `nodes` by its deepest ancestor in the largest tree of at most `size` nodes."""
        last_node, nodes = (size - 1) // 2 * 2, nodes.copy()
        pending = np.flatnonzero(nodes > last_node)
        while len(pending):
            nodes[pending] = self._parents[nodes[pending]]
            pending = pending[nodes[pending] > last_node]
        return nodes

    def count_errors(self, sizes: Longs) -> Longs:
        """[size] the held-out errors of the largest tree with at most that many nodes; `sizes` ascend."""
        nodes, errors = self._test_leaves, []
        for size in reversed(sizes.tolist()):
            nodes = self._truncate(nodes, size)
            errors.append(self._fold.count_errors(self._decisions[nodes]))
        return np.array(errors[::-1])

    def predict(self, size: int) -> Predictions:
        table = self._fold.training
        leaves, training_leaves = np.unique(self._truncate(self._training_leaves, size), return_inverse=True)
        counts, owners = np.zeros((len(leaves), len(table.schema.decisions))), table.decision_rows()
        np.add.at(counts, (training_leaves[owners], table.decisions), table.row_counts[owners])
        shares = counts / np.bincount(training_leaves, table.row_counts)[:, None]
        nodes = self._truncate(self._test_leaves, size)
        return Predictions(self._decisions[nodes], np.searchsorted(leaves, nodes), shares)


def start_cart(folds: Sequence[Fold], options: SearchOptions) -> Future[list[CartSequence]]:
    """Fit every fold on a daemon thread, since a fit cannot be interrupted at the time limit.

    Cancelling the future stops the thread after its current fit.
    """
    future: Future[list[CartSequence]] = Future()

    def fit_folds() -> None:
        try:
            sequences = [CartSequence(fold, options) for fold in folds if not future.cancelled()]
        except Exception as error:
            if future.set_running_or_notify_cancel():
                future.set_exception(error)
        else:
            if future.set_running_or_notify_cancel():
                future.set_result(sequences)

    threading.Thread(target=fit_folds, daemon=True).start()
    return future
