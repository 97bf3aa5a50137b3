"""The held-out error of a front at each tree size, and the size that it recommends."""

import math

import numpy as np

from dagger.arrays import Floats, Longs
from dagger.tree.forest import Forest
from dagger.validation.folds import Fold

STANDARD_ERROR_TOLERANCE = 0.25
_SMOOTHING_BANDWIDTH = 0.2  # the standard deviation of the Gaussian kernel, in ln(nodes + 1)


def find_points(front: Forest, sizes: Longs) -> Longs:
    """[size] the index of the front's largest tree with at most that many nodes."""
    return np.searchsorted(front.measures.nodes, sizes, side="right") - 1


def count_held_out_errors(front: Forest, fold: Fold, sizes: Longs) -> Longs:
    """[size] the errors on `fold.test` of the front's largest tree with at most that many nodes."""
    points, inverse = np.unique(find_points(front, sizes), return_inverse=True)
    return np.array(list(map(fold.count_errors, front.select(points).decide(fold.test))))[inverse]


def compute_effective_count(weights: Longs, frequencies: Longs | int = 1) -> float:
    """Kish's effective sample size of independent observations, `frequencies` of them of each weight."""
    values = weights.astype(np.float64)
    return math.fsum(frequencies * values) ** 2 / math.fsum(frequencies * values * values)


def compute_standard_error(rate: float, effective_count: float) -> float:
    return math.sqrt(rate * (1 - rate) / effective_count)


def smooth_rates(sizes: Longs, rates: Floats) -> Floats:
    """[size] a local mean of the step function that `rates` define, which is constant past its last size."""
    offsets = np.linspace(-3, 3, 61)
    neighbors = (sizes[:, None] + 1) * np.exp(_SMOOTHING_BANDWIDTH * offsets)
    neighbor_rates = rates[np.searchsorted(sizes, neighbors, side="right") - 1]
    return np.average(neighbor_rates, axis=1, weights=np.exp(-np.square(offsets) / 2))


def recommend_size(sizes: Longs, rates: Floats, effective_count: float) -> int:
    """The index of the recommended size. `sizes` ascend from 1.

    The smoothed rates give an upper limit, so that a chance dip of a noisy curve is not chosen: the smallest
    size within STANDARD_ERROR_TOLERANCE standard errors of their minimum. Smoothing shifts a sharp drop to
    the right, so the recommendation is the size with the least unsmoothed rate up to that limit.
    """
    smoothed = smooth_rates(sizes, rates)
    least = min(float(smoothed.min()), 1.0)
    tolerance = STANDARD_ERROR_TOLERANCE * compute_standard_error(least, effective_count)
    limit_index = int(np.argmax(smoothed <= least + tolerance))
    return int(rates[: limit_index + 1].argmin())
