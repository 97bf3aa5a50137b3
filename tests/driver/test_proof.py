"""`proved_nodes` is right whenever a launch stops, and the user is told about it."""

import json
import logging
import re

import pytest

from dagger.driver import scheduler
from dagger.driver.solve import solve_table
from dagger.engine.search import sweep
from dagger.options import Budget, SearchOptions
from dagger.result.store import load_result, read_record
from scripts.faults import count_shards
from tests import naive
from tests.searching import all_trees, noisy_table, solve
from tests.tools import dagger, running

HARD = noisy_table(0, 300, (50,) * 10, ordered=range(10))
OPTIONS = (
    {},
    {"splits": "each-value"},
    {"splits": "all-binary", "max_depth": 3},
    {"splits": "all-binary", "max_nodes": 16},
    {"min_leaf": 3},
    {"fronts": ("lm",)},
)


def list_proved_points(result, name, proved_nodes):
    """As (nodes, loss). The tree at an LM point may have another worst leaf with the same rate."""
    points = [point for point in result.points(name) if point["nodes"] <= proved_nodes]
    return [(point["nodes"], point["errors"] / point.get("rows", 1)) for point in points]


@pytest.mark.parametrize("seed", range(2 * len(OPTIONS)))
def test_proved_points_are_final_and_the_proof_never_shrinks(seed, tmp_path, monkeypatch):
    table = noisy_table(seed, 70, (3, 4, 12, 2, 3), 3, ordered={2}, sets=seed % 4 == 3, heaviest=1 + seed % 3)
    options = SearchOptions(**OPTIONS[seed % len(OPTIONS)])
    monkeypatch.setattr(scheduler, "_MIN_PUBLISHED_SECONDS", 0)
    monkeypatch.setattr(sweep, "_YIELD_WORK", 500_000)
    expected, results = solve(table, options), []
    while not results or not results[-1].exact:
        budget = Budget(work_limit=expected.stats["work"] / 20 * 1.5 ** len(results))
        results.append(solve(table, options, budget=budget, out=tmp_path))
        assert read_record(tmp_path)["proved_nodes"] == results[-1].proved_nodes
    for name in options.fronts:
        counts = [result.proved_nodes[name] for result in results]
        assert counts == sorted(counts) and counts[-1] >= expected.points(name)[-1]["nodes"]
        for result, count in zip(results, counts, strict=True):
            assert list_proved_points(result, name, count) == list_proved_points(expected, name, count)
            naive.check_tree(table, result.fronts[name], len(result.fronts[name]) - 1)
    assert any(3 < result.proved_nodes[options.fronts[0]] for result in results[:-1])
    assert all_trees(results[-1]) == all_trees(expected)


def test_nothing_is_proved_where_subsets_were_left_out():
    table = noisy_table(0, 300, (30, 3, 3), 4)
    result = solve(table, SearchOptions("all-binary", max_nodes=7))
    assert "not every subset" in result.limits[0] and result.proved_nodes == {"gm": 1, "lm": 1}


def test_the_summary_the_status_and_the_report_give_the_saved_proof(endless, tmp_path):
    def has_proof():
        return count_shards(tmp_path) and min(read_record(tmp_path)["proved_nodes"].values(), default=0) > 3

    with running(*endless, "--out", tmp_path, until=has_proof):
        pass
    earlier = read_record(tmp_path)["proved_nodes"]
    summary = dagger("resume", tmp_path, "--time-limit", 0.01).stdout
    proved = read_record(tmp_path)["proved_nodes"]
    assert all(proved[name] >= earlier[name] for name in ("gm", "lm"))
    sentence = "Proved optimal: gm up to {gm} nodes, lm up to {lm} nodes.".format(**proved)
    assert sentence in " ".join(summary.split()) and sentence in (tmp_path / "report.html").read_text()
    assert json.loads(dagger("status", tmp_path, "--json").stdout)["proved_nodes"] == proved
    assert "proved gm to {gm}, lm to {lm} nodes\n".format(**proved) in dagger("status", tmp_path).stdout


def test_the_progress_line_of_optimize_gives_its_costs(endless, tmp_path):
    log, command = (
        tmp_path / "log",
        ("optimize", endless[1], "--by", "depth,nodes", "--out", tmp_path / "run"),
    )
    with log.open("w") as file, running(*command, stderr=file, until=lambda: "best: " in log.read_text()):
        pass
    depth, nodes = map(
        int, re.search(r"best: depth (\d+), nodes (\d+), with 0 errors", log.read_text()).groups()
    )
    saved = load_result(tmp_path / "run").fronts["optimal"].measures
    assert depth >= saved.depth[0] > 4 and nodes > 2 * depth


@pytest.mark.parametrize("options", [{}, {"by": ("avg-depth",)}])
def test_a_run_without_a_time_limit_says_early_that_it_is_far_off(options, monkeypatch, caplog):
    """The scheduler's clock counts work here, so the machine's speed does not matter."""
    advance, seconds = scheduler.Scheduler._advance, []

    def advance_until_message(instance, name):
        trees, status = advance(instance, name)
        seconds.append(instance.work / 1e9)
        is_over = "looks far off" in caplog.text or seconds[-1] > 6
        return trees, status._replace(stop_reason="work" if is_over else None)

    monkeypatch.setattr(scheduler.Scheduler, "_advance", advance_until_message)
    with caplog.at_level(logging.DEBUG, "dagger"):
        solve(HARD, SearchOptions(**options), budget=Budget(work_limit=1e9))
    assert seconds[-1] <= 6 and "`show` and `predict` can use them now. Stop with Ctrl-C" in caplog.text


def test_the_strategy_is_logged_and_saved(tmp_path, caplog, monkeypatch):
    monkeypatch.setenv("DAGGER_OFF", "masks")
    with caplog.at_level(logging.DEBUG, "dagger"):
        solve_table(noisy_table(0, 30, (3, 3, 2)), SearchOptions(), out=tmp_path)
    (message,) = (message for message in caplog.messages if message.startswith("Search strategy: "))
    strategy = read_record(tmp_path)["stats"]["strategy"]
    assert strategy["cutoffs"] and "cutoffs" in message
    assert not strategy["bitmasks"] and "bitmasks" not in message


def test_a_work_limit_gives_the_same_trees_every_time(tmp_path):
    budgets = [Budget(work_limit=0.8), Budget(work_limit=0.8, checkpoint_every=0.05), Budget(work_limit=0.05)]
    first, second, shorter = (
        solve(HARD, SearchOptions(), budget=budget, out=tmp_path / str(index))
        for index, budget in enumerate(budgets)
    )
    assert first.stats["stopped"] == "work" and first.stats["work"] == second.stats["work"] < 1
    assert (all_trees(first), first.proved_nodes) == (all_trees(second), second.proved_nodes)
    assert all_trees(first) != all_trees(shorter)
