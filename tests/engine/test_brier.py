"""The brier front against brute force in exact arithmetic."""

import pytest

from dagger.engine.search.strategy import OPTIMIZATIONS
from dagger.errors import InputError
from dagger.options import FAMILIES, SearchOptions
from dagger.table.costs import apply_costs
from tests import naive
from tests.searching import noisy_table, random_options, solve, trees

FRONTS = (("brier",), ("gm", "lm", "brier"), ("brier",))


def compute_brier(oracle, tree, rows):
    if not tree:
        return oracle.brier(rows)
    attribute, codes, subtrees = tree
    pairs = zip(subtrees, oracle.route(rows, attribute, codes), strict=True)
    return sum(compute_brier(oracle, *pair) for pair in pairs)


def check_fronts(table, options, monkeypatch, seed):
    expected, oracle = naive.fronts(table, options), naive.Oracle(table)
    expected_points = [
        {
            "nodes": naive.measure(table, tree).nodes,
            "brier": pytest.approx(compute_brier(oracle, tree, oracle.all_rows) / table.rows, abs=1e-12),
        }
        for tree in expected["brier"]
    ]
    for disabled in ("", OPTIMIZATIONS[seed % len(OPTIMIZATIONS)]):
        monkeypatch.setenv("DAGGER_OFF", disabled)
        result = solve(table, options)
        assert result.exact and result.points("brier") == expected_points
        assert {name: trees(result.fronts[name]) for name in expected} == expected


@pytest.mark.parametrize("seed", range(90))
def test_small_tables(seed, monkeypatch):
    check_fronts(naive.random_table(seed), random_options(seed, fronts=FRONTS[seed % 3]), monkeypatch, seed)


@pytest.mark.parametrize("seed", range(18))
def test_conflicting_and_heavy_rows(seed, monkeypatch):
    table = noisy_table(seed, 60, (2, 2, 3), (2, 3, 12)[seed // 6], {2}, heaviest=(1, 10**7)[seed % 2])
    options = SearchOptions(FAMILIES[seed % 3], ("brier",), max_depth=(None, 2, 3)[seed // 2 % 3])
    check_fronts(table, options, monkeypatch, seed)


def test_alone_it_gives_the_default_trees():
    result = solve(noisy_table(0, 60, (2, 2, 3)), SearchOptions(fronts=("brier",)), with_cv=True)
    assert result.default_name == "cv"
    assert result.named["cv"].forest is result.named["best"].forest is result.fronts["brier"]


def test_it_goes_with_a_front_over_depth():
    table, options = noisy_table(0, 40, (2, 2, 3)), SearchOptions(fronts=("brier", "depth-errors"))
    result, expected = solve(table, options), naive.fronts(table, options)
    assert trees(result.fronts["brier"]) == expected["brier"]
    assert [tuple(point.values()) for point in result.points("depth-errors")] == expected["depth-errors"]


@pytest.mark.parametrize("front", ["brier", "avg-depth-errors"])
def test_a_mean_over_real_rows_refuses_costs(front):
    with pytest.raises(InputError, match="cannot be optimised with costs"):
        solve(apply_costs(noisy_table(0, 20, (2, 2)), "balanced"), SearchOptions(fronts=(front,)))
