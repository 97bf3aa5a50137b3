from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from dagger.table.schema import Attribute
from dagger.tree.statistics import compute_importances, compute_interval
from tests.forests import grow, noise_table, plain_table, random_tree, table_of


@pytest.mark.parametrize(("count", "row_count"), [(0, 1), (1, 1), (3, 10), (0, 50), (999, 1000), (7, 10**6)])
def test_interval_matches_scipy(count, row_count):
    expected = stats.binomtest(count, row_count).proportion_ci(method="wilson")
    assert compute_interval(count, row_count) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("errors", "row_count", "expected"),
    [(3, 10, "70% [40-89]"), (0, 10, "100% [72-100]"), (1, 5000, "99.9% [99.9-99.9]")],
)
def test_only_an_exact_share_prints_as_100(errors, row_count, expected):
    attribute = Attribute("x", "numeric", np.zeros(1), 0)
    table = table_of([attribute], [[0] * row_count], np.arange(row_count) < errors, "ab")
    assert grow(table, lambda *_: None)[0].outline().format_share(0, 0) == expected


@pytest.mark.parametrize("decision_count", [2, 3, 70])
@pytest.mark.parametrize("seed", range(3))
def test_importances_match_the_definition(decision_count, seed):
    table = noise_table(plain_table().schema.attributes, list(map(str, range(decision_count))), 300, seed)
    tree, expected = random_tree(table, seed, 41)[0], np.zeros(4)

    def compute_impurity(node):
        shares = tree.shares(np.array([node]))[0]
        return tree.arrays.rows[node] * (shares * (1 - shares)).sum()

    for node in np.flatnonzero(tree.arrays.attribute >= 0):
        children = tree.outline().children(node)
        expected[tree.arrays.attribute[node]] += compute_impurity(node) - sum(map(compute_impurity, children))
    assert list(tree.compute_importances()) == ["width", "colour", "size", "count"]
    assert list(tree.compute_importances().values()) == pytest.approx(expected / expected.sum())


def test_a_shared_subtree_counts_once_for_each_parent():
    attributes = [Attribute(name, "numeric", np.arange(3.0), 0) for name in "xy"]
    table = table_of(attributes, [[0, 0, 1, 1, 2, 2], [0, 1, 0, 1, 0, 1]], [0, 1, 0, 1, 0, 0], "ab")
    tree = grow(
        table, lambda rows, _: (0, [[0], [1], [2]], False) if len(rows) == 6 else (1, [[0], [1]], True)
    )[0]
    shared = tree.arrays._replace(children=np.where(tree.arrays.children == 2, 1, tree.arrays.children))
    assert compute_importances(shared, 2) == pytest.approx([0.25, 0.75])
    assert replace(tree, arrays=shared).compute_importances() == pytest.approx(tree.compute_importances())


def test_a_single_leaf_has_no_importances():
    assert set(random_tree(plain_table(), 0, 1)[0].compute_importances().values()) == {0}
