"""Tables beyond the oracle: the shortcuts change nothing, and neither do names and order."""

import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from dagger.engine.dag import partition
from dagger.engine.search.strategy import OPTIMIZATIONS
from dagger.options import FAMILIES, UNCERTAINTIES, SearchOptions
from dagger.table.build import table_from_codes
from tests import naive
from tests.searching import all_trees, noisy_table, solve, trees


def check_shortcuts(table, options, monkeypatch):
    fast = solve(table, options)
    monkeypatch.setenv("DAGGER_OFF", ",".join(OPTIMIZATIONS))
    plain = solve(table, options)
    assert fast.exact and plain.exact and all_trees(fast) == all_trees(plain)
    for front in fast.fronts.values():
        naive.check_tree(table, front, len(front) - 1)
    return fast, plain


@pytest.mark.parametrize("seed", range(24))
def test_shortcuts_on_numeric_tables(seed, monkeypatch):
    draw, depth = random.Random(seed), 2 + seed % 2
    values = (400, 150, 40, 2) if depth == 2 else (300, 300, 300, 9, 2)
    table = noisy_table(
        seed,
        300 if depth == 2 else 110,
        values,
        draw.choice([2, 2, 3, 12]),
        range(4),
        seed % 5 == 0,
        draw.choice([1, 1, 50]),
    )
    fronts = ("gm", "lm") if seed % 4 < 3 else ("gm",)
    options = SearchOptions("all-binary", fronts, max_depth=depth, max_nodes=draw.choice([None, None, 5, 9]))
    fast, plain = check_shortcuts(table, options, monkeypatch)
    assert fast.stats["subtables"] < plain.stats["subtables"]


@pytest.mark.parametrize("seed", range(24))
def test_shortcuts_on_mixed_tables(seed, monkeypatch):
    draw = random.Random(seed)
    values = (2,) * 20 if seed % 2 else (5, 4, 20, 3, 2, 2)
    table = noisy_table(
        seed,
        draw.choice([30, 60, 400]),
        values,
        draw.choice([2, 2, 3, 12]),
        {2},
        seed % 3 == 0,
        draw.choice([1, 3, 1000]),
    )
    fronts = draw.choice([("gm",), ("gm", "lm")])
    options = SearchOptions(
        "all-binary", fronts, max_depth=draw.choice([3, 4]), min_leaf=draw.choice([1, 1, 4])
    )
    check_shortcuts(table, options, monkeypatch)


@pytest.mark.parametrize("seed", range(45))
def test_shortcuts_around_the_size_of_a_mask(seed, monkeypatch):
    draw, splits = random.Random(seed), FAMILIES[seed % 3]
    shapes = [(3, 3, 4, 2), (5, 2, 25), (11, 3, 3), (2,) * 6]
    values = draw.choice(shapes if splits == "all-binary" else [*shapes, (12, 4, 40, 3), (6, 16, 16, 3)])
    ordered = {at for at, count in enumerate(values) if count > 12 or draw.random() < 0.3}
    decisions, sets, heaviest = draw.choice([2, 2, 3, 14]), draw.random() < 0.3, draw.choice([1, 1, 3, 5000])
    table = noisy_table(seed, draw.randint(30, 60), values, decisions, ordered, sets, heaviest)
    uncertainty = draw.choice(["abs", "abs", *UNCERTAINTIES[: 4 if sets else 5]])
    limits = draw.choice([{}, {}, {"max_depth": 4}, {"max_nodes": 17}])
    check_shortcuts(table, SearchOptions(splits, uncertainty=uncertainty, **limits), monkeypatch)


@pytest.mark.parametrize("rows", [25, 470, 520, 1500, 2**15 - 1, 2**15])
@pytest.mark.parametrize("attributes", [15, 17, 50])
@pytest.mark.parametrize("skew", [0.5, 0.999])
def test_two_decisions_in_few_and_many_words(rows, attributes, skew, monkeypatch):
    """Skewed values and decisions drive the counts of `margins` to their limits."""
    draw = np.random.default_rng(rows + attributes)
    codes = draw.random((attributes, rows)) < np.where(np.arange(attributes) % 3, 0.5, skew)[:, None]
    codes[:, 0], codes[:, 1] = False, True
    labels = (draw.random(rows) < skew) ^ (codes[-1] & ~codes[0]) ^ (rows % 3 == 1)
    table = table_from_codes(codes.astype(int), labels.astype(int))
    check_shortcuts(table, SearchOptions(fronts=("gm",), max_depth=2), monkeypatch)


@pytest.mark.parametrize("splits", ["each-value", "best-binary"])
def test_fronts_do_not_depend_on_when_the_pool_overflows(splits, monkeypatch):
    table, options = noisy_table(0, 90, (9, 7, 3), 6), SearchOptions(splits)
    expected = all_trees(solve(table, options))
    for entries in range(64, 700, 36):
        monkeypatch.setattr(partition, "_INITIAL_POOL_LENGTH", entries)
        assert all_trees(solve(table, options)) == expected


@pytest.mark.parametrize("decisions", [2, 20])
@pytest.mark.parametrize("splits", FAMILIES)
def test_a_wide_sparse_table(splits, decisions):
    draw = np.random.default_rng(decisions)
    codes = np.where(
        draw.random((24, 40)) < 0.15, draw.integers(0, 3, (24, 40)), draw.integers(0, 3, (24, 1))
    )
    table, options = (
        table_from_codes(codes, draw.integers(0, decisions, 40)),
        SearchOptions(splits, max_depth=2),
    )
    result = solve(table, options)
    assert {name: trees(result.fronts[name]) for name in options.fronts} == naive.fronts(table, options)


def coordinates(result):
    lm = [(point["nodes"], Fraction(point["errors"], point["rows"])) for point in result.points("lm")]
    return result.points("gm"), lm


@pytest.mark.parametrize("splits", FAMILIES)
@pytest.mark.parametrize("seed", range(4))
def test_reordering_rows_and_renaming_values_changes_no_front(seed, splits):
    draw = np.random.default_rng(seed)
    table = noisy_table(seed, 70, (4, 3, 3, 4), 3)
    rows = draw.permutation(70)
    codes = [draw.permutation(4)[column[rows]] for column in table.codes[::-1]]
    other = table_from_codes(codes, draw.permutation(3)[table.decisions[rows]])
    assert coordinates(solve(table, SearchOptions(splits))) == coordinates(
        solve(other, SearchOptions(splits))
    )


@pytest.mark.parametrize("splits", FAMILIES)
def test_a_weight_is_so_many_copies(splits):
    table = noisy_table(1, 40, (4, 3, 5), 3, {2}, heaviest=4)
    rows = np.repeat(np.arange(40), table.weights)
    copies = table_from_codes(table.codes[:, rows], table.decisions[rows], {2})
    options = SearchOptions(splits, min_leaf=3)
    assert all_trees(solve(table, options)) == all_trees(solve(copies, options))


def test_many_values_are_exact_only_where_that_is_proved():
    two, three = (noisy_table(5, 120, (13,), decisions) for decisions in (2, 3))
    options = SearchOptions(max_depth=1)
    proved = solve(two, options)
    assert proved.exact and trees(proved.fronts["gm"]) == naive.fronts(two, options)["gm"]
    for table, splits in ((three, "best-binary"), (two, "all-binary")):
        result = solve(table, replace(options, splits=splits))
        assert not result.exact and "x0" in result.limits[0] and result.stats["stopped"] is None


@pytest.mark.parametrize("splits", FAMILIES)
@pytest.mark.parametrize("decisions", [2, 30])
def test_trees_on_attributes_with_very_many_values(splits, decisions):
    table = noisy_table(2, 600, (200, 5000, 30, 3), decisions, {1})
    front = solve(table, SearchOptions(splits, max_depth=4, max_branches=2)).fronts["gm"]
    for at in {0, len(front) // 2, len(front) - 1}:
        assert naive.check_tree(table, front, at).errors == front.measures.errors[at]


@pytest.mark.parametrize("splits", FAMILIES)
@pytest.mark.parametrize(
    ("codes", "decisions"), [([[0]], [0]), ([[0, 1, 2]], [0, 0, 0]), ([[1, 1, 1]], [0, 1, 1]), ([], [0, 1])]
)
def test_odd_tables_give_one_leaf(codes, decisions, splits):
    result = solve(table_from_codes(codes, decisions), SearchOptions(splits))
    assert result.exact and all_trees(result) == {"gm": [()], "lm": [()], "greedy": [()]}
