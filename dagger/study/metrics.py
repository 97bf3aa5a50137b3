"""Held-out error rate, AUC, Brier score, precision and recall, each with a 95% confidence interval."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dagger.arrays import Flags, Floats, Ints, Longs
from dagger.tree.statistics import Z_95, compute_interval
from dagger.tree.tree import Tree
from dagger.validation.curve import compute_effective_count
from dagger.validation.folds import Fold

UNKNOWN_DECISIONS = "(decisions that the training table lacks)"


class Predictions(NamedTuple):
    """One tree's output for the held-out rows of a fold."""

    decisions: Ints  # [row]
    leaves: Longs  # [row] an index into `shares`
    shares: Floats  # [leaf, decision] of its training rows


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Metrics(NamedTuple):
    """None, or a missing key, stands for a metric that is undefined on these rows."""

    error: Estimate
    auc: Estimate | None
    brier: Estimate
    precision: dict[str, Estimate]
    recall: dict[str, Estimate]


def predict_fold(tree: Tree, fold: Fold) -> Predictions:
    nodes, leaves = np.unique(tree.apply(fold.test), return_inverse=True)
    return Predictions(tree.arrays.decision[nodes][leaves], leaves, tree.shares(nodes))


def _estimate_proportion(is_success: Flags, weights: Longs) -> Estimate:
    """The Wilson score interval, at the effective sample size of `weights`."""
    value, count = float(weights @ is_success / weights.sum()), compute_effective_count(weights)
    return Estimate(value, *compute_interval(value * count, count))


def _estimate_normal(value: float, influences: Floats, maximum: float) -> Estimate:
    """`influences` is [row] its first-order contribution to the deviation of `value`."""
    radius = Z_95 * math.sqrt(influences @ influences)
    return Estimate(value, max(value - radius, 0.0), min(value + radius, maximum))


def _compute_squared_distances(fold: Fold, predictions: Predictions) -> Floats:
    """[row] between its leaf's shares and the indicator vector of its decisions."""
    (_, leaves, shares), owners, members = predictions, fold.truth.owners(), fold.truth.members
    is_known = members < shares.shape[1]
    true_shares = shares[leaves[owners[is_known]], members[is_known]]
    products = np.bincount(owners[is_known], true_shares, len(leaves))
    return (np.square(shares).sum(axis=1)[leaves] - 2 * products + fold.truth.sizes()).clip(min=0)


def _find_positives(fold: Fold, decision: int) -> Flags:
    """[row] whether it holds `decision`. The number after the schema's last stands for all unknown ones."""
    members = fold.truth.members.clip(max=len(fold.training.schema.decisions))
    is_positive = np.zeros(len(fold.test), np.bool_)
    is_positive[fold.truth.owners()[members == decision]] = True
    return is_positive


def _count_pairs(fold: Fold, predictions: Predictions, decision: int) -> Floats:
    """[2, row] the (positive, negative) pairs that contain the row: the concordant ones, and all.

    A pair is concordant if its positive row has the larger share of `decision`; a tie counts half.
    """
    scores, ranks = np.unique(predictions.shares[:, decision], return_inverse=True)
    ranks, is_positive, weights = ranks[predictions.leaves], _find_positives(fold, decision), fold.frequencies
    positives = np.bincount(ranks, weights * is_positive, len(scores))
    negatives = np.bincount(ranks, weights * ~is_positive, len(scores))
    negatives_below = np.cumsum(negatives) - negatives / 2
    positives_above = positives.sum() - np.cumsum(positives) + positives / 2
    concordant = np.where(is_positive, negatives_below[ranks], positives_above[ranks])
    return weights * np.array([concordant, np.where(is_positive, negatives.sum(), positives.sum())])


def _estimate_auc(folds: Sequence[Fold], predictions: Sequence[Predictions]) -> Estimate | None:
    """The mean one-vs-rest AUC, with DeLong's interval.

    Only rows of the same fold are paired, because the shares of different trees are not comparable.
    """
    values, influences = [], np.zeros(sum(len(fold.test) for fold in folds))
    for decision in range(len(folds[0].training.schema.decisions)):
        counts = [_count_pairs(*pair, decision) for pair in zip(folds, predictions, strict=True)]
        concordant, pairs = np.concatenate(counts, axis=1)
        if pair_count := pairs.sum() / 2:
            values.append(concordant.sum() / pairs.sum())
            influences += (concordant - values[-1] * pairs) / pair_count
    return _estimate_normal(float(np.mean(values)), influences / len(values), 1.0) if values else None


def compute_metrics(folds: Sequence[Fold], predictions: Sequence[Predictions]) -> Metrics:
    """Pooled over `folds`. Class weights count in the error rate alone."""
    pairs = list(zip(folds, predictions, strict=True))
    weights = np.concatenate([fold.frequencies for fold in folds])
    predicted = np.concatenate([each.decisions for each in predictions])
    is_correct = np.concatenate([fold.test.hits(each.decisions) for fold, each in pairs])
    error = _estimate_proportion(~is_correct, np.concatenate([fold.error_weights for fold in folds]))
    distances = np.concatenate([_compute_squared_distances(*pair) for pair in pairs])
    mean_distance = float(weights @ distances / weights.sum())
    brier = _estimate_normal(mean_distance, weights * (distances - mean_distance) / weights.sum(), math.inf)
    precision, recall = {}, {}
    for decision, name in enumerate((*folds[0].training.schema.decisions, UNKNOWN_DECISIONS)):
        is_positive = np.concatenate([_find_positives(fold, decision) for fold in folds])
        is_predicted = predicted == decision
        if weights[is_predicted].any():
            precision[name] = _estimate_proportion(is_positive[is_predicted], weights[is_predicted])
        if weights[is_positive].any():
            recall[name] = _estimate_proportion(is_predicted[is_positive], weights[is_positive])
    return Metrics(error, _estimate_auc(folds, predictions), brier, precision, recall)
