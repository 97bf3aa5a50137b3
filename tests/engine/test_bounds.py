"""Every bound that a search ever holds is valid, and each optimization really runs."""

import gc
import math
import random
import weakref

import numpy as np
import pytest

from dagger.cluster.communicator import Communicator
from dagger.engine.dag.nodes import BOUNDS
from dagger.engine.dag.partition import DagPartition
from dagger.engine.dag.transfer import store_initial_bounds
from dagger.engine.problem import Problem
from dagger.engine.search import stages
from dagger.engine.search.stages import StagedSearch
from dagger.engine.search.strategy import select_strategy
from dagger.engine.search.sweep import LevelSweep
from dagger.engine.subtables.descriptors import OPEN, UNLIMITED, mix_bits
from dagger.engine.subtables.unique_rows import generate_fingerprints
from dagger.objectives import MAX_LOSS
from dagger.options import FAMILIES, Budget, SearchOptions
from dagger.table.merge import equal_row_groups
from tests import naive
from tests.searching import all_trees, nearly_ruled_table, noisy_table, random_options, solve, trees


def build_search(table, options, disabled=()):
    problem = Problem(table, options, Communicator())
    strategy = select_strategy(problem, frozenset(disabled))
    return StagedSearch(problem, strategy, problem.objectives, Communicator())


def run_search(table, options, disabled=()):
    search = build_search(table, options, disabled)
    list(search.run())
    return search


class BoundsChecker:
    """Compares bounds with the oracle's fronts. Nodes are matched to subtables by their keys."""

    def __init__(self, table, sweep):
        self.oracle, self.sweep, self.open_count = naive.Oracle(table, sweep.problem.options), sweep, 0
        self.unique_index, count = equal_row_groups(table)
        self.fingerprints, self.subtables = generate_fingerprints(count), {}
        depth = math.inf if sweep.depth_limit == UNLIMITED else sweep.depth_limit
        self.subtables[0, 0] = self.oracle.all_rows, depth
        self.add_descendants(self.oracle.all_rows, depth)

    def add_descendants(self, rows, depth):
        for part in (part for split in self.oracle.splits(rows) if depth for part in split.parts):
            words = self.fingerprints[np.unique(self.unique_index[list(part)])].sum(axis=0, dtype=np.int32)
            salt = 0 if depth == math.inf else mix_bits.py_func(np.array([depth]))
            key, check = (words.view(np.int64) ^ salt).tolist()
            if (key & 2**62 - 1, check) not in self.subtables:
                self.subtables[key & 2**62 - 1, check] = part, depth - 1
                self.add_descendants(part, depth - 1)

    def compute_front(self, rows, depth, index):
        objective, encoded = self.sweep.objectives[index], self.sweep.encoded[index]
        unit, front = 2 if self.sweep.problem.is_two_way else 1, np.full(2 * len(rows), 2**62)
        for nodes, errors, rate in self.oracle.achievable(
            rows, depth, ("nodes", "errors", "lm"), self.oracle.splits
        ):
            loss = rate * int(encoded["error_loss"]) >> 128 if objective.kind == MAX_LOSS else errors
            size = (nodes - 1) // unit if objective.size else 0
            front[size] = min(front[size], loss)
        return np.minimum.accumulate(front)[: encoded["max_size"] + 1]

    def check_partition(self, partition):
        for node, row in enumerate(partition.store.nodes[: partition.node_count].tolist()):
            for index in np.flatnonzero(row[BOUNDS:]).tolist():
                front = self.compute_front(*self.subtables[row[0], row[1]], index)
                sizes = np.arange(len(front))
                lower, upper = (
                    bound.take(sizes, mode="clip") for bound in partition.read_bounds(node, index)
                )
                assert (lower <= front).all() and (front <= upper).all(), (lower, front, upper)
                self.open_count += (lower < upper).any()

    def check_initial_bounds(self, children):
        partition = DagPartition(self.sweep.encoded, self.sweep.loss_type, 1)
        for index in np.flatnonzero(children["kind"] == OPEN):
            child = children[index : index + 1].copy()
            child["node"] = partition.intern(child.view(np.int64)[None, :2].copy())
            assert store_initial_bounds(partition.store, child, np.empty(len(self.sweep.encoded), np.int64))
        self.check_partition(partition)


def check_every_bound(table, options, monkeypatch, disabled=()):
    """Returns how many of the bounds checked were not yet equal."""
    search, merge = build_search(table, options, disabled), LevelSweep._merge
    checker = BoundsChecker(table, search.sweep)

    def merge_and_check(sweep, batch):
        merge(sweep, batch)
        if sweep is search.sweep:
            checker.check_initial_bounds(batch.children)
            checker.check_partition(sweep.dag.partition)

    with monkeypatch.context() as patch:
        patch.setattr(LevelSweep, "_merge", merge_and_check)
        patch.setattr(stages, "_MIN_VISIT_SHARE", math.inf)
        list(search.run())
    assert all(search.get_proved_size(index) is None for index in range(len(search.names)))
    return checker.open_count


@pytest.mark.parametrize("first_seed", range(0, 80, 10))
def test_every_bound_is_valid(first_seed, monkeypatch):
    seeds = range(first_seed, first_seed + 10)
    tables = {seed: naive.random_table(7000 + seed, rows=13, attributes=3 + seed % 2) for seed in seeds}
    assert (
        sum(check_every_bound(table, random_options(seed), monkeypatch) for seed, table in tables.items()) > 0
    )


@pytest.mark.parametrize("seed", range(8))
def test_every_bound_is_valid_with_threshold_intervals(seed, monkeypatch):
    table = noisy_table(seed, 12, (40, 40), 2 + seed % 2, {0, 1}, sets=seed % 4 == 3, heaviest=1 + seed % 3)
    options = SearchOptions("all-binary", ("gm", "lm")[: 1 + seed % 2], max_depth=(3, 4, None)[seed % 3])
    assert build_search(table, options).sweep.strategy.uses_intervals
    assert check_every_bound(table, options, monkeypatch, ("masks",)) > 0


@pytest.mark.parametrize("splits", FAMILIES)
def test_cutoffs_prune(splits):
    table, options = nearly_ruled_table(1, 90, (3,) * 6, flips=1), SearchOptions(splits, max_nodes=15)
    with_cutoffs, without = (run_search(table, options, off).sweep for off in ((), ("bounds",)))
    assert with_cutoffs.strategy.uses_cutoffs and not without.strategy.uses_cutoffs
    assert 3 * with_cutoffs.dag.partition.node_count < without.dag.partition.node_count


@pytest.mark.parametrize("by", ["nodes", "leaves", "depth"])
def test_optimize_uses_cutoffs(by):
    table, options = nearly_ruled_table(2, 120, (4,) * 7, flips=0), SearchOptions(by=(by,))
    with_cutoffs, without = (run_search(table, options, off).sweep for off in ((), ("bounds",)))
    assert 3 * with_cutoffs.dag.partition.node_count < without.dag.partition.node_count


def test_intervals_prune_thresholds_below_the_root():
    table, options = (
        noisy_table(3, 150, (150, 150), 2, {0, 1}),
        SearchOptions("all-binary", ("gm",), max_depth=4),
    )
    with_intervals, without = (run_search(table, options, off).sweep for off in ((), ("intervals",)))
    # Pruning at the root alone would leave each remaining child with a node for each of its thresholds.
    assert with_intervals.dag.partition.node_count < 100 * with_intervals.expander.expansion_count
    assert 2 * with_intervals.dag.partition.node_count < without.dag.partition.node_count


@pytest.mark.parametrize(("optimization", "values"), [("masks", (4, 3, 3, 2)), ("twins", (9, 9, 9, 9))])
def test_an_expansion_optimization_saves_children(optimization, values):
    table, options = noisy_table(0, 30, values), SearchOptions()
    enabled, disabled = (run_search(table, options, off).sweep for off in ((), (optimization,)))
    assert enabled.expander.child_count < disabled.expander.child_count


@pytest.mark.parametrize(
    ("values", "ordered", "method"), [((2,) * 8, (), "pairs"), ((300,) * 3, {0, 1, 2}, "sweeps")]
)
def test_the_depth_two_solver_runs(values, ordered, method):
    search = run_search(
        noisy_table(0, 200, values, 2, ordered), SearchOptions("all-binary", ("gm",), max_depth=3)
    )
    assert search.sweep.strategy.depth_two_method == method and search.sweep.depth_two.solved_count > 0


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("max_underestimate", [0, math.inf])
def test_dropping_cutoffs_and_resuming_them_changes_no_tree(seed, max_underestimate, monkeypatch):
    table, options = (
        noisy_table(seed, 50, (3, 3, 4, 2)),
        SearchOptions(FAMILIES[seed % 3], max_depth=(None, 5)[seed % 2]),
    )
    monkeypatch.setattr(StagedSearch, "_is_complete_solve_cheaper", lambda search: False)
    expected, switches = all_trees(solve(table, options)), []

    def switch_once(search):
        switches.append(search.estimator is not None and len(search.stages) == 1 and not any(switches))
        if switches[-1]:
            search.estimator.node_count = 1
        return switches[-1]

    monkeypatch.setattr(StagedSearch, "_is_complete_solve_cheaper", switch_once)
    monkeypatch.setattr(stages, "_MAX_UNDERESTIMATE", max_underestimate)
    monkeypatch.setattr("dagger.engine.search.sweep._YIELD_WORK", 0)
    assert all_trees(solve(table, options)) == expected and any(switches)


def test_a_noisy_table_under_a_depth_limit_is_solved_without_cutoffs(monkeypatch):
    table, options = noisy_table(0, 600, (2,) * 18), SearchOptions(fronts=("gm",), max_depth=5)
    visit_count = run_search(table, options).sweep.visit_count
    monkeypatch.setattr(stages, "_MIN_VISIT_SHARE", math.inf)
    assert visit_count < run_search(table, options).sweep.visit_count


@pytest.mark.parametrize("seed", range(30))
def test_nearly_tied_splits_are_the_same_on_every_path(seed, monkeypatch):
    """Weights of 10^7 put scores within the tolerance of each other without making them equal."""
    draw, value_count = random.Random(seed), 4 + seed % 3
    weights = [10**7 + draw.randrange(4) for _ in range(2 * value_count)]
    table = naive.make_table(
        [list(range(value_count)) * 2], [[0]] * value_count + [[1]] * value_count, [seed % 2], weights
    )
    options = SearchOptions(uncertainty=("abs", "abs", "gini")[seed % 3])
    result = solve(table, options)
    assert {name: trees(result.fronts[name]) for name in options.fronts} == naive.fronts(table, options)
    monkeypatch.setenv("DAGGER_OFF", "masks")
    assert all_trees(solve(table, options)) == all_trees(result)


def test_a_split_with_hundreds_of_branches_is_exact():
    bits = np.random.default_rng(0).integers(0, 2, 400).tolist()
    table = naive.make_table(
        [[*range(400)] * 2, [0] * 400 + [1] * 400], [[bit ^ z] for z in (0, 1) for bit in bits]
    )
    result = solve(table, SearchOptions("each-value"))
    assert result.exact and result.points("gm")[-1] == {"nodes": 803, "errors": 0}


def test_a_finished_search_frees_its_dag_without_a_garbage_collection(monkeypatch):
    references, initialize = [], DagPartition.__init__

    def record_partition(partition, *arguments):
        initialize(partition, *arguments)
        references.append(weakref.ref(partition))

    monkeypatch.setattr(DagPartition, "__init__", record_partition)
    gc.disable()
    try:
        solve(noisy_table(0, 200, (3,) * 9), SearchOptions(), budget=Budget(work_limit=0.2))
        assert len(references) > 2 and not any(reference() for reference in references)
    finally:
        gc.enable()
