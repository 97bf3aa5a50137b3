"""These run on every rank, under mpirun: tests/ranks/test_launches.py starts them."""

import pytest

from dagger.cluster.communicator import Communicator
from dagger.errors import InputError
from dagger.options import FAMILIES, FRONTS, SearchOptions
from tests import naive
from tests.searching import (
    all_trees,
    force_key_collisions,
    nearly_ruled_table,
    noisy_table,
    random_options,
    solve,
    trees,
)

pytestmark = pytest.mark.mpi(min_size=2)


@pytest.fixture(scope="module")
def communicator():
    from mpi4py import MPI

    return Communicator(MPI.COMM_WORLD)


def test_an_error_on_one_rank_is_raised_on_all(communicator):
    def fail_on_the_last():
        if communicator.rank == communicator.size - 1:
            raise InputError("only here")

    with pytest.raises(InputError, match="only here"):
        communicator.call_on_all(fail_on_the_last)


@pytest.mark.parametrize("seed", range(15))
def test_against_brute_force(communicator, seed):
    table, options = naive.random_table(5000 + seed, rows=12), random_options(seed)
    result = solve(table if communicator.rank == 0 else None, options, communicator=communicator)
    assert {name: trees(result.fronts[name]) for name in options.fronts} == naive.fronts(table, options)


@pytest.mark.parametrize(
    "options",
    [
        SearchOptions(),
        SearchOptions("each-value", FRONTS),
        SearchOptions(max_nodes=21, min_leaf=2),
        SearchOptions("all-binary", max_depth=4),
        SearchOptions("all-binary", ("gm",), max_depth=3),
        SearchOptions("all-binary", max_branches=3, max_depth=7),
        SearchOptions(by=("depth", "avg-depth")),
    ],
)
def test_the_same_trees_as_on_one_rank(communicator, options):
    table = noisy_table(1, 120, (4, 3, 30, 2, 3), 3, ordered={2}, sets=options.splits == "each-value")
    shared, alone = solve(table, options, communicator=communicator), solve(table, options)
    assert (all_trees(shared), shared.optimum, shared.exact) == (all_trees(alone), alone.optimum, alone.exact)
    assert min(shared.stats["by_rank"]["dag_bytes"]) > 0.5 * max(shared.stats["by_rank"]["dag_bytes"])


@pytest.mark.parametrize("seed", range(6))
def test_subtables_with_the_same_name_stay_apart(communicator, seed, monkeypatch):
    table = noisy_table(seed, 60, (4, 3, 3, 2, 3), 3)
    options = SearchOptions(
        FAMILIES[seed % 3], max_depth=(None, 4)[seed % 2], max_nodes=(None, 13)[seed // 3]
    )
    expected = solve(table, options)
    force_key_collisions(monkeypatch)
    assert all_trees(solve(table, options, communicator=communicator)) == all_trees(expected)


@pytest.mark.parametrize("seed", range(8))
def test_a_depth_limited_search_finds_the_trees_of_one_rank(communicator, seed, monkeypatch):
    table = nearly_ruled_table(seed, 70, (2,) * 9 + (3,), 2 + seed % 2, flips=3)
    options = SearchOptions("all-binary", ("gm",), max_depth=4 + seed % 3)
    expected = solve(table, options)
    if seed >= 5:
        force_key_collisions(monkeypatch)
    assert all_trees(solve(table, options, communicator=communicator)) == all_trees(expected)
