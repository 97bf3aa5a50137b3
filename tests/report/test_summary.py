from dataclasses import replace
from pathlib import Path

import pytest

from dagger.options import SearchOptions
from dagger.report.summary import summary_lines
from tests.forests import chain_tree, hostile_table, plain_table, result_of


@pytest.fixture(scope="module")
def result():
    return result_of(plain_table())


def summary(result, folder="runs/a", **changes):
    return "\n".join(summary_lines(replace(result, **changes), Path(folder)))


def test_an_exact_run(result):
    text = summary(result)
    assert text.startswith("Target class: keep ")
    assert "exact among best-binary trees; all-binary may do better" in text
    assert "Files are in runs/a" in text and "resume" not in text
    best = next(line for line in text.splitlines() if line.startswith("best")).split()
    assert best[:3] == ["best", "61", str(result.trees["best"].errors)]
    assert best[-1] == str(result.tree(front="greedy", nodes=61).errors)
    assert "exact among all-binary trees with depth at most 3." in summary(
        result, options=SearchOptions(splits="all-binary", max_depth=3)
    )


def test_a_stopped_run_says_what_was_cut_and_how_to_go_on(result):
    text = summary(result, "my runs/it's", exact=False, limits=["Only 5 levels."], stats={"stopped": "time"})
    assert "not exact: these are the best found among best-binary trees.\nOnly 5 levels.\n" in text
    assert "exact among" not in text
    assert text.endswith("""python -m dagger resume 'my runs/it'"'"'s'""")


def test_algorithm_u_is_shown_only_without_continuous_attributes(result):
    assert "greedy-mvd" not in summary(result)
    assert "rows 120" in summary(result, table=result.table | {"continuous": []}).split("greedy-mvd")[1]


def test_identical_baselines_share_a_line(result):
    same, other = result.baselines["greedy-mvd"], result.baselines["greedy"]
    baselines = {"greedy-mvd": same, "greedy-mcd": same, "greedy-gd": other}
    text = summary(result, baselines=baselines, table=result.table | {"continuous": []})
    assert "\n  greedy-mvd, greedy-mcd: nodes " in text and "\n  greedy-gd: nodes 31" in text


def test_terms_are_defined(result):
    text = " ".join(summary(result).split())
    for definition in ("errors training errors", "GM global", "LM local", "glm GLM", "95% confidence"):
        assert definition in text
    assert "glm" not in summary(result, fronts={"gm": result.fronts["gm"]})


def test_decisions_that_are_never_predicted():
    text = summary(result_of(plain_table(), sizes=[1]))
    assert text.count("(0.0%)") == 2 and "(100.0%)" in text and "never predicts" in text


@pytest.mark.parametrize(
    ("count", "words"), [(12345, "12,345"), (10**9000, "about 1.000e+9000")], ids=["few", "huge"]
)
def test_an_optimum_beside_the_greedy_tree(result, count, words):
    optimum = {"by": ["nodes", "inner-nodes", "avg-depth"], "count": count}
    text = summary(result, fronts={"optimal": result.fronts["gm"].select([2])}, optimum=optimum)
    assert "nodes 21 (greedy: 31, +47.6%)" in text and "inner-nodes 10 (greedy: 15, +50.0%)" in text
    assert f"Optimal trees: {words}" in text and "The optimal tree:" in text


def test_a_huge_tree_is_cut_short():
    table, forest = chain_tree(300)
    lines = summary_lines(result_of(table, front=forest))
    assert len(lines) < 80 and "The gm tree (the top 45 of its 601 nodes):" in lines


def test_the_table_cannot_drive_the_terminal():
    lines = summary_lines(result_of(hostile_table(), limits=["\x1b[2J"]), Path("a\x1b"))
    assert all(line.isprintable() for line in lines)
