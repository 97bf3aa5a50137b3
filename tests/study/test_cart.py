from dataclasses import replace

import numpy as np
import pytest

from dagger.options import SearchOptions
from dagger.study.cart import CartSequence, encode_cart_inputs, fit_cart
from dagger.table.rows import table_rows
from dagger.table.schema import Attribute
from dagger.validation.folds import Fold
from tests import naive


@pytest.mark.parametrize("seed", range(12))
def test_one_fit_equals_a_fit_at_each_size(seed):
    table = naive.random_table(seed, rows=120, attributes=4, values=6)
    test = table_rows(table)
    inputs = encode_cart_inputs(test)
    test = replace(test, values=np.random.default_rng(seed).permutation(test.values))
    options = SearchOptions(max_depth=[None, 3][seed % 2], min_leaf=[1, 1, 6][seed % 3])
    sequence = CartSequence(Fold(table, test, np.ones(len(test), int)), options)
    sizes = np.array([3, 4, 5, 9, 15, 31, 301])
    for size, errors in zip(sizes.tolist(), sequence.count_errors(sizes), strict=True):
        model = fit_cart(table, replace(options, max_nodes=size), inputs)
        assert model.tree_.node_count <= size
        assert model.tree_.weighted_n_node_samples.min() >= options.min_leaf
        expected, predictions = model.predict(encode_cart_inputs(test)), sequence.predict(size)
        assert errors == test.weights[~test.hits(expected)].sum()
        assert predictions.decisions.tolist() == expected.tolist()
        shares = predictions.shares[predictions.leaves][:, model.classes_]
        normalized = shares / shares.sum(axis=1, keepdims=True)  # they sum to over 1 for sets of decisions
        assert normalized == pytest.approx(model.predict_proba(encode_cart_inputs(test)))


@pytest.mark.parametrize("values", [[1e9, 1e9 + 1, 1e9 + 2], [1e-12, 2e-12, 3e-12], [-np.inf, -1e300, 1e300]])
def test_values_that_float32_would_merge_stay_distinct(values):
    table = naive.make_table([[0, 1, 2]], [["a"], ["b"], ["c"]])
    schema = replace(table.schema, attributes=(Attribute("x", "numeric", np.array(values), 0),))
    table = replace(table, schema=schema)
    sequence = CartSequence(Fold(table, table_rows(table), np.ones(3, int)), SearchOptions())
    assert sequence.count_errors(np.array([1, 3, 5])).tolist() == [2, 1, 0]
