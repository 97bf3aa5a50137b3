"""A scikit-learn classifier that keeps the whole front."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pyarrow as pa

try:
    from scipy import sparse
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        _check_sample_weight,
        check_array,
        check_consistent_length,
        check_is_fitted,
        column_or_1d,
        validate_data,
    )
except ModuleNotFoundError as error:
    raise ImportError("DaggerClassifier needs scikit-learn: install dagger-trees[sklearn]") from error

from dagger.api import solve
from dagger.arrays import Floats, Longs
from dagger.errors import InputError
from dagger.table.dataset import read_dataset
from dagger.table.fit import fit_table
from dagger.table.formats.frames import format_cell
from dagger.table.limits import check_shape
from dagger.table.names import as_list
from dagger.table.options import TableOptions
from dagger.table.sets import Sets
from dagger.table.table import Table
from dagger.tree.tree import Tree

DEFAULT_WORK_LIMIT = 10.0
_SPARSE_BATCH_CELLS = 2**24  # sparse rows are made dense in batches of this many cells
_SEARCH_OPTIONS = ("splits", "fronts", "max_depth", "max_nodes", "min_leaf", "time_limit", "memory_limit")

# For scikit-learn's `check_estimator(..., expected_failed_checks=...)`.
EXPECTED_FAILED_CHECKS = {
    "check_class_weight_classifiers": (
        "A tree gives rows of tiny weight leaves of their own. The check forbids that to "
        "scikit-learn's trees by min_weight_fraction_leaf, and passes here with a min_leaf of 8."
    )
}


class DaggerClassifier(ClassifierMixin, BaseEstimator):
    """A decision tree from the Pareto front of size against errors.

    `tree`, `front` and `nodes` choose the tree that predicts, as in `Result.tree`; change them with
    `set_params` at any time, without fitting again. `class_weight` is "balanced" or a mapping from labels.
    `cross_validate` sizes the `cv` tree; "auto" does so if that is the default tree or `tree` names it.
    `work_limit` is in estimated CPU seconds, and gives the same trees on any machine; "auto" is
    DEFAULT_WORK_LIMIT unless `time_limit` is given. A search that a limit cuts short gives the best trees
    found, and a ConvergenceWarning. The other parameters are the options of `dagger.solve`.

    After `fit`: `result_` holds the fronts, `tree_` is the chosen tree, and `classes_` the sorted labels.
    """

    def __init__(
        self,
        *,
        splits: str = "best-binary",
        fronts: str = "gm,lm",
        max_depth: int | None = None,
        max_nodes: int | None = None,
        min_leaf: int = 1,
        cross_validate: bool | str = "auto",
        tree: str | None = None,
        front: str | None = None,
        nodes: int | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        categorical: Any = (),
        numeric: Any = (),
        ordered: Any = (),
        keep: Any = (),
        missing: str = "auto",
        case: str | None = None,
        date_order: str | None = None,
        work_limit: float | str | None = "auto",
        time_limit: float | None = None,
        memory_limit: int | str | None = None,
    ) -> None:
        self.splits = splits
        self.fronts = fronts
        self.max_depth = max_depth
        self.max_nodes = max_nodes
        self.min_leaf = min_leaf
        self.cross_validate = cross_validate
        self.tree = tree
        self.front = front
        self.nodes = nodes
        self.class_weight = class_weight
        self.categorical = categorical
        self.numeric = numeric
        self.ordered = ordered
        self.keep = keep
        self.missing = missing
        self.case = case
        self.date_order = date_order
        self.work_limit = work_limit
        self.time_limit = time_limit
        self.memory_limit = memory_limit

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`sample_weight` holds frequencies if every one is whole, and costs otherwise."""
        X = self._validate_input(X, y=y, reset=True)
        target = getattr(y, "name", None)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(X, y)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        weights = None if sample_weight is None else _check_sample_weight(sample_weight, y)
        table = self._encode_table(
            X, classes, labels, weights, target if isinstance(target, str) else "class"
        )
        result = solve(table, **self._make_search_options())
        result.tree(self.tree, front=self.front, nodes=self.nodes)  # refuses a bad choice now
        self.classes_, self.result_ = classes, result
        if not result.exact:
            message = " ".join(["The trees are the best found, not proved optimal.", *result.limits])
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        if result.cv_stop_reason:
            message = f"The {result.cv_stop_reason} limit cut cross-validation short, so there is no cv tree."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _make_search_options(self) -> dict[str, Any]:
        work_limit, cv = self.work_limit, self.cross_validate
        if work_limit == "auto":
            work_limit = DEFAULT_WORK_LIMIT if self.time_limit is None else None
        if cv == "auto":
            cv = self.tree == "cv" or (self.max_depth is None and self.max_nodes is None)
        return {name: getattr(self, name) for name in _SEARCH_OPTIONS} | {"work_limit": work_limit, "cv": cv}

    def _encode_table(self, X: Any, classes: np.ndarray, labels: Longs, weights: Any, target: str) -> Table:
        """Decisions are numbered as in `classes_`, so that a tie goes where predict_proba's argmax does."""
        check_shape("X", *X.shape)  # before a sparse X is made dense
        options = self._make_table_options()
        numbered = pa.DictionaryArray.from_arrays(labels, np.arange(len(classes)))  # declared categorical
        dataset = read_dataset(X, options, numbered, weights)
        numbers = np.array(list(map(int, dataset.schema.decisions)), dtype=np.int32)
        dataset = replace(
            dataset,
            schema=replace(dataset.schema, target=target, decisions=tuple(map(format_cell, classes))),
            sets=Sets(dataset.sets.start, numbers[dataset.sets.members]),
        )
        return fit_table(
            dataset, replace(options, class_weight=_name_class_weights(self.class_weight, classes))
        )

    def _make_table_options(self) -> TableOptions:
        names = list(getattr(self, "feature_names_in_", ()))

        def convert(parameter: str, columns: Any) -> list[Any]:
            return _convert_columns(parameter, columns, names, self.n_features_in_)

        if isinstance(self.ordered, Mapping):
            orders = list(self.ordered.items())
        else:
            orders = [str(item).partition("=")[::2] for item in as_list(self.ordered)]
        is_all_categorical = isinstance(self.categorical, str) and self.categorical == "all"
        return TableOptions(
            categorical="all" if is_all_categorical else convert("categorical", self.categorical),
            numeric=convert("numeric", self.numeric),
            ordered={column: values for key, values in orders for column in convert("ordered", key)},
            keep=convert("keep", self.keep),
            missing=self.missing,
            case=self.case,
            date_order=self.date_order,
        )

    def _validate_input(self, X: Any, **arguments: Any) -> Any:
        """Data frames keep their column types. Anything else becomes an array or a CSR matrix."""
        if np.ma.isMaskedArray(X):  # check_array drops the mask
            X = np.ma.filled(X.astype(float if X.dtype.kind in "fiub" else object), np.nan)
        if not hasattr(X, "columns"):
            mixed = isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US"
            X = check_array(
                X,
                accept_sparse="csr",
                dtype=object if mixed else None,
                ensure_all_finite=False,
                estimator=self,
            )
        validate_data(self, X, skip_check_array=True, **arguments)
        if hasattr(X, "columns") and not hasattr(self, "feature_names_in_"):  # match by position
            return X.set_axis(range(X.shape[1]), axis=1) if hasattr(X, "set_axis") else np.asarray(X)
        return X

    @property
    def tree_(self) -> Tree:
        check_is_fitted(self)
        return self.result_.tree(self.tree, front=self.front, nodes=self.nodes)

    @property
    def feature_importances_(self) -> Floats:
        """For each column of X, its share of the chosen tree's decrease in the Gini index."""
        tree = self.tree_
        importances = tree.compute_importances()
        return np.array([importances.get(name, 0.0) for name in tree.schema.columns[: self.n_features_in_]])

    def predict(self, X: Any) -> np.ndarray:
        decisions = self._apply_in_batches(self.tree_.decide, X)
        return self.classes_.take(decisions)

    def predict_proba(self, X: Any) -> Floats:
        """The share of each of `classes_` among the training rows of the row's leaf."""
        return self._apply_in_batches(self.tree_.predict_proba, X)

    def _apply_in_batches(self, function: Callable[[Any], np.ndarray], X: Any) -> np.ndarray:
        X = self._validate_input(X, reset=False)
        if not sparse.issparse(X):
            return function(X)
        batch_size = max(1, _SPARSE_BATCH_CELLS // X.shape[1])
        starts = range(0, X.shape[0], batch_size)
        return np.concatenate([function(X[start : start + batch_size].toarray()) for start in starts])


def _convert_columns(parameter: str, columns: Any, names: Sequence[str], column_count: int) -> list[Any]:
    """Convert scikit-learn's column indices (from 0, or a boolean mask) to the reader's positions (from 1).

    Names pass through. Indices may also be written in a string, such as "0,2..4".
    """
    items: list[Any] = as_list(columns)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != column_count:
            raise InputError(
                f"{parameter} is a mask of length {len(items)}, but X has {column_count} columns"
            )
        items = np.flatnonzero(items).tolist()

    def convert_index(index: int) -> int:
        if not -column_count <= index < column_count:
            raise InputError(f"{parameter} has the index {index}, but X has columns 0 to {column_count - 1}")
        return index % column_count + 1

    def convert_text(text: str) -> str:
        if text.strip() in names:
            return text
        for separator in (",", ".."):
            if separator in text:
                return separator.join(map(convert_text, text.split(separator)))
        return str(convert_index(int(text))) if text.strip().isdecimal() else text

    converted = [convert_index(int(item)) if isinstance(item, Integral) else item for item in items]
    return [convert_text(item) if isinstance(item, str) else item for item in converted]


def _name_class_weights(
    given: str | Mapping[Any, float] | None, classes: np.ndarray
) -> str | dict[str, float] | None:
    """Key the costs by the decisions' names instead of the labels."""
    if not isinstance(given, Mapping):
        return given
    labels = classes.tolist()
    if (unknown := given.keys() - labels) and not given.keys() >= set(labels):  # a fold may lack a class
        raise InputError(f"class_weight names {sorted(unknown, key=str)}, but the classes are {labels}")
    return {name: given.get(label, 1) for name, label in zip(map(format_cell, classes), labels, strict=True)}
