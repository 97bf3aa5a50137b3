"""The fronts as picture files."""

from pathlib import Path

from dagger.files import write_atomically
from dagger.report.chart_svg import render_chart
from dagger.report.charts import build_charts
from dagger.result.result import Result
from dagger.svg import convert_svg

_SUFFIXES = ("svg", "png")


def list_plot_files(result: Result) -> list[str]:
    return [f"front-{chart.name}.{suffix}" for chart in build_charts(result) for suffix in _SUFFIXES]


def write_plots(result: Result, output_directory: Path) -> list[Path]:
    """Each front as SVG and as PNG."""
    paths = []
    for chart in build_charts(result):
        picture = render_chart(chart)
        for suffix in _SUFFIXES:
            paths.append(output_directory / f"front-{chart.name}.{suffix}")
            write_atomically(paths[-1], convert_svg(picture, suffix))
    return paths
