import itertools
import math
from xml.etree import ElementTree

import numpy as np
import pytest

from dagger.report.axes import make_linear_axis, make_logarithmic_axis
from dagger.report.chart_svg import render_chart
from dagger.report.charts import Callout, Chart, Series, build_charts, sample_indices
from tests.forests import plain_table, result_of


@pytest.mark.parametrize(
    ("values", "is_integer"),
    [([0.193, 0.265], False), ([0, 0], False), ([1, 21], True), ([7, 7], True), ([0, 1], True)],
)
def test_linear_axes_span_their_data(values, is_integer):
    axis = make_linear_axis(np.array(values), is_integer)
    low, high = axis.project(values, 0, 1)
    assert 0 < low <= high < 1 and (high - low > 0.9 or values[0] == values[1])
    assert 2 <= len(axis.ticks) <= 8 and all(max(0, axis.low) <= tick <= axis.high for tick in axis.ticks)
    assert not is_integer or all(tick % 1 == 0 for tick in axis.ticks)


def test_logarithmic_ticks():
    assert make_logarithmic_axis(np.array([1, 150])).ticks == [1, 2, 5, 10, 20, 50, 100]
    assert make_logarithmic_axis(np.array([1, 9000])).ticks == [1, 10, 100, 1000, 10000]


def test_a_large_greedy_tree_does_not_squeeze_the_front():
    chart = build_charts(result_of(plain_table(), sizes=(1, 5, 9)))[0]
    assert [series.x.max() for series in chart.series] == [9, 9]
    assert "greedy" not in [callout.label for callout in chart.callouts]


def test_markers_and_labels_do_not_overlap():
    x = np.arange(1.0, 91.0)
    callouts = [
        Callout("gm", 9, 1 / 9),
        Callout("glm", 9, 1 / 9),
        Callout("lm", 88, 1 / 88),
        Callout("best", 90, 1 / 90),
    ]
    root = ElementTree.fromstring(
        render_chart(Chart("gm", "a < b", "x", "y", [Series("front", x, 1 / x)], callouts))
    )
    dots = [(float(each.get("cx")), float(each.get("cy"))) for each in root.findall("{*}circle")]
    assert len(dots) > 30 and all(math.dist(a, b) > 6 for a, b in itertools.combinations(dots, 2))
    labels = {each.text: (float(each.get("x")), float(each.get("y"))) for each in root.findall("{*}text")}
    assert {"a < b", "gm, glm"} <= labels.keys()
    assert any(abs(a - b) >= size for a, b, size in zip(labels["lm"], labels["best"], (25, 12), strict=True))


def test_a_long_front_is_sampled_with_both_ends():
    for count in (2001, 5000, 10**6):
        indices = sample_indices(count)
        assert (len(indices), indices[0], indices[-1]) == (2000, 0, count - 1) and (
            np.diff(indices) > 0
        ).all()
