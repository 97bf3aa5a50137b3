import itertools
import random

import pytest

from dagger.criteria.impurity import IMPURITIES
from dagger.errors import InputError
from dagger.greedy.algorithm_u import algorithm_u
from dagger.options import UNCERTAINTIES
from tests import naive


def sparse_table(seed):
    """Most cells have their column's usual value, which is not always the least."""
    draw = random.Random(seed)
    rows, sets = 18, draw.choice([1, 2])
    columns = [draw.choices(range(3), draw.sample([12, 2, 1], 3), k=rows) for _ in range(7)]
    labels = [draw.sample(range(4), draw.randint(1, sets)) for _ in range(rows)]
    return naive.make_table(columns, labels, weights=draw.choices([1, 1, 3], k=rows))


@pytest.mark.parametrize("heuristic, impurity", list(itertools.product(UNCERTAINTIES, IMPURITIES)))
def test_against_brute_force(heuristic, impurity):
    first = 100 * UNCERTAINTIES.index(heuristic) + 25 * IMPURITIES.index(impurity)
    for seed in range(first, first + 25):
        for table in (naive.random_table(seed), sparse_table(seed)):
            forest = algorithm_u(table, heuristic, impurity)
            assert naive.shape(forest) == naive.algorithm_u(table, heuristic, impurity), seed
            naive.check_tree(table, forest)


def test_a_table_with_no_attributes_is_one_leaf():
    table = naive.make_table([], [["a"], ["b"], ["b"]])
    assert naive.check_tree(table, algorithm_u(table))[:3] == (1, 1, 1)


def test_an_unknown_heuristic_is_named():
    with pytest.raises(InputError, match="no heuristic 'ginny'"):
        algorithm_u(naive.random_table(0), "ginny")
