import numpy as np
import pytest

from dagger.validation.curve import recommend_size, smooth_rates

SIZES = np.arange(1, 120, 2)


def get_recommendation(rates, effective_count=1000):
    return SIZES[recommend_size(SIZES, rates, effective_count)]


@pytest.mark.parametrize("size", [1, 3, 5, 15, 61, 119])
@pytest.mark.parametrize(("floor", "slope"), [(0, 0), (0.1, 0), (0.1, 0.0005)])
def test_a_sharp_drop_is_recommended_exactly(size, floor, slope):
    assert get_recommendation(np.where(size > SIZES, 0.4, floor + slope * (SIZES - size))) == size


def test_an_isolated_dip_at_a_large_size_is_ignored():
    rates = np.where(SIZES < 9, 0.4, 0.2)
    rates[SIZES == 81] = 0.18
    assert get_recommendation(rates) == 9


def test_more_rows_justify_a_larger_tree():
    small, medium, large = (get_recommendation(0.1 + 0.2 / SIZES, count) for count in (100, 10_000, 10**9))
    assert small < medium < large


def test_smoothing_does_not_depend_on_redundant_sizes():
    sizes, rates = np.array([1, 5, 21]), np.array([0.5, 0.3, 0.2])
    dense_rates = rates[np.searchsorted(sizes, SIZES, "right") - 1]
    assert smooth_rates(SIZES, dense_rates)[sizes // 2] == pytest.approx(smooth_rates(sizes, rates))
