import numpy as np
import pytest

import dagger

GENERATOR = np.random.default_rng(0)
X = GENERATOR.integers(0, 4, (300, 3))
Y = np.where(GENERATOR.random(300) < 0.04 * X.sum(axis=1), "rare", "common")


@pytest.mark.parametrize("options", [{"max_nodes": 7}, {"max_depth": 2, "min_leaf": 20}])
def test_the_default_tree_has_the_recall_after_saving(options, tmp_path):
    assert dagger.solve(X, Y, cv=False, **options).tree().recalls()["rare"] < 0.8
    dagger.solve(X, Y, min_recall="rare=0.8", cv=False, out=tmp_path / "run", **options)
    result = dagger.load(tmp_path / "run")
    is_correct = result.predict(X) == Y
    assert is_correct[Y == "rare"].mean() >= 0.8 and is_correct[Y == "common"].any()
    assert result.table["rows"] == result.tree().rows == 300
    assert result.tree().cost == pytest.approx(
        np.where(Y == "rare", result.table["notes"]["class_costs"]["rare"], 1) @ ~is_correct
    )


@pytest.mark.parametrize("given", ["rare", "rare=0", "rare=80", "other=0.5"])
def test_a_bad_target_is_refused(given):
    with pytest.raises(dagger.InputError, match="--min-recall"):
        dagger.solve(X, Y, min_recall=given)
