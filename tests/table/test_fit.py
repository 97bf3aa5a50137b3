import statistics

import numpy as np
import pytest

from dagger.table.dataset import read_dataset
from dagger.table.fit import fit_table
from dagger.table.options import DEFAULT_OPTIONS, TableOptions


@pytest.mark.parametrize("options", [DEFAULT_OPTIONS, TableOptions(missing="mode")])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("distinct", [3, 12, 13, 1000])
def test_missing_numbers_are_filled_from_the_rows_that_are_fitted(options, weighted, distinct):
    random = np.random.default_rng(distinct)
    for size in range(60, 68):
        numbers = np.where(random.random(size) < 0.2, np.nan, random.integers(0, distinct, size) / 2)
        weights = random.integers(1, 4 if weighted else 2, size)
        dataset = read_dataset(numbers[:, None], options, np.arange(size) % 2, weights)
        for rows, part in ((slice(None), dataset), (slice(21), dataset.take(np.arange(21)))):
            held = np.repeat(numbers[rows], weights[rows])
            held = sorted(held[~np.isnan(held)])
            fill = statistics.mode(held) if options.missing == "mode" else statistics.median_low(held)
            table = fit_table(part, options)
            values = table.schema.attributes[0].values
            assert values.tolist() == sorted(set(held))
            assert values[table.codes[0]].tolist() == np.nan_to_num(numbers[rows], nan=fill).tolist()
