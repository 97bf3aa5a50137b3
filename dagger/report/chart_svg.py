"""The chart renderer. It writes SVG directly: a plotting library takes longer to load than a small run."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from dagger import svg
from dagger.report.axes import Axis, make_linear_axis, make_logarithmic_axis
from dagger.report.charts import Callout, Chart, Series
from dagger.result.result import Point

Pixel = tuple[float, float]
Tagger = Callable[[Point], str]

_WIDTH = 570
_LEFT, _RIGHT, _TOP, _BOTTOM = 66, 520, 36, 290  # the plot area; labels may extend to its right
_LEGEND_TOP, _LEGEND_LINE_HEIGHT = 350, 18
_MAX_LINEAR_RATIO = 100  # of the largest x to the least; past it, an integer axis is logarithmic
_MIN_DOT_DISTANCE, _MIN_OUTLINE_DISTANCE = 7, 14  # between the markers of a series
_MIN_RING_DISTANCE = 3
_GRID_COLOR = "#e6e8ec"
# By series: color, dashes and marker. Only the first marker is filled, and it fits inside the others.
_STYLES = (
    ("#1f64b5", "none", None),
    ("#d9820b", "5 3", "m-4 -4h8v8h-8z"),
    ("#16833f", "2 3", "m0 -6l6 6l-6 6l-6 -6z"),
    ("#d1342f", "8 3 2 3", "m0 -7l6 11h-12z"),
    ("#8d3fc0", "10 5", "m0 7l6 -11h-12z"),
    ("#555b66", "1 5", "m-5 -5l10 10m0 -10l-10 10"),
)


def _draw_marker(series_index: int, pixel: Pixel, attributes: str = "") -> str:
    x, y = pixel
    color, _, outline = _STYLES[series_index % len(_STYLES)]
    if outline is None:
        return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2.6" fill="{color}"{attributes}/>'
    return svg.draw_path(f"M{x:.1f} {y:.1f}{outline}", color, attributes)


def _draw_line(series_index: int, path: str) -> str:
    color, dashes, _ = _STYLES[series_index % len(_STYLES)]
    return svg.draw_path(path, color, f' stroke-width="1.3" stroke-dasharray="{dashes}"')


def _draw_band(index: int, xs: list[float], lows: list[float], highs: list[float]) -> str:
    """The area between two step lines, in pixels."""
    upper = "".join(f"H{x:.1f}V{y:.1f}" for x, y in zip(xs, highs, strict=True))
    lower = "".join(f"V{y:.1f}H{x:.1f}" for x, y in zip(xs[::-1], lows[::-1], strict=True))
    color = _STYLES[index % len(_STYLES)][0]
    return f'<path d="M{xs[0]:.1f} {highs[0]:.1f}{upper}{lower}z" fill="{color}" opacity="0.15"/>'


def _draw_series(index: int, series: Series, pixels: list[Pixel], tag: Tagger | None) -> Iterator[str]:
    if series.is_connected and pixels:
        steps = "".join(f"H{x:.1f}V{y:.1f}" for x, y in pixels)
        yield _draw_line(index, "M{:.1f} {:.1f}".format(*pixels[0]) + steps)
    drawn: list[Pixel] = []
    min_distance = _MIN_OUTLINE_DISTANCE if index else _MIN_DOT_DISTANCE
    for pixel, tree in itertools.zip_longest(pixels, series.trees):
        attributes = tag(tree) if tag and tree else ""
        if all(math.dist(pixel, other) >= min_distance for other in reversed(drawn)):
            drawn.append(pixel)
            yield _draw_marker(index, pixel, attributes)
        elif attributes:  # it would overlap another marker, but a page can still select it
            yield _draw_marker(index, pixel, f'{attributes} opacity="0"')


def _find_label_position(point: Pixel, width: float, obstacles: np.ndarray) -> Pixel:
    """The center of a label near `point` that is in the plot area and covers the fewest `obstacles`."""
    candidates: list[tuple[int, int, Pixel]] = []
    for distance, degrees in itertools.product((20, 34, 50, 68), (45, 10, 80, 225, 315, 110, 260, 150, 190)):
        cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        x, y = point[0] + distance * cosine + math.copysign(width / 2, cosine), point[1] - distance * sine
        if _LEFT + width / 2 <= x <= _WIDTH - width / 2 and _TOP + 6 <= y <= _BOTTOM - 8:
            is_covered = (np.abs(obstacles[:, 0] - x) < width / 2 + 7) & (np.abs(obstacles[:, 1] - y) < 13)
            if not is_covered.any():
                return x, y
            candidates.append((is_covered.sum(), len(candidates), (x, y)))
    return min(candidates)[2] if candidates else ((_LEFT + _RIGHT) / 2, _TOP + 8)


def _draw_callouts(
    callouts: Sequence[Callout], pixels: list[Pixel], obstacles: list[Pixel], tag: Tagger | None
) -> Iterator[str]:
    """Callouts at nearly the same point share one ring and one label."""
    by_pixel: dict[Pixel, list[Callout]] = {}
    for callout, pixel in zip(callouts, pixels, strict=True):
        same = (other for other in by_pixel if math.dist(pixel, other) < _MIN_RING_DISTANCE)
        by_pixel.setdefault(next(same, pixel), []).append(callout)
    obstacles = obstacles + 20 * pixels
    for (x, y), group in by_pixel.items():
        label = ", ".join(callout.label for callout in group)
        width = svg.estimate_width(label, is_bold=True)
        label_x, label_y = _find_label_position((x, y), width, np.array(obstacles))
        # Repeated, so that covering a label costs more than covering any number of markers nearby.
        obstacles += 50 * [(label_x + offset, label_y) for offset in np.arange(-width / 2, width / 2 + 5, 5)]
        end = label_x - math.copysign(width / 2 + 2, label_x - x), label_y
        ratio = 7 / max(7, math.dist((x, y), end))
        start = x + (end[0] - x) * ratio, y + (end[1] - y) * ratio
        yield svg.draw_path("M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*start, *end), svg.MUTED_COLOR)
        obstacles += 10 * list(zip(np.linspace(x, end[0], 8), np.linspace(y, end[1], 8), strict=True))
        attributes = tag(group[0].tree) if tag and group[0].tree else ""
        ring = f"M{x:.1f} {y:.1f}m-7 0a7 7 0 1 0 14 0a7 7 0 1 0-14 0"
        yield svg.draw_path(ring, svg.TEXT_COLOR, f' stroke-width="1.3"{attributes}')
        yield svg.draw_text(label_x, label_y + 4, label, attributes=svg.BOLD)


def _draw_axes(chart: Chart, x_axis: Axis, y_axis: Axis) -> Iterator[str]:
    for tick, x in zip(x_axis.ticks, x_axis.project(x_axis.ticks, _LEFT, _RIGHT), strict=True):
        yield svg.draw_path(f"M{x:.1f} {_TOP}V{_BOTTOM}", _GRID_COLOR)
        yield svg.draw_text(x, _BOTTOM + 17, f"{tick:,.9g}")
    for tick, y in zip(y_axis.ticks, y_axis.project(y_axis.ticks, _BOTTOM, _TOP), strict=True):
        yield svg.draw_path(f"M{_LEFT} {y:.1f}H{_RIGHT}", _GRID_COLOR)
        label = f"{100 * tick:.6g}%" if chart.is_y_percent else f"{tick:,.9g}"
        yield svg.draw_text(_LEFT - 6, y + 4, label, "end")
    yield svg.draw_path(f"M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}")
    yield svg.draw_text(_LEFT, 20, chart.title, "start", f' font-size="14"{svg.BOLD}')
    x_label = chart.x_label + " (logarithmic)" * x_axis.is_logarithmic
    yield svg.draw_text((_LEFT + _RIGHT) / 2, _BOTTOM + 36, x_label)
    yield svg.draw_text(-(_TOP + _BOTTOM) / 2, 14, chart.y_label, attributes=' transform="rotate(-90)"')


def _draw_legend(chart: Chart) -> tuple[list[str], int]:
    """The elements, and the baseline of their last line."""
    elements, x, y = [], float(_LEFT), _LEGEND_TOP
    for index, series in enumerate(chart.series):
        width = 32 + svg.estimate_width(series.label)
        if x + width > _WIDTH:
            x, y = _LEFT, y + _LEGEND_LINE_HEIGHT
        elements += [_draw_line(index, f"M{x:.1f} {y - 4}h26")] * series.is_connected
        elements += [_draw_marker(index, (x + 13, y - 4)), svg.draw_text(x + 32, y, series.label, "start")]
        x += width + 18
    return elements, y


def render_chart(chart: Chart, tag: Tagger | None = None) -> str:
    """`tag` gives extra SVG attributes for the marker of each tree."""
    xs = np.concatenate([*(each.x for each in chart.series), [each.x for each in chart.callouts]])
    ys = np.concatenate([*(each.y for each in chart.series), [each.y for each in chart.callouts]])
    if chart.is_x_integer and 0 < _MAX_LINEAR_RATIO * xs.min() < xs.max():
        x_axis = make_logarithmic_axis(xs)
    else:
        x_axis = make_linear_axis(xs, chart.is_x_integer)
    bands = {
        index: (series.y - series.margins, series.y + series.margins)
        for index, series in enumerate(chart.series)
        if series.margins is not None
    }
    y_axis = make_linear_axis(np.concatenate([ys, *map(np.ravel, bands.values())]), not chart.is_y_percent)
    pixels = list(zip(x_axis.project(xs, _LEFT, _RIGHT), y_axis.project(ys, _BOTTOM, _TOP), strict=True))
    elements, start = list(_draw_axes(chart, x_axis, y_axis)), 0
    for index, bounds in bands.items():
        lows, highs = (y_axis.project(bound, _BOTTOM, _TOP) for bound in bounds)
        elements.append(_draw_band(index, x_axis.project(chart.series[index].x, _LEFT, _RIGHT), lows, highs))
    for index, series in enumerate(chart.series):
        elements += _draw_series(index, series, pixels[start : start + len(series.x)], tag)
        start += len(series.x)
    elements += _draw_callouts(chart.callouts, pixels[start:], pixels[:start], tag)
    legend, baseline = _draw_legend(chart)
    return "".join(svg.draw_document(_WIDTH, baseline + 12, chart.title, elements + legend))
