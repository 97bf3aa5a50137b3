"""Critical-difference diagrams, and the fronts of several families in one plot."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from dagger import svg
from dagger.files import write_atomically
from dagger.report.chart_svg import render_chart
from dagger.report.charts import build_charts
from dagger.result.result import Result
from dagger.study.ranking import Ranking

_AXIS_WIDTH, _AXIS_Y, _LINE_HEIGHT, _BAR_SPACING, _OVERHANG = 360, 88, 20, 9, 14  # pixels


def _render_critical_difference(methods: Sequence[str], ranking: Ranking, title: str) -> str:
    count, cliques = len(methods), ranking.cliques()
    labels = [f"{method} ({rank:.2f})" for method, rank in zip(methods, ranking.mean_ranks, strict=True)]
    left = max(map(svg.estimate_width, labels)) + _OVERHANG + 12
    scale = _AXIS_WIDTH / max(count - 1, ranking.critical_difference)  # with few tables it exceeds the axis
    width, right = 2 * left + _AXIS_WIDTH, left + scale * (count - 1)
    xs = [left + scale * (rank - 1) for rank in ranking.mean_ranks]
    legend = f"critical difference {ranking.critical_difference:.2f}; Friedman p = {ranking.p_value:.2g}"
    elements = [
        svg.draw_text(width / 2, 20, title, attributes=f' font-size="14"{svg.BOLD}'),
        svg.draw_text(left, 43, legend, "start"),
        svg.draw_path(
            f"M{left:.1f} 50v8m0 -4h{scale * ranking.critical_difference:.1f}m0 -4v8", svg.TEXT_COLOR
        ),
        svg.draw_path(f"M{left:.1f} {_AXIS_Y}H{right:.1f}", svg.TEXT_COLOR),
    ]
    for tick in range(0, count, 1 + count // 20):
        elements.append(svg.draw_path(f"M{left + scale * tick:.1f} {_AXIS_Y}v-5", svg.TEXT_COLOR))
        elements.append(svg.draw_text(left + scale * tick, _AXIS_Y - 9, str(tick + 1)))
    first_label_y = _AXIS_Y + _LINE_HEIGHT + _BAR_SPACING * len(cliques)
    for index, method in enumerate(ranking.order()):
        is_left = 2 * index < count
        y = first_label_y + _LINE_HEIGHT * (index if is_left else count - 1 - index)
        end, side = (left - _OVERHANG, -1) if is_left else (right + _OVERHANG, 1)
        elements.append(svg.draw_path(f"M{xs[method]:.1f} {_AXIS_Y}V{y}H{end:.1f}", svg.TEXT_COLOR))
        elements.append(svg.draw_text(end + 4 * side, y + 4, labels[method], "end" if is_left else "start"))
    for index, clique in enumerate(cliques, 1):
        path = f"M{xs[clique[0]] - 4:.1f} {_AXIS_Y + _BAR_SPACING * index}H{xs[clique[-1]] + 4:.1f}"
        elements.append(svg.draw_path(path, "#1f64b5", ' stroke-width="4"'))
    return "".join(
        svg.draw_document(width, first_label_y + _LINE_HEIGHT * ((count + 1) // 2), title, elements)
    )


def write_critical_difference(methods: Sequence[str], ranking: Ranking, title: str, stem: Path) -> None:
    """Mean ranks on an axis, with a bar joining methods that do not differ; as SVG and as PDF."""
    picture = _render_critical_difference(methods, ranking, title)
    for suffix in ("svg", "pdf"):
        write_atomically(stem.with_name(f"{stem.name}.{suffix}"), svg.convert_svg(picture, suffix))


def write_fronts(results: Mapping[str, Result], stem: Path) -> None:
    """For each front, one plot with a line for each family."""
    for charts in zip(*map(build_charts, results.values()), strict=True):
        series = [
            chart.series[0]._replace(label=family if result.exact else f"{family} (not exact)")
            for (family, result), chart in zip(results.items(), charts, strict=True)
        ]
        chart = charts[0]._replace(series=series, callouts=())
        write_atomically(stem.with_name(f"{stem.name}-{chart.name}.svg"), render_chart(chart).encode())
