"""Tables out of exact reach: there is always a valid front, and it only improves."""

import json
from fractions import Fraction
from itertools import pairwise

import numpy as np
import psutil
import pytest

from dagger.cluster.communicator import Communicator
from dagger.driver.incumbent import select_pareto_front
from dagger.driver.solve import resume_run
from dagger.driver.trees import build_forests, solve_with_trees
from dagger.engine.problem import Problem
from dagger.engine.reconstruction.trees import get_root_points
from dagger.engine.search.stages import StagedSearch
from dagger.engine.search.strategy import select_strategy
from dagger.errors import InputError
from dagger.objectives import OBJECTIVES
from dagger.options import FAMILIES, FRONTS, Budget, SearchOptions
from dagger.table.build import table_from_codes
from dagger.tree.forest import join
from scripts.faults import count_shards
from tests import naive
from tests.searching import noisy_table, random_options, solve, trees
from tests.tools import dagger, finish, start, wait_for

HARD = noisy_table(0, 500, (300,) * 10, ordered=range(10))


def run_beam_pass(table, options, beam_budget):
    problem = Problem(table, options, Communicator())
    strategy = select_strategy(problem, frozenset()).restrict(beam_budget=beam_budget)
    search = StagedSearch(problem, strategy, problem.objectives, Communicator())
    steps = solve_with_trees(search, 0)
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return search, build_forests(end.value, table.schema)


def is_in_family(oracle, rows, tree):
    if not tree:
        return True
    split = next((s for s in oracle.splits(rows) if (s.order[0], s.codes) == tree[:2]), None)
    return split and all(
        is_in_family(oracle, part, child) for part, child in zip(split.parts, tree[2], strict=True)
    )


@pytest.mark.parametrize("seed", range(45))
def test_beam_passes_find_get_trees_the_family_at_the_points_they_claim(seed):
    table = naive.random_table(4000 + seed, rows=14)
    options = random_options(seed, fronts=("gm", "lm"))
    search, fronts = run_beam_pass(table, options, 1 + seed % 4)
    oracle, points = (
        naive.Oracle(table, options),
        {name: get_root_points(search, index) for index, name in enumerate(search.names)},
    )
    for name, front in fronts.items():
        scored = [naive.check_tree(table, front, index) for index in range(len(front))]
        assert [search.sweep.problem.convert_nodes_to_size(tree.nodes) for tree in scored] == points[name][
            :, 0
        ].tolist()
        assert name == "lm" or [tree.errors for tree in scored] == points[name][:, 1].tolist()
        assert name == "gm" or all(a.lm > b.lm for a, b in pairwise(scored))
        assert all(is_in_family(oracle, oracle.all_rows, tree) for tree in trees(front))
        assert options.max_depth is None or max(tree.depth for tree in scored) <= options.max_depth
        assert options.max_nodes is None or scored[-1].nodes <= options.max_nodes


@pytest.mark.parametrize("splits", FAMILIES)
def test_pooling_fronts_keeps_the_best_points_of_each(splits):
    table, options = noisy_table(3, 40, (3, 3, 4, 2), 3), SearchOptions(splits, FRONTS)
    exact, (_, beam) = solve(table, options), run_beam_pass(table, options, 1)
    for name in FRONTS:
        pooled = select_pareto_front(join([beam[name], exact.fronts[name]]), OBJECTIVES[name])
        assert pooled.measures.nodes.tolist() == exact.fronts[name].measures.nodes.tolist()
        assert pooled.measures.errors.tolist() == exact.fronts[name].measures.errors.tolist()


def dominates(later, earlier):
    def list_rates(result, name):
        return [
            (point["nodes"], Fraction(point["errors"], point.get("rows", 1))) for point in result.points(name)
        ]

    return all(
        any(size <= nodes and own <= rate for size, own in list_rates(later, name))
        for name in ("gm", "lm")
        for nodes, rate in list_rates(earlier, name)
    )


def test_each_launch_goes_on_from_the_last_and_loses_no_point(tmp_path):
    results = [solve(HARD, SearchOptions("all-binary"), budget=Budget(time_limit=1e-6), out=tmp_path)]
    while results[-1].stats["widening"]["effort"] < 4:
        assert len(results) < 20, "the launches get no further"
        results.append(resume_run(tmp_path, Budget(time_limit=0.5 * len(results))))
    for result in results:
        assert not result.exact and result.stats["stopped"] == "time" and "time limit" in result.limits[0]
        naive.check_tree(HARD, result.fronts["gm"], len(result.fronts["gm"]) - 1)
    assert all(dominates(later, earlier) for earlier, later in pairwise(results))
    assert not dominates(results[0], results[-1])
    assert results[-1].points("gm")[-1]["nodes"] < results[-1].points("greedy")[-1]["nodes"]


def test_a_memory_limit_below_the_idle_need_is_refused_with_that_figure():
    with pytest.raises(InputError, match=r"--memory-limit \(20M\) is below the [\d,.]+[MG]"):
        solve(HARD, SearchOptions(), budget=Budget(memory_limit="20M"))


def test_very_many_values_and_decisions_together_are_refused():
    table = table_from_codes([np.arange(50_000)], np.arange(50_000), ordered={0})
    with pytest.raises(InputError, match="x0 has 50,000 values and the table 50,000 decisions"):
        solve(table, SearchOptions())


def write_csv(table, path):
    header = ",".join([*(each.name for each in table.schema.attributes), "class"])
    np.savetxt(path, np.vstack((table.codes, table.decisions)).T, "%d", ",", header=header, comments="")
    return path


def measure_idle_megabytes(table, tmp_path):
    refusal = dagger("run", table, "--memory-limit", "1M", "--out", tmp_path / "idle", status=2).stderr
    return int(refusal.split(" is below the ")[1].split("M")[0].replace(",", ""))


def test_the_memory_limit_ends_a_run_with_its_best_so_far(tmp_path):
    table = write_csv(noisy_table(0, 200, (3,) * 60, 5), tmp_path / "wide.csv")
    limit = measure_idle_megabytes(table, tmp_path) + 20
    job = start("run", table, "--memory-limit", f"{limit}M", "--out", tmp_path / "run")
    process, sizes = psutil.Process(job.pid), []
    wait_for(lambda: sizes.append(process.memory_info().rss) or job.poll() is not None, pause=0.002)
    run = finish(job)
    record = json.loads((tmp_path / "run" / "result.json").read_bytes())
    assert (record["exact"], record["stats"]["stopped"]) == (False, "memory")
    assert "memory limit" in record["limits"][0] and "resume" in run.stdout
    assert count_shards(tmp_path / "run")
    assert record["fronts"]["gm"][-1]["errors"] == 0
    assert max(sizes) <= limit * 2**20


def test_a_column_of_distinct_numbers_needs_no_bitset_for_each():
    rows = 100_000
    table = table_from_codes([np.arange(rows)], (np.arange(rows) > 777).astype(np.int32), ordered={0})
    assert (
        Problem(table, SearchOptions(), Communicator()).workspace.constraint_index.bitsets.nbytes < 8 * rows
    )
    assert solve(table, SearchOptions()).points("gm") == [
        {"nodes": 1, "errors": 778},
        {"nodes": 3, "errors": 0},
    ]
