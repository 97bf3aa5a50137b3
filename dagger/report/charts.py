"""The content of a result's charts, apart from how they are drawn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dagger.arrays import Floats, Longs
from dagger.objectives import get_front_axes
from dagger.result.cross_validation import CrossValidation
from dagger.result.result import Point, Result
from dagger.tree.forest import Forest

MAX_POINTS = 2000  # of a front, in a chart or a page

_AXIS_LABELS = {
    "avg_depth": "average depth",
    "brier": "training Brier score",
    "gm": "training error rate (GM)",
    "lm": "training error rate of the worst leaf (LM)",
}
_NODE_FRONTS, _BALANCED = ("gm", "lm"), ("gm", "lm", "glm")  # these trees are marked on both fronts
_TITLES = {
    "gm": "GM front",
    "lm": "LM front",
    "brier": "Brier front",
    "optimal": "The chosen tree beside the greedy one",
}


class Series(NamedTuple):
    label: str
    x: Floats
    y: Floats
    is_connected: bool = True  # by steps, each holding until the next point
    trees: Sequence[Point] = ()  # [point], if the points are trees
    margins: Floats | None = None  # [point] half the height of a band around the line


class Callout(NamedTuple):
    """A labelled point."""

    label: str
    x: float
    y: float
    tree: Point | None = None


class Chart(NamedTuple):
    name: str
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    callouts: Sequence[Callout] = ()
    is_x_integer: bool = True
    is_y_percent: bool = True


def sample_indices(count: int, max_count: int = MAX_POINTS) -> Longs:
    """At most `max_count` of the indices below `count`, with both ends, and densest at the start."""
    if count <= max_count:
        return np.arange(count)
    gaps = np.rint((count - max_count) * np.linspace(0, 1, max_count) ** 3).astype(np.int64)
    return np.arange(max_count) + gaps


def _build_chart(result: Result, name: str) -> Chart:
    x_measure, loss = get_front_axes(name)
    y_measure = "gm" if loss == "errors" else loss
    front, greedy = result.fronts[name], result.fronts.get("greedy")
    is_rate = y_measure in ("gm", "lm")
    # The greedy tree may be a hundred times the front's size, and would squeeze the front into a corner.
    max_x = getattr(front.measures, x_measure).max() * 1.5 if len(front) > 1 else np.inf

    def build_series(label: str, forest: Forest, is_connected: bool) -> Series:
        x, y = getattr(forest.measures, x_measure), getattr(forest.measures, y_measure)
        visible = np.flatnonzero(x <= max_x)
        indices = visible[sample_indices(len(visible))]
        return Series(
            label, x[indices], y[indices], is_connected, [Point(forest, i) for i in indices.tolist()]
        )

    label = "best found" if not result.exact else "optimal" if name == "optimal" else "front"
    series = [build_series(label, front, True)]
    if greedy and (is_rate or loss == "brier"):  # only on the GM front's axes are its prunings a front
        series.append(build_series("greedy, pruned", greedy, (x_measure, loss) == get_front_axes("gm")))
    callouts = []
    for tree_name, point in result.named.items():
        if (
            point.forest is front
            or tree_name == "greedy"
            or (name in _NODE_FRONTS and tree_name in _BALANCED)
        ):
            x, y = (getattr(point.forest.measures, each)[point.position] for each in (x_measure, y_measure))
            callouts += [Callout(tree_name, float(x), float(y), point)] * bool(x <= max_x)
    x_label, y_label = (_AXIS_LABELS.get(axis, axis.replace("_", " ")) for axis in (x_measure, y_measure))
    title = _TITLES.get(name, f"{name} front")
    return Chart(name, title, x_label, y_label, series, callouts, x_measure != "avg_depth", is_rate)


def _build_validation_chart(result: Result, validation: CrossValidation) -> Chart:
    sizes, rates = np.array(validation.sizes, float), np.array(validation.error_rates)
    held_out = Series(
        "held-out, ± 1 standard error", sizes, rates, margins=np.array(validation.standard_errors)
    )
    front = result.fronts["gm"].measures
    training = Series("training", sizes, front.gm[np.searchsorted(front.nodes, sizes, "right") - 1])
    callout = Callout("cv", validation.nodes, validation.error_rate, result.named["cv"])
    return Chart(
        "cv", "Cross-validation", "maximum nodes", "error rate (GM)", [held_out, training], [callout]
    )


def build_charts(result: Result) -> list[Chart]:
    charts = [
        _build_chart(result, name) for name, front in result.fronts.items() if name != "greedy" and front
    ]
    if result.cross_validation:
        charts.append(_build_validation_chart(result, result.cross_validation))
    return charts
