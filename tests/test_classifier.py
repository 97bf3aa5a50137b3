import pickle
import time

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_class_weight_classifiers, check_estimator

from dagger import DaggerClassifier, InputError
from dagger.classifier import EXPECTED_FAILED_CHECKS


def test_scikit_learns_own_checks():
    # The defaults pass too, but check_dtype_object then fits pure noise twice, to the work limit.
    model = DaggerClassifier(max_depth=3)
    outcomes = check_estimator(model, expected_failed_checks=EXPECTED_FAILED_CHECKS, on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 55
    failed = {outcome["check_name"] for outcome in outcomes if outcome["status"] == "xfail"}
    assert failed == EXPECTED_FAILED_CHECKS.keys()


def test_the_class_weight_check_passes_with_a_minimum_leaf_size():
    check_class_weight_classifiers("dagger", DaggerClassifier(max_depth=3, min_leaf=8))


@pytest.fixture(scope="module")
def frame():
    draw = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": np.where(draw.random(90) < 0.1, np.nan, draw.integers(20, 70, 90)),
            "city": draw.choice(["Oslo", "Rome", "NA", None], 90),
            "size": pd.Categorical(draw.choice(list("SML"), 90), list("SML"), ordered=True),
            "joined": pd.Timestamp("2024-01-01") + pd.to_timedelta(draw.integers(0, 9, 90), "D"),
        }
    )
    # "?" and "" would be missing in a file, but as labels they are what the caller says.
    return X, np.where(X["city"] == "NA", "?", np.where(X["size"] > "S", "yes", ""))


def test_a_frame_with_text_categories_dates_and_gaps(frame):
    X, y = frame
    model = pickle.loads(pickle.dumps(DaggerClassifier(max_depth=2).fit(X, y)))
    assert model.predict(X).tolist() == y.tolist() and model.classes_.tolist() == ["", "?", "yes"]
    assert "size <= S" in model.tree_.export("rules")
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == y).all()
    with pytest.warns(UserWarning, match="feature names"):
        assert model.predict(X.to_numpy()).tolist() == y.tolist()


def test_another_point_without_fitting_again(frame):
    model = DaggerClassifier(max_depth=2).fit(*frame)
    result = model.result_
    scores = [model.set_params(nodes=nodes).score(*frame) for nodes in (1, 3, 5)]
    assert scores == pytest.approx([1 - point["errors"] / 90 for point in result.points()])
    assert model.result_ is result


def test_class_weights_and_fractional_sample_weights_are_costs(frame):
    X, y = frame
    by_class = DaggerClassifier(max_depth=1, class_weight={"?": 2.5}).fit(X, y)
    by_row = DaggerClassifier(max_depth=1).fit(X, y, sample_weight=np.where(y == "?", 2.5, 1))
    assert str(by_class.tree_) == str(by_row.tree_)
    assert by_row.tree_.rows == len(y) and by_row.tree_.cost == np.where(y == "?", 2.5, 1) @ (
        by_row.predict(X) != y
    )
    for weight in (0, -1, np.nan, "heavy"):
        with pytest.raises(InputError, match="numbers above 0"):
            DaggerClassifier(class_weight={"?": weight}).fit(X, y)


def test_in_a_pipeline_and_a_grid_search():
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), DaggerClassifier(max_depth=2))
    search = GridSearchCV(pipeline, {"daggerclassifier__nodes": [1, 5]}, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_ == {"daggerclassifier__nodes": 5} and search.best_score_ > 0.9


def test_a_search_that_is_cut_short_warns():
    draw = np.random.default_rng(0)
    X, y = draw.random((400, 20)), draw.integers(2, size=400)
    with pytest.warns(ConvergenceWarning, match="not proved optimal"):
        model = DaggerClassifier(time_limit=0.3, tree="best").fit(X, y)
    assert not model.result_.exact and model.score(X, y) == pytest.approx(1 - model.tree_.gm)


def test_feature_importances_follow_the_columns_of_x():
    X = pd.DataFrame({"id": range(40), "constant": 1, "a": [0, 1] * 20, " b ": [0, 0, 1, 1] * 10})
    y = X["a"] & X[" b "]
    reference = DecisionTreeClassifier(random_state=0).fit(X.iloc[:, 1:], y).feature_importances_
    for features, expected in ((X, [0, *reference]), (X.to_numpy()[:, 1:], reference)):
        importances = DaggerClassifier(tree="best").fit(features, y).feature_importances_
        assert importances[:-2] == pytest.approx(expected[:-2])
        assert sorted(importances[-2:]) == pytest.approx(sorted(expected[-2:]))  # a and b tie at the root


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_input_equals_dense_input(container, monkeypatch):
    monkeypatch.setattr("dagger.classifier._SPARSE_BATCH_CELLS", 35)
    X = np.random.default_rng(0).choice([0, 0, 0, -1.5, 2, np.nan], (60, 5))
    y = (X[:, 1] > 0) | (X[:, 3] < 0)
    expected, model = (DaggerClassifier(max_depth=2).fit(rows, y) for rows in (X, container(X)))
    assert str(model.tree_) == str(expected.tree_)
    assert model.predict(container(X)).tolist() == y.tolist()
    assert (model.predict_proba(container(X)) == expected.predict_proba(X)).all()


def test_a_sparse_matrix_past_the_cell_limit_is_refused():
    with pytest.raises(InputError, match="X has 5,000,000,000 cells"):
        DaggerClassifier().fit(sparse.csr_array((100_000, 50_000)), np.arange(100_000) % 2)


@pytest.mark.parametrize(
    "columns", [[0, 2], np.array([0, -1]), [True, False, True], "0,2", ["x0", 2], ["0..0", "x2"]]
)
def test_column_indices_count_from_zero(columns):
    X = np.random.default_rng(0).integers(3, size=(30, 3))
    for rows in (X, pd.DataFrame(X, columns=["x0", "x1", "x2"])):
        model = DaggerClassifier(max_depth=1, categorical=columns, ordered={1: [2, 0, 1]}).fit(rows, X[:, 0])
        kinds = [attribute.kind for attribute in model.tree_.schema.attributes]
        assert kinds == ["categorical", "ordered", "categorical"]


def test_column_names_win_over_indices_and_bad_indices_are_refused():
    X = pd.DataFrame({"1": [0, 1, 2], "0": [0, 1, 2]})
    attributes = DaggerClassifier(categorical="0").fit(X, [0, 1, 0]).tree_.schema.attributes
    assert [attribute.kind for attribute in attributes] == ["numeric", "categorical"]
    with pytest.raises(InputError, match="keep has the index 2, but X has columns 0 to 1"):
        DaggerClassifier(keep=[2]).fit(X, [0, 1, 0])
    with pytest.raises(InputError, match="mask of length 1"):
        DaggerClassifier(numeric=[True]).fit(X, [0, 1, 0])


@pytest.mark.parametrize(
    ("parameters", "has_cv"),
    [
        ({}, True),
        ({"max_depth": 2}, False),
        ({"max_depth": 2, "tree": "cv"}, True),
        ({"cross_validate": False}, False),
    ],
)
def test_cross_validation_runs_if_its_tree_can_be_chosen(frame, parameters, has_cv):
    assert ("cv" in DaggerClassifier(**parameters).fit(*frame).result_.trees) == has_cv


def test_equal_fits_give_equal_trees_at_any_clock_speed(monkeypatch):
    monkeypatch.setattr("dagger.classifier.DEFAULT_WORK_LIMIT", 0.4)
    generator = np.random.default_rng(0)
    X = generator.random((300, 12))
    y = X[:, :3].sum(axis=1) + generator.normal(0, 0.4, 300) > 1.5
    results, monotonic = [], time.monotonic
    for speed in (1, 1000):
        monkeypatch.setattr(time, "monotonic", lambda speed=speed: speed * monotonic())
        with pytest.warns(ConvergenceWarning, match="work limit"):
            results.append(DaggerClassifier().fit(X, y).result_)
    assert results[0].default_name == "cv" and results[0].cross_validation == results[1].cross_validation
    assert [*map(str, results[0].fronts["gm"])] == [*map(str, results[1].fronts["gm"])]


def test_boosted_stumps_beat_one_stump():
    X = np.random.default_rng(0).normal(size=(200, 3))
    y, stump = X.sum(axis=1) > 0, DaggerClassifier(max_depth=1)
    boosted = AdaBoostClassifier(stump, n_estimators=20).fit(X, y)
    assert boosted.score(X, y) > stump.fit(X, y).score(X, y) + 0.1
