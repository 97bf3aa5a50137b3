"""Fronts, trees and counts on small awkward tables, with each shortcut on and off."""

import random
from fractions import Fraction

import pytest

from dagger.engine.search.strategy import OPTIMIZATIONS
from dagger.families import SPLIT_FAMILIES, SplitFamily
from dagger.options import COSTS, FAMILIES, SearchOptions
from dagger.table.build import table_from_codes
from tests import naive
from tests.searching import force_key_collisions, noisy_table, random_options, solve, trees

OFF = ("", *OPTIMIZATIONS, ",".join(OPTIMIZATIONS))


def check_fronts(table, options, monkeypatch, off=OFF):
    expected = naive.fronts(table, options)
    for switched_off in off:
        monkeypatch.setenv("DAGGER_OFF", switched_off)
        result = solve(table, options)
        assert result.exact
        for name, front in expected.items():
            assert trees(result.fronts[name]) == front, (name, switched_off, options)
    for name in expected:
        forest = result.fronts[name]
        for at, point in enumerate(result.points(name)):
            scored = naive.check_tree(table, forest, at)
            assert scored.nodes == point["nodes"]
            if name == "gm":
                assert scored.errors == point["errors"]
            else:
                assert scored.lm == Fraction(point["errors"], point["rows"])
    return result


@pytest.mark.parametrize("seed", range(150))
def test_fronts_and_trees(seed, monkeypatch):
    table, options = naive.random_table(seed), random_options(seed)
    result = check_fronts(table, options, monkeypatch, ("", OFF[1 + seed % (len(OFF) - 1)]))
    assert trees(result.fronts["greedy"]) == naive.greedy_prunings(table, options)


@pytest.mark.parametrize("seed", range(30))
def test_two_valued_tables_under_a_depth_limit(seed, monkeypatch):
    table = naive.random_table(seed, rows=18, attributes=5, values=2)
    check_fronts(table, random_options(seed, max_depth=2 + seed % 3), monkeypatch)


@pytest.mark.parametrize("seed", range(30))
def test_numeric_tables_under_a_depth_limit(seed, monkeypatch):
    table = naive.random_table(
        seed, rows=13, attributes=2 + seed % 2, values=12, ordered=seed % 5 > 0 or None
    )
    if any(len(each.values) > 6 and not each.has_order for each in table.schema.attributes):
        table = naive.random_table(seed, rows=13, attributes=2, values=12, ordered=True)
    options = random_options(seed, splits="all-binary", fronts=("gm",), max_depth=2 + seed % 3, min_leaf=1)
    check_fronts(table, options, monkeypatch)


@pytest.mark.parametrize("seed", range(12))
def test_many_decisions_and_heavy_rows(seed, monkeypatch):
    table = noisy_table(seed, 16, (4, 3, 2), 14, {0}, sets=seed % 2, heaviest=(1, 10**4, 10**8)[seed % 3])
    options = random_options(seed, uncertainty="gini", max_depth=(2, 3, None, 2)[seed % 4], max_nodes=None)
    check_fronts(table, options, monkeypatch, ("", OFF[-1]))


@pytest.mark.parametrize("seed", range(30))
def test_buffers_that_have_to_grow(seed, monkeypatch):
    monkeypatch.setattr("dagger.engine.expansion.expander.BATCH_CHILD_COUNT", 2)
    monkeypatch.setattr("dagger.engine.search.sweep._MIN_WINDOW", 1)
    monkeypatch.setattr("dagger.engine.dag.partition._INITIAL_CAPACITY", 2)
    monkeypatch.setattr("dagger.engine.dag.partition._INITIAL_POOL_LENGTH", 64 + 4 * seed)
    table = noisy_table(seed, 14, (7, 2, 3), 3)
    check_fronts(table, SearchOptions(FAMILIES[seed % 3], max_depth=3), monkeypatch, ("",))


@pytest.mark.parametrize("seed", range(20))
def test_subtables_with_the_same_key_stay_apart(seed, monkeypatch):
    force_key_collisions(monkeypatch)
    check_fronts(naive.random_table(seed, rows=14), random_options(seed), monkeypatch, ("",))


@pytest.mark.parametrize("seed", range(20))
def test_a_new_family_is_one_entry(seed, monkeypatch):
    def in_family(oracle, splits):
        scores = [oracle.impurity(split, oracle.options.uncertainty, "weighted-sum") for split in splits]
        return [
            split
            for split, score in zip(splits, scores, strict=True)
            if score <= 1.2 * min(scores) * naive.TIE
        ]

    monkeypatch.setitem(SPLIT_FAMILIES, "near-best", SplitFamily(two_way=True, slack=1.2))
    monkeypatch.setattr("dagger.options.FAMILIES", tuple(SPLIT_FAMILIES))
    monkeypatch.setattr(naive.Oracle, "in_family", in_family)
    table = noisy_table(seed, 14, (5, 6, 3), 2 + seed % 2, {1})
    check_fronts(table, random_options(seed, splits="near-best"), monkeypatch, ("", "masks", OFF[-1]))


def test_a_small_root_with_more_parts_than_its_outbox():
    table = naive.make_table([range(7)], [[0], [1], [0], [1], [0], [1], [2]], [False], [5000] * 7)
    points = solve(table, SearchOptions("all-binary", ("gm", "avg-depth-errors"))).points("gm")
    assert [(point["nodes"], point["errors"]) for point in points] == [(1, 20000), (3, 5000), (5, 0)]


def test_the_case_that_a_peer_gets_wrong():
    rows = ["0100", "0000", "1100", "1001", "1101"]
    table = table_from_codes([[int(row[at]) for row in rows] for at in range(4)], [0, 1, 0, 1, 1])
    assert solve(table, SearchOptions(max_depth=2, max_nodes=5)).points("gm")[-1] == {"nodes": 5, "errors": 0}


@pytest.mark.parametrize("seed", range(80))
def test_further_fronts(seed):
    table = naive.random_table(1000 + seed)
    names = ("depth-errors", "avg-depth-errors", "depth-nodes")
    options = random_options(seed, fronts=names if seed % 2 else ("gm", *names), max_nodes=None)
    result, expected = solve(table, options), naive.fronts(table, options)
    coordinates = ("depth", "errors"), ("path", "errors"), ("depth", "nodes")
    for name, keys in zip(names, coordinates, strict=True):
        front = result.fronts[name]
        scored = [naive.check_tree(table, front, at) for at in range(len(front))]
        assert [tuple(getattr(tree, key) for key in keys) for tree in scored] == expected[name], name
    if "gm" in expected:
        assert trees(result.fronts["gm"]) == expected["gm"]


@pytest.mark.parametrize("seed", range(150))
def test_optimal_trees_and_their_number(seed):
    draw, table = random.Random(seed), naive.random_table(2000 + seed)
    options = random_options(seed, by=tuple(draw.sample(COSTS, draw.randint(1, 3))), max_nodes=None)
    result, (values, count) = solve(table, options), naive.optimum(table, options)
    tree = naive.check_tree(table, result.fronts["optimal"])
    costs = {"depth": tree.depth, "avg-depth": Fraction(tree.path, table.rows), "nodes": tree.nodes}
    costs |= {"leaves": tree.leaves, "inner-nodes": tree.nodes - tree.leaves}
    assert (tuple(costs[name] for name in options.by), result.optimum["count"]) == (values, count)
    if options.max_depth is None and options.min_leaf == 1:
        assert tree.errors == naive.Oracle(table).least_errors(tuple(range(len(table.weights))))


@pytest.mark.parametrize("seed", range(12))
def test_long_fronts_of_average_depth(seed):
    table = noisy_table(seed, 14, (4, 3, 2), 3, heaviest=4000)
    options = SearchOptions(FAMILIES[seed % 3], ("avg-depth-errors",))
    points = solve(table, options).points("avg-depth-errors")
    assert [(point["path_length"], point["errors"]) for point in points] == naive.fronts(table, options)[
        "avg-depth-errors"
    ]


def test_a_count_far_beyond_machine_integers():
    """Parity needs every attribute on every path, in any order: n * count(n - 1) ** 2 trees."""
    rows, count = range(2**8), 1
    table = table_from_codes(
        [[row >> bit & 1 for row in rows] for bit in range(8)], [r.bit_count() % 2 for r in rows]
    )
    for attributes in range(1, 9):
        count = attributes * count**2
    assert count > 2**128
    for splits in FAMILIES:
        assert solve(table, SearchOptions(splits, by=("depth", "nodes"))).optimum["count"] == count


@pytest.mark.parametrize("seed", range(40))
def test_max_branches_takes_each_subtables_best_splits(seed):
    table, branches = naive.random_table(3000 + seed, rows=14), 1 + seed % 3
    options = random_options(seed, fronts=("gm", "lm"), max_branches=branches)
    oracle = naive.Oracle(table, options)
    uncertainty = "misclassification" if options.splits == "each-value" else options.uncertainty

    def best_splits(rows):
        left, picked = list(oracle.splits(rows)), []
        while left and len(picked) < branches:
            picked.append(oracle.best(left, uncertainty)[0])
            left.remove(picked[-1])
        return sorted(picked)

    result = solve(table, options)
    for name in ("gm", "lm"):
        assert trees(result.fronts[name]) == oracle.front(name, best_splits)
        assert not result.exact or trees(result.fronts[name]) == oracle.front(name)
    assert result.exact == (not result.limits)
