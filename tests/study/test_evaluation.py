import csv
import math
import random
import threading
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from dagger.cluster.communicator import Communicator
from dagger.driver.solve import solve_table
from dagger.errors import InputError
from dagger.options import Budget, SearchOptions
from dagger.study import cart, held_out
from dagger.study.evaluation import Design, evaluate
from dagger.study.evaluation_report import format_evaluation
from dagger.study.folds import assign_folds
from dagger.table.dataset import read_dataset
from dagger.table.options import TableOptions
from dagger.table.read import read_table
from dagger.validation.curve import recommend_size

HEADER = ("size", "colour", "count", "y")


def generate_rows(seed, count=60, sets=False):
    """With missing cells, a colour that only one row has, and noise."""
    draw, rows = random.Random(seed), []
    for _ in range(count):
        size, colour = draw.randrange(12), draw.choice(["red", "green", "blue"])
        label = draw.choice("abc") if draw.random() < 0.25 else "a" if size < 5 else "bc"[colour == "red"]
        label += f";{draw.choice('abc')}" * (sets and draw.random() < 0.3)
        rows.append(["" if draw.random() < 0.1 else size, colour, draw.randint(1, 3), label])
    rows[7][1] = "pink"
    return rows


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([HEADER, *rows])
    return path


def run_evaluation(source, options, design, **search):
    return evaluate(
        source, options, SearchOptions(**search), design, Budget(), source.parent / "out", Communicator()
    )


def count_errors(tree, path, rows):
    predicted = tree.predict(path)
    return sum(row[2] for row, given in zip(rows, predicted, strict=True) if given not in row[3].split(";"))


@pytest.mark.parametrize(
    "seed, options",
    [(0, {}), (1, {"bins": 3}), (2, {"label_separator": ";"}), (3, {"missing": "category"})],
)
def test_rates_are_those_of_predicting_each_fold_from_its_file(tmp_path, seed, options):
    rows = generate_rows(seed, sets="label_separator" in options)
    source, options = write_rows(tmp_path / "t.csv", rows), TableOptions(weight="count", **options)
    evaluation = run_evaluation(
        source, options, Design(fold_count=3, seed=seed, with_cv=seed == 0), max_depth=3
    )
    scores, fold_indices = evaluation.scores, assign_folds(read_dataset(source, options).sets, 3, seed)
    wrong, training, found = Counter(), Counter(), Counter()
    tree_name = "cv" if seed == 0 else "gm"
    for fold, result in enumerate(evaluation.results):
        kept, test = (
            [row for row, at in zip(rows, fold_indices, strict=True) if (at == fold) == out] for out in (0, 1)
        )
        alone = solve_table(
            read_table(write_rows(tmp_path / "kept.csv", kept), options), result.options, with_cv=seed == 0
        )
        assert alone.points("gm") == result.points("gm")
        path = write_rows(tmp_path / "test.csv", test)
        for size in scores.sizes.tolist():
            training[size] += alone.tree(nodes=size).errors
            for front in ("gm", "lm", "greedy"):
                wrong[front, size] += count_errors(result.tree(front=front, nodes=size), path, test)
        wrong[tree_name] += count_errors(alone.tree(tree_name), path, test)
        chosen = result.tree(nodes=int(scores.sizes[scores.recommended_index]))
        for row, given in zip(test, chosen.predict(path), strict=True):
            found[given] += row[2] * (given in row[3].split(";"))

    total = sum(row[2] for row in rows)
    assert len(scores.sizes) > 3
    for front in ("gm", "lm", "greedy"):
        assert scores.rates[front].tolist() == [wrong[front, size] / total for size in scores.sizes]
    assert scores.training_rates.tolist() == [training[size] / (2 * total) for size in scores.sizes]
    assert {name: recall.value for name, recall in scores.metrics["gm"].recall.items()} == {
        name: found[name] / sum(row[2] for row in rows if name in row[3]) for name in "abc"
    }
    least = scores.rates["gm"].min()
    square_sum = sum(row[2] ** 2 for row in rows)
    assert scores.standard_error == pytest.approx(math.sqrt(least * (1 - least) * square_sum) / total)
    assert scores.recommended_index == recommend_size(scores.sizes, scores.rates["gm"], total**2 / square_sum)
    assert scores.trees[tree_name]["rate"] == wrong[tree_name] / total


def test_a_long_front_is_scored_at_some_of_its_sizes(tmp_path, monkeypatch):
    source = write_rows(tmp_path / "t.csv", generate_rows(5))
    whole = run_evaluation(source, TableOptions(), Design(with_cv=False, fold_count=2)).scores
    monkeypatch.setattr(held_out, "MAX_SIZE_COUNT", 5)
    some = run_evaluation(source, TableOptions(), Design(with_cv=False, fold_count=2)).scores
    at = np.searchsorted(whole.sizes, some.sizes)
    assert (len(at), at[0], at[-1]) == (5, 0, len(whole.sizes) - 1) and len(whole.sizes) > 5
    assert {k: v.tolist() for k, v in some.rates.items()} == {
        k: v[at].tolist() for k, v in whole.rates.items()
    }


def test_a_test_table_may_hold_new_decisions(tmp_path):
    source = write_rows(tmp_path / "t.csv", [[size, "red", 1, "ab"[size > 4]] for size in range(10)])
    test = write_rows(tmp_path / "u.csv", [[1, "red", 1, "a"], [9, "grey", 1, "b"], [9, "red", 1, "z"]])
    scores = run_evaluation(source, TableOptions(), Design(test=test)).scores
    assert scores.rates["gm"].tolist() == scores.rates["cart"].tolist() == [2 / 3, 1 / 3]
    assert [recall.value for recall in scores.metrics["gm"].recall.values()] == [1, 1, 0]


def test_a_rare_decision_that_is_never_predicted_is_named(tmp_path):
    source = write_rows(tmp_path / "t.csv", [[row % 2, "red", 1, "ab"[row < 2]] for row in range(20)])
    lines = format_evaluation(
        run_evaluation(source, TableOptions(), Design(with_cv=False, fold_count=2, with_cart=False))
    )
    assert any("never predicts b" in line for line in lines)
    assert not any("CART" in line for line in lines)


def test_it_warns_when_a_fold_lacks_even_its_greedy_tree(tmp_path):
    whole = run_evaluation(
        write_rows(tmp_path / "t.csv", generate_rows(0)),
        TableOptions(),
        Design(2, with_cv=False),
        max_depth=1,
    )
    cut = replace(whole, results=[whole.results[0], replace(whole.results[1], baselines={})])
    assert ["far too small" in "".join(format_evaluation(each)) for each in (whole, cut)] == [False, True]


def test_what_cannot_be_scored_is_refused(tmp_path):
    source = write_rows(tmp_path / "t.csv", generate_rows(0))
    with pytest.raises(InputError, match="--decisions gd"):
        run_evaluation(source, TableOptions(decisions="gd"), Design())
    with pytest.raises(InputError, match="--fronts"):
        run_evaluation(source, TableOptions(), Design(), fronts="depth-errors")
    run_evaluation(source, TableOptions(), Design(with_cv=False, fold_count=2), max_depth=1)
    with pytest.raises(InputError, match="another --out"):
        run_evaluation(source, TableOptions(), Design(with_cv=False, fold_count=2, seed=1), max_depth=1)


def test_cart_is_left_out_if_it_exceeds_the_time_limit(tmp_path, monkeypatch):
    released, fit_cart = threading.Event(), cart.fit_cart
    monkeypatch.setattr(cart, "fit_cart", lambda *arguments: released.wait() and fit_cart(*arguments))
    source, options = write_rows(tmp_path / "t.csv", generate_rows(0)), SearchOptions(max_depth=1)
    try:
        evaluation = evaluate(
            source,
            TableOptions(),
            options,
            Design(2, with_cv=False),
            Budget(time_limit=1),
            tmp_path / "out",
            Communicator(),
        )
    finally:
        released.set()
    assert list(evaluation.scores.metrics) == ["gm"] and "cart" not in evaluation.scores.rates
    assert "CART did not finish within --time-limit, and is left out." in format_evaluation(evaluation)
