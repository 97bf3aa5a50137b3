from collections import Counter

import numpy as np
import pytest

from dagger import read_table
from dagger.table.rows import table_rows
from dagger.validation.folds import TableSplitter


def generate_columns(seed, row_count=70):
    generator = np.random.default_rng(seed)
    return {
        "x": generator.integers(9, size=row_count),
        "color": generator.choice(["red", "green", "blue"], row_count),
        "y": generator.choice(["a", "b", "c"], row_count, p=[0.6, 0.3, 0.1]),
    }, generator.integers(1, 9, row_count)


def count_rows(rows):
    counts = Counter()
    for values, decision, weight in zip(rows.values.tolist(), rows.truth.members, rows.weights, strict=True):
        counts[*values, rows.schema.decisions[decision]] += int(weight)
    return counts


def count_test_rows(table, seed=0):
    splitter = TableSplitter(table, 5, seed)
    return [count_rows(splitter.make_fold(index).test) for index in range(5)]


@pytest.mark.parametrize("seed", range(6))
def test_folds_partition_the_rows_and_are_stratified(seed):
    columns, weights = generate_columns(seed)
    table = read_table(columns, sample_weight=weights if seed % 2 else None)
    expected, splitter, held_out = (
        count_rows(table_rows(table)),
        TableSplitter(table, 5, 0),
        count_test_rows(table),
    )
    assert sum(held_out, Counter()) == expected
    for index, test in enumerate(held_out):
        assert count_rows(table_rows(splitter.make_fold(index).training)) + test == expected
    for decisions in ("a", "b", "c", "abc"):
        assert np.ptp([sum(n for row, n in test.items() if row[-1] in decisions) for test in held_out]) <= 1
    assert held_out != count_test_rows(table, seed=1)


@pytest.mark.parametrize("seed", range(6))
def test_a_weighted_row_is_split_like_its_copies_in_any_order(seed):
    columns, weights = generate_columns(seed)
    indices = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(weights)), weights))
    repeated = read_table({name: column[indices] for name, column in columns.items()})
    assert count_test_rows(read_table(columns, sample_weight=weights)) == count_test_rows(repeated)


def test_class_weights_do_not_put_a_row_on_both_sides():
    columns, _ = generate_columns(0)
    table = read_table(columns, class_weight="c=7")
    assert count_test_rows(table) == count_test_rows(read_table(columns))
    fold = TableSplitter(table, 5, 0).make_fold(0)
    assert set(fold.costs) == {1, 7} and fold.training.rows + fold.frequencies.sum() == table.rows
    assert fold.training.weights.sum() + fold.error_weights.sum() == table.weights.sum()
