from dataclasses import replace
from itertools import product, starmap

import pytest

from dagger.cluster.communicator import Communicator
from dagger.errors import InputError
from dagger.options import FAMILIES, Budget, SearchOptions
from dagger.study.comparison import compare
from dagger.study.comparison_grids import by_table, change_by_table
from dagger.study.grid import as_csv
from dagger.study.methods import GreedyMethod, SearchMethod
from dagger.table.merge import merge_rows
from tests import naive

TABLES = {f"t{seed}": naive.random_table(seed, rows=12, attributes=3, sets=seed == 1) for seed in range(2)}
NO_LIMITS = SearchOptions()


def compared(methods, folder, tables=TABLES, limits=NO_LIMITS):
    return compare(lambda: tables, methods, limits, Budget(), folder, Communicator())


def test_searches_against_brute_force(tmp_path):
    methods = list(starmap(SearchMethod, product(("best", "greedy", "least-nodes"), FAMILIES, ["gini"])))
    limits = SearchOptions(max_depth=3)
    records = compared(methods, tmp_path, limits=limits).records
    for (name, table), method in product(TABLES.items(), methods):
        options = replace(limits, splits=method.splits, uncertainty="gini")
        record = records[name, method.name]
        assert record["exact"]
        if method.algorithm == "least-nodes":
            assert (record["nodes"],) == naive.optimum(table, replace(options, by="nodes"))[0]
            continue
        is_best = method.algorithm == "best"
        front = naive.fronts(table, options)["gm"] if is_best else naive.greedy_prunings(table, options)
        expected = naive.measure(table, front[-1])
        assert (record["nodes"], record["errors"]) == (expected.nodes, expected.errors), (name, method)


def test_algorithm_u_against_brute_force_and_from_its_saved_records(tmp_path):
    methods = list(starmap(GreedyMethod, product(("gini", "boundary-subtables"), ("mvd", "gd"), ["max"])))
    first = compared(methods, tmp_path)
    for (name, table), method in product(TABLES.items(), methods):
        merged, record = merge_rows(table, method.approach), first.records[name, method.name]
        expected = naive.measure(merged, naive.algorithm_u(merged, method.heuristic, "max"))
        assert (record["nodes"], record["avg_depth"]) == (expected.nodes, expected.path / merged.rows)

    damaged, *others = sorted(tmp_path.glob("greedy/*"))
    damaged.write_text('{"nodes": 1')
    written = [path.stat().st_mtime_ns for path in others]
    assert compared(methods, tmp_path).records == first.records
    assert [path.stat().st_mtime_ns for path in others] == written and len(others) == 7


def test_a_study_may_grow_and_shrink_but_not_change(tmp_path):
    one, gm, lm = {"t0": TABLES["t0"]}, SearchMethod("gm", "each-value"), SearchMethod("lm", "each-value")
    compared([gm], tmp_path, one)
    (result,) = tmp_path.glob("runs/*/result.json")
    written = result.stat().st_mtime_ns
    compared([gm, lm], tmp_path)
    assert result.stat().st_mtime_ns == written and len(list(tmp_path.glob("runs/*"))) == 2
    compared([lm], tmp_path, one)
    assert result.stat().st_mtime_ns == written
    for tables, min_leaf in ((TABLES | {"t0": TABLES["t1"]}, 1), ({"new": TABLES["t1"]}, 1), (one, 2)):
        with pytest.raises(InputError, match="another --out"):
            compared([gm, lm], tmp_path, tables, SearchOptions(min_leaf=min_leaf))
    with pytest.raises(InputError, match="not a study's"):
        compared([gm], tmp_path / "runs")


def test_grids_give_means_and_changes_and_name_what_is_not_exact(tmp_path):
    comparison = replace(compared([GreedyMethod("abs", "mvd")], tmp_path), methods=("a", "b"))
    nodes = {("t0", "a"): 3, ("t0", "b"): 9, ("t1", "a"): 5, ("t1", "b"): 3}
    records = {key: {"nodes": value, "exact": key != ("t1", "a")} for key, value in nodes.items()}
    comparison = replace(comparison, records=records)
    assert as_csv(by_table(comparison, "nodes")).splitlines() == [
        *("table,a,b,not exact", "t0,3,9,", "t1,5,3,a", "mean,4.0,6.0,"),
        f"standard deviation,{2**0.5},{18**0.5},",
    ]
    assert as_csv(change_by_table(comparison, "nodes", "a")).splitlines() == [
        *("table,b,not exact", "t0,6,", "t1,-2,a", "mean,2.0,"),
        *(f"standard deviation,{32**0.5},", "change of the mean (%),50.0,"),
    ]
