"""The `cv` tree: its curve against independent searches, its limits, and its place in saved results."""

import json
import shutil

import numpy as np
import pytest

import dagger
from dagger.driver.cross_validation import CrossValidationStopped
from dagger.driver.solve import resume_run, solve_table
from dagger.errors import InputError
from dagger.options import Budget, SearchOptions
from dagger.report.charts import build_charts
from dagger.result.store import read_record
from dagger.validation.folds import TableSplitter
from tests import tools


def generate_columns(seed=0, row_count=150):
    """Two of the three attributes decide, with a five-node tree; 15% of the decisions are flipped."""
    generator = np.random.default_rng(seed)
    a, b, c = generator.integers(4, size=(3, row_count))
    return {
        "a": a,
        "b": b,
        "c": c,
        "y": np.where(((a > 0) & (b > 1)) ^ (generator.random(row_count) < 0.15), "yes", "no"),
    }


def write_csv(path, columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.fixture(scope="module")
def result():
    return dagger.solve(generate_columns())


def test_the_default_tree_recovers_the_generating_tree(result):
    assert result.default_name == "cv" and result.tree().nodes == 5 < result.tree("best").nodes
    assert {"gm", "lm", "glm", "best"} < result.trees.keys()
    assert f"Held-out error: {result.cross_validation.error_rate:.2%}" in result.summary()
    (chart,) = (chart for chart in build_charts(result) if chart.name == "cv")
    assert chart.series[0].y.tolist() == result.cross_validation.error_rates


@pytest.mark.parametrize("seed", range(3))
def test_the_curve_matches_independent_searches_of_the_folds(seed, monkeypatch):
    for module in ("baselines", "scheduler"):  # a fold takes the first tree that reaches each point
        monkeypatch.setattr(f"dagger.driver.{module}.MAX_TIE_BROKEN_POINTS", 0)
    table = dagger.read_table(generate_columns(seed, 60), class_weight={"yes": 1 + seed})
    validation = solve_table(table, SearchOptions(max_branches=1)).cross_validation
    errors, weight = np.zeros(len(validation.sizes)), 0
    for index in range(validation.fold_count):
        fold = TableSplitter(table, 10, index // 10).make_fold(index % 10)
        greedy = solve_table(fold.training, SearchOptions(fronts="gm", max_branches=1), baselines=False)
        for size_index, size in enumerate(validation.sizes):
            is_wrong = greedy.tree(nodes=size).decide(fold.test) != fold.truth.members
            errors[size_index] += fold.error_weights[is_wrong].sum()
        weight += fold.error_weights.sum()
    assert weight == 3 * table.weights.sum() and validation.error_rates == (errors / weight).tolist()


@pytest.mark.parametrize(
    ("options", "default_name", "has_cv"),
    [
        ({"max_depth": 3}, "best", True),
        ({"max_nodes": 9}, "best", True),
        ({"cv": False}, "gm", False),
        ({"cv": False, "max_depth": 3}, "best", False),
        ({"decisions": "gd"}, "gm", False),
        ({"decisions": "mvd"}, "cv", True),
        ({"splits": "each-value", "class_weight": "yes=3", "min_leaf": 4}, "cv", True),
        ({"fronts": "lm"}, "lm", False),
        ({"by": "depth"}, "optimal", False),
    ],
)
def test_default_tree_by_options(options, default_name, has_cv):
    result = dagger.solve(generate_columns(), **options)
    assert (result.default_name, "cv" in result.trees, result.stop_reason) == (default_name, has_cv, None)


def test_a_table_with_too_few_rows_has_no_cv_tree():
    assert [dagger.solve(generate_columns(0, count)).default_name for count in (19, 20)] == ["gm", "cv"]
    with pytest.raises(InputError, match="cv takes True or False"):
        dagger.solve(generate_columns(), cv="no")


def test_weights_act_as_copies():
    columns, weights = generate_columns(1, 40), np.random.default_rng(1).integers(1, 5, 40)
    repeated = dagger.solve({name: column.repeat(weights) for name, column in columns.items()})
    assert dagger.solve(columns, sample_weight=weights).cross_validation == repeated.cross_validation


def test_the_curve_is_independent_of_ranks_and_limits(tmp_path):
    values = np.random.default_rng(0).integers(6, size=(9, 300))  # too noisy for a fold to be solved exactly
    path = write_csv(tmp_path / "t.csv", {f"x{index}": row for index, row in enumerate(values)})
    expected = dagger.solve(path, max_nodes=15, work_limit=0.01).cross_validation.to_record()
    tools.dagger("run", path, "--max-nodes", 15, "--out", tmp_path / "out", ranks=3)
    assert read_record(tmp_path / "out")["cross_validation"] == expected
    assert "Cross-validation" in (tmp_path / "out" / "report.html").read_text()


def test_a_stopped_run_has_the_cv_tree_and_resuming_reuses_it(tmp_path, monkeypatch, result):
    table = dagger.read_table(generate_columns())
    stopped = solve_table(table, SearchOptions(), Budget(work_limit=1e-9), tmp_path)
    assert stopped.stats["stopped"] == "work" and dagger.load(tmp_path).default_name == "cv"
    monkeypatch.delattr("dagger.driver.solve.cross_validate")
    resumed = resume_run(tmp_path)
    assert resumed.cross_validation == result.cross_validation and str(resumed.tree()) == str(result.tree())


def test_an_expired_time_limit_postpones_cross_validation(tmp_path, result):
    stopped = dagger.solve(generate_columns(), time_limit=1e-6, out=tmp_path)
    assert (stopped.cv_stop_reason, stopped.default_name) == ("time", "gm")
    assert "no cv tree until the run is resumed" in stopped.summary()
    resumed = resume_run(tmp_path)
    assert (resumed.stop_reason, resumed.default_name) == (None, "cv")
    assert resumed.cross_validation == result.cross_validation


def test_a_finished_search_is_resumed_for_cross_validation_alone(tmp_path, monkeypatch, result):
    def exceed_time_limit(*_):
        raise CrossValidationStopped("time")

    with monkeypatch.context() as patch:
        patch.setattr("dagger.driver.solve.cross_validate", exceed_time_limit)
        stopped = dagger.solve(generate_columns(), out=tmp_path)
    assert stopped.exact and stopped.stop_reason == "time"
    assert json.loads(tools.dagger("status", tmp_path, "--json").stdout)["state"] == "stopped"
    resumed = resume_run(tmp_path)
    assert resumed.stats == stopped.stats and resumed.cross_validation == result.cross_validation
    assert dagger.load(tmp_path).default_name == "cv" and not list(tmp_path.glob("checkpoint/*"))


def test_no_cv_is_part_of_the_identity_and_survives_resuming(tmp_path):
    dagger.solve(generate_columns(), cv=False, work_limit=1e-9, out=tmp_path)
    assert resume_run(tmp_path).default_name == "gm"
    with pytest.raises(InputError, match="--cv is False there and True here"):
        dagger.solve(generate_columns(), out=tmp_path)


def test_a_saved_result_keeps_its_default(tmp_path, result):
    result.save(tmp_path / "new")
    assert dagger.load(tmp_path / "new").cross_validation == result.cross_validation
    path = tmp_path / "new" / "result.json"
    path.write_text(json.dumps(read_record(path.parent) | {"default_tree": "glm"}))
    assert dagger.load(path.parent).default_name == "glm"
    shutil.copytree(tools.ROOT / "tests" / "fixtures" / "result-1", tmp_path / "old")
    assert resume_run(tmp_path / "old").default_name == "gm"
