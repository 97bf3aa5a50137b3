"""A result as static HTML: the notebook view, and the parts that it shares with the report."""

from collections.abc import Iterable
from html import escape

from dagger.report.chart_svg import render_chart
from dagger.report.charts import build_charts
from dagger.report.wording import (
    exactness,
    format_cross_validation,
    list_definitions,
    optimum_lines,
    recall_lines,
    tree_table,
)
from dagger.result.result import Result
from dagger.table.describe import describe_lines
from dagger.tree.export.text import format_top_levels

_MOST_NODES_DRAWN = 200


def paragraph(lines: Iterable[str]) -> str:
    text = "<br>".join(map(escape, lines))
    return f"<p>{text}</p>" if text else ""


def tree_table_html(result: Result) -> str:
    header, *body = tree_table(result)
    head = "".join(f"<th>{cell}</th>" for cell in header)
    rows = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in body)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>"


def format_definitions(result: Result) -> str:
    return paragraph(
        f"{term} = {definition.replace('`', '')}" for term, definition in list_definitions(result)
    )


def notebook_html(result: Result) -> str:
    tree = result.tree()
    if tree.nodes <= _MOST_NODES_DRAWN:
        picture = tree.export("svg")
    else:
        picture = "<pre>{}</pre>".format(escape("\n".join(format_top_levels(tree.outline(), 60))))
    parts = (
        paragraph(describe_lines(result.table)),
        paragraph([*exactness(result), *optimum_lines(result)]),
        tree_table_html(result),
        format_definitions(result),
        paragraph(format_cross_validation(result)),
        *map(render_chart, build_charts(result)),
        paragraph([f"The {result.default_name} tree:", *recall_lines(tree, result.table)]),
        f'<div style="overflow:auto;max-height:40em">{picture}</div>',
    )
    # The classes keep MathJax from reading a name with dollars in it as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
