import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from dagger.study.ranking import Ranking, rank_methods


@pytest.mark.parametrize("methods", [2, 3, 5])
@pytest.mark.parametrize("seed", range(5))
def test_against_the_definition(seed, methods):
    scores = np.random.default_rng(seed).integers(0, 4, (12, methods)).astype(float)
    ranks = np.array([[sum(row < x) + (sum(row == x) + 1) / 2 for x in row] for row in scores])
    centred = ranks - (methods + 1) / 2
    statistic = (methods - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()
    ranking = rank_methods(scores)
    assert ranking.mean_ranks == pytest.approx(ranks.mean(axis=0))
    assert ranking.statistic == pytest.approx(statistic)
    q = {2: 1.960, 3: 2.343, 5: 2.728}[methods]  # the two-tailed Nemenyi test's, at 0.05
    assert ranking.critical_difference == pytest.approx(q * math.sqrt(methods * (methods + 1) / 72), abs=1e-3)


@pytest.mark.parametrize("methods", [2, 4])
def test_methods_that_always_tie_do_not_differ(methods):
    ranking = rank_methods(np.ones((6, methods)))
    assert (ranking.statistic, ranking.p_value, ranking.cliques()) == (0, 1, [list(range(methods))])


def test_cliques_are_the_longest_runs():
    assert Ranking((2.6, 1.0, 5.0, 1.8, 2.2), 20, 0.001, 1.3, 0.05).cliques() == [[1, 3, 4], [3, 4, 0]]
    assert Ranking((1.0, 2.0), 3, 0.2, 0.5, 0.05).cliques() == [[0, 1]]


def compute_exact_p_value(scores):
    """From the distribution of the rank sums over every permutation within each table."""
    ranks, distribution = stats.rankdata(scores, axis=1), Counter({(0,) * scores.shape[1]: 1})
    for row in ranks.tolist():
        previous, distribution = distribution, Counter()
        for (sums, count), permutation in itertools.product(previous.items(), itertools.permutations(row)):
            distribution[tuple(sorted(map(sum, zip(sums, permutation, strict=True))))] += count
    observed = np.square(ranks.sum(axis=0)).sum()
    extreme_count = sum(count for sums, count in distribution.items() if np.square(sums).sum() >= observed)
    return extreme_count / distribution.total()


@pytest.mark.parametrize(
    ("shape", "tolerance"), [((4, 2), 0), ((30, 2), 0), ((2, 3), 0), ((5, 3), 0), ((3, 4), 0), ((9, 4), 0.01)]
)
@pytest.mark.parametrize("seed", range(3))
def test_p_value_matches_enumeration(shape, tolerance, seed):
    scores = np.random.default_rng(seed).integers(0, 3, shape) + np.eye(1, shape[1])
    assert rank_methods(scores).p_value == pytest.approx(compute_exact_p_value(scores), abs=tolerance + 1e-12)


def test_four_wins_out_of_four_are_not_significant():
    ranking = rank_methods(np.array([[1.0, 2.0]] * 4))
    assert ranking.p_value == 0.125 and not ranking.differ(0, 1)
    assert rank_methods(np.array([[1.0, 2.0]] * 6)).differ(0, 1)


def test_one_untied_table_is_no_evidence():
    assert rank_methods(np.array([[1.0, 2.0, 3.0], [5.0, 5.0, 5.0]])).p_value == 1


def test_large_studies_use_the_chi_squared_approximation():
    scores = np.random.default_rng(0).integers(0, 5, (11, 7)).astype(float)
    ranking = rank_methods(scores)
    assert (ranking.statistic, ranking.p_value) == pytest.approx(tuple(stats.friedmanchisquare(*scores.T)))
