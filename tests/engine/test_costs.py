"""Costs change the loss and the leaves' decisions. Every count is of real rows."""

import random
from dataclasses import replace

import numpy as np
import pytest

from dagger.engine.search.strategy import OPTIMIZATIONS
from dagger.greedy.algorithm_u import algorithm_u
from dagger.table.costs import COST_PRECISION, apply_costs, round_costs
from tests import naive
from tests.searching import noisy_table, random_options, solve, trees


def add_random_costs(table, seed):
    draw, choices = random.Random(seed), (0.5, 1, 1.5, 3, 7, 40.25)
    if seed % 2 or table.many_valued:
        table = replace(table, notes={"weight": "w"})
        return apply_costs(table, None, np.array([draw.choice(choices) for _ in table.weights], float))
    return apply_costs(table, {name: draw.choice(choices) for name in table.schema.decisions})


def check_counts(table, forest):
    """Route the rows through every tree, and compare each node with the definitions."""
    by_cost, by_row = naive.Oracle(table), naive.Oracle(replace(table, weights=table.frequencies))
    nodes = forest.nodes

    def visit(node, rows):
        costs, counts = by_cost.counts(rows), by_row.counts(rows)
        decision = min(costs, key=lambda decision: (-costs[decision], decision))
        assert (nodes.decision[node], nodes.rows[node]) == (decision, by_row.size(rows))
        assert nodes.errors[node] == by_row.size(rows) - counts[decision]
        assert nodes.costs[node].tolist() == [by_cost.errors(rows), by_cost.size(rows)]
        if nodes.attribute[node] < 0:
            assert naive.owned(nodes.count_start, nodes.count_rows, node) == [
                counts[d] for d in sorted(counts)
            ]
            return
        subtables = by_row.route(rows, nodes.attribute[node], naive.codes_of(nodes, node))
        for child, subtable in zip(
            naive.owned(nodes.child_start, nodes.children, node), subtables, strict=True
        ):
            visit(child, subtable)

    for root in forest.roots:
        visit(root, by_row.all_rows)


def check_fronts(table, options, monkeypatch, seed):
    expected = naive.fronts(table, options)
    for disabled in ("", OPTIMIZATIONS[seed % len(OPTIMIZATIONS)]):
        monkeypatch.setenv("DAGGER_OFF", disabled)
        result = solve(table, options)
        assert result.exact
        assert {name: trees(result.fronts[name]) for name in expected} == expected
    for forest in result.fronts.values():
        check_counts(table, forest)
    for name, front in expected.items():
        for point, tree in zip(result.points(name), front, strict=True):
            measures = naive.measure(table, tree)
            if name == "gm":
                assert point["cost"] == pytest.approx(measures.errors * table.schema.cost_unit)
            else:
                assert point["lm"] == float(measures.lm)


@pytest.mark.parametrize("seed", range(80))
def test_fronts_and_counts_match_brute_force(seed, monkeypatch):
    table = add_random_costs(naive.random_table(seed), seed)
    check_fronts(table, random_options(seed, min_leaf=1 + seed % 3), monkeypatch, seed)
    check_counts(table, algorithm_u(table))


@pytest.mark.parametrize("seed", range(12))
def test_min_leaf_counts_real_rows_at_depth_two(seed, monkeypatch):
    table = add_random_costs(noisy_table(seed, 30, (2, 2, 2, 3), heaviest=1 + seed % 3), seed)
    options = random_options(seed, splits="all-binary", max_depth=2, max_nodes=None, min_leaf=5)
    check_fronts(table, options, monkeypatch, seed)


@pytest.mark.parametrize(
    ("costs", "expected"), [([2, 4], ([2, 4], 1)), ([1, 2.5], ([2, 5], 0.5)), ([1e30, 3e30], ([1, 3], 1e30))]
)
def test_simple_ratios_are_exact(costs, expected):
    units, unit = round_costs(np.array(costs, float), np.ones(2, np.int64))
    assert (units.tolist(), unit) == expected


@pytest.mark.parametrize("exponent", [0.01, 1, 3, 12, 300])
@pytest.mark.parametrize("frequency", [1, 10**6])
def test_rounding_keeps_the_stated_precision(exponent, frequency):
    costs = 10 ** np.random.default_rng(0).uniform(-exponent, exponent, 1000)
    units, unit = round_costs(costs, np.full(1000, frequency))
    assert units.min() >= 1 and units.sum() * frequency < 2**31
    tolerance = np.maximum(COST_PRECISION * costs, costs.sum() / 2**30 * frequency)
    assert (np.abs(units * unit - costs) <= tolerance).all()
