from dataclasses import replace

import numpy as np
import pytest

from dagger.errors import InputError
from dagger.options import SearchOptions
from dagger.result.choice import glm_point, gm_point, lm_point
from dagger.tree.measures import Measures
from tests.forests import plain_table, result_of


def front(nodes, errors=(), rows=()):
    nodes, errors, rows = map(np.array, (nodes, errors, rows))
    return Measures(nodes, nodes, errors, rows, nodes, nodes, *(errors, rows) * 4)


def test_the_point_nearest_the_origin_with_ties_to_fewer_nodes():
    assert gm_point(front([1, 3, 5, 9], [10, 4, 3, 0])) == 1
    assert gm_point(front([1, 3, 4, 5], [5, 4, 3, 1])) == 1  # (3/5, 4/5) and (4/5, 3/5)
    assert gm_point(front([1], [0])) == lm_point(front([1], [0], [4])) == 0
    assert lm_point(front([1, 3, 4, 5], [1, 2, 3, 1], [2, 5, 10, 10])) == 1
    assert [glm_point(front([1, 5, 9]), nodes) for nodes in (3, 4, 7, 99)] == [0, 1, 1, 2]


def test_distances_that_floats_cannot_tell_apart():
    big = 10**17
    assert gm_point(front([1, 3, 4, 5], [5 * big, 4 * big, 3 * big - 1, big])) == 2


@pytest.fixture(scope="module")
def result():
    return result_of(plain_table())


def test_the_default_tree_follows_the_users_limits_and_fronts(result):
    assert list(result.trees) == ["gm", "lm", "glm", "best", "greedy", "greedy-mvd"]
    assert result.default_name == "gm"
    for options in (SearchOptions(max_depth=0), SearchOptions(max_nodes=99)):
        assert replace(result, options=options).tree().nodes == 61
    for name in ("lm", "optimal", "depth-errors"):
        alone = replace(result, fronts={"greedy": result.fronts["greedy"], name: result.fronts["lm"]})
        assert alone.default_name == name and "glm" not in alone.trees


def test_picking_from_a_front(result):
    assert [result.tree(nodes=most).nodes for most in (1, 4, 5, 60, 999)] == [1, 1, 5, 21, 61]
    assert result.tree(front="greedy", nodes=10).nodes == result.tree(front="greedy", point=3).nodes == 9
    shallowest_first = replace(result, fronts={"depth-nodes": result.fronts["gm"].select([3, 2, 1])})
    assert shallowest_first.tree(nodes=30).nodes == 21


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"name": "oak"}, "no tree 'oak'; it has gm, lm"),
        ({"front": "oak"}, "no front 'oak'"),
        ({"name": "gm", "nodes": 3}, "not both"),
        ({"point": 1, "nodes": 3}, "not both"),
        ({"nodes": "5"}, "whole number"),
        ({"nodes": 0}, "the least is 1"),
        ({"point": 5}, "points 1 to 4"),
    ],
)
def test_a_choice_that_cannot_be_met(result, choice, message):
    with pytest.raises(InputError, match=message):
        result.tree(**choice)
