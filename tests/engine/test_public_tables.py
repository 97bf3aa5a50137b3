"""The right answers for public tables. scripts/check_fronts.py checks the few that are too slow for here."""

import json
from fractions import Fraction

import pytest

from dagger.options import SearchOptions
from dagger.table.read import read_table
from scripts.check_fronts import errors_by_splits, has_fronts, has_rounded_fronts, problem_of
from tests.searching import solve

MOST_EDGES = 15_000_000


def expected(shared, name):
    return json.loads((shared / "expected" / name).read_bytes())


def test_whole_fronts(shared):
    answers = {
        path.stem: json.loads(path.read_bytes()) for path in (shared / "expected" / "fronts").glob("*.json")
    }
    quick = {name: answer for name, answer in answers.items() if answer["unpruned_edges"] < MOST_EDGES}
    assert len(quick) >= 30
    assert [
        name for name, answer in quick.items() if not has_fronts(solve(*problem_of(shared, answer)), answer)
    ] == []


@pytest.mark.parametrize("name", ["wine", "banknote", "yeast", "mushroom", "kr-vs-kp"])
def test_fronts_whose_whole_dag_is_large(shared, name):
    (answer,) = (each for each in expected(shared, "bounded.json") if each["table"].endswith(f"/{name}.csv"))
    assert has_rounded_fronts(solve(*problem_of(shared, answer)), answer)


@pytest.mark.parametrize("name", ["balance-scale", "breast-cancer"])
def test_each_tree_is_best_in_the_other_rate(shared, name):
    answer = expected(shared, "other-rate.json")[name]
    result = solve(*problem_of(shared, answer | {"table": f"data/clean/{name}.csv"}))
    for front in ("gm", "lm"):
        measures = result.fronts[front].measures
        rates = map(Fraction, measures.worst_errors.tolist(), measures.worst_rows.tolist(), strict=True)
        found = list(zip(measures.nodes.tolist(), measures.errors.tolist(), rates, strict=True))
        assert found == [(nodes, errors, Fraction(rate)) for nodes, errors, rate in answer[front]]


def test_fronts_under_a_depth_limit(shared):
    for name, depths in expected(shared, "depth-limited.json").items():
        table = read_table(shared / "data" / "binary" / f"{name}.txt")
        for depth, errors in depths.items():
            result = solve(table, SearchOptions(fronts=("gm",), max_depth=int(depth)))
            assert result.exact and errors_by_splits(result, len(errors)) == errors, (name, depth)


@pytest.mark.parametrize(
    ("name", "options", "gm", "lm", "glm"),
    [
        ("balance-scale", "--splits each-value", (106, 115, "2/5"), (186, 90, "6/25"), (91, 137, "8/25")),
        ("balance-scale", "--splits best-binary", (43, 87, "1/2"), (53, 102, "1/5"), (41, 121, "11/50")),
        ("car", "--splits each-value", (98, 139, "1/2"), (338, 10, "1/12"), (135, 242, "7/24")),
        ("car", "--splits best-binary", (29, 107, "11/32"), (71, 84, "1/8"), (29, 242, "5/24")),
    ],
)
def test_the_2020_papers_trees(shared, name, options, gm, lm, glm):
    result = solve(*problem_of(shared, {"table": f"data/clean/{name}.csv", "options": options}))
    for algorithm, (nodes, errors, rate) in {"gm": gm, "lm": lm, "glm": glm}.items():
        record = result.named[algorithm].record()
        assert (record["nodes"], record["errors"], record["lm"]) == (nodes, errors, float(Fraction(rate)))
