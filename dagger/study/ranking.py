"""Methods ranked over many tables: Friedman's test and Nemenyi's critical difference."""

import math
from dataclasses import dataclass

import numpy as np

from dagger.arrays import Floats

# The sizes from which SciPy documents the chi-squared approximation of Friedman's statistic as reliable.
_CHI_SQUARED_MIN_TABLES, _CHI_SQUARED_MIN_METHODS = 11, 7
_MIN_RESAMPLES = 50_000  # with no more permutations than this, SciPy enumerates them all
_RESAMPLE_BATCH_SIZE = 5_000


@dataclass(frozen=True)
class Ranking:
    mean_ranks: tuple[float, ...]  # [method]; 1 is best, and tied methods share their ranks
    statistic: float  # Friedman's chi-squared, corrected for ties
    p_value: float
    critical_difference: float
    alpha: float

    def differ(self, first: int, second: int) -> bool:
        """Whether Friedman's test rejects and Nemenyi's then tells these two methods apart."""
        gap = abs(self.mean_ranks[first] - self.mean_ranks[second])
        return self.p_value < self.alpha and gap > self.critical_difference

    def order(self) -> list[int]:
        return sorted(range(len(self.mean_ranks)), key=self.mean_ranks.__getitem__)

    def cliques(self) -> list[list[int]]:
        """The longest runs of two or more methods, in rank order, of which no two differ."""
        order = self.order()
        found: list[list[int]] = []
        for index, first in enumerate(order):
            run = [other for other in order[index:] if not self.differ(first, other)]
            if len(run) > 1 and not (found and found[-1][-1] == run[-1]):
                found.append(run)
        return found


def _compute_rank_sum_squares(*ranks: Floats, axis: int) -> Floats:
    """The sum of squared rank sums, which orders permutations within tables as Friedman's statistic does."""
    return np.square(np.sum(ranks, axis=axis)).sum(axis=0)


def _compute_p_value(ranks: Floats, statistic: float, alpha: float) -> float:
    """Friedman's test on `ranks` [table, method], from which tables that tie all methods are removed."""
    from scipy import stats

    table_count, method_count = ranks.shape
    if method_count == 2:  # the exact sign test
        return stats.binomtest(np.count_nonzero(ranks[:, 0] == 1), table_count).pvalue
    if table_count >= _CHI_SQUARED_MIN_TABLES and method_count >= _CHI_SQUARED_MIN_METHODS:
        return stats.chi2.sf(statistic, method_count - 1)
    if table_count == 1:  # every permutation has the same statistic
        return 1.0
    return stats.permutation_test(
        ranks.T,
        _compute_rank_sum_squares,
        permutation_type="samples",
        alternative="greater",
        n_resamples=max(_MIN_RESAMPLES, math.ceil(10 / alpha)),  # so that a p-value can be below `alpha`
        batch=_RESAMPLE_BATCH_SIZE,
        rng=0,
    ).pvalue


def rank_methods(scores: Floats, alpha: float = 0.05) -> Ranking:
    """`scores` is [table, method], lower being better, with at least two of each."""
    from scipy import stats  # takes a second to import

    table_count, method_count = scores.shape
    ranks = stats.rankdata(scores, axis=1)
    untied_ranks = ranks[np.ptp(ranks, axis=1) > 0]
    statistic, p_value = 0.0, 1.0
    if len(untied_ranks):
        deviations = untied_ranks - (method_count + 1) / 2  # SciPy's friedmanchisquare rejects two methods
        statistic = (method_count - 1) * np.square(deviations.sum(axis=0)).sum() / np.square(deviations).sum()
        p_value = _compute_p_value(untied_ranks, statistic, alpha)
    q = stats.studentized_range.ppf(1 - alpha, method_count, np.inf) / math.sqrt(2)
    difference = q * math.sqrt(method_count * (method_count + 1) / (6 * table_count))
    mean_ranks = tuple(ranks.mean(axis=0).tolist())
    return Ranking(mean_ranks, float(statistic), float(p_value), float(difference), alpha)
