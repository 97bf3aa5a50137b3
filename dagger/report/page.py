"""report.html: one file that works offline."""

import base64
import copy
import hashlib
import json
from dataclasses import replace
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from dagger.files import write_atomically
from dagger.output.ownership import check_ownership
from dagger.report.chart_svg import render_chart
from dagger.report.charts import build_charts
from dagger.report.markup import format_definitions, paragraph, tree_table_html
from dagger.report.page_trees import PageConditions, page_forest
from dagger.report.wording import (
    baseline_lines,
    exactness,
    format_cross_validation,
    is_merged_baseline,
    optimum_lines,
    shown_trees,
)
from dagger.result.result import Point, Result
from dagger.result.store import RESULT_FILE
from dagger.table.describe import describe_lines, note_lines
from dagger.tree.export.picture import COLORS, get_leaf_fill
from dagger.tree.forest import Forest
from dagger.tree.outline import MAX_LISTED_SHARES
from dagger.tree.statistics import Z_95
from dagger.wording import printable

REPORT_FILE = "report.html"
# The most nodes, routes and counts that a page holds: of each front, and of each baseline.
FRONT_ROOM, BASELINE_ROOM = 160_000, 40_000


def _asset(suffix: str) -> str:
    return Path(__file__).with_suffix(suffix).read_text(encoding="utf-8")


def _page_data(result: Result, forests: dict[Forest, str]) -> dict[str, Any]:
    named = shown_trees(result)
    held, conditions = [], PageConditions()
    for forest, name in forests.items():
        is_front = result.fronts.get(name) is forest
        positions = [point.position for point in named.values() if point.forest is forest]
        room = FRONT_ROOM if is_front else BASELINE_ROOM
        about = {"name": name, "is_front": is_front, "merged": is_merged_baseline(name)}
        held.append(about | page_forest(forest, positions, room, conditions))
    order = list(forests)
    return {
        "target": printable(result.table["target"]),
        "many_valued": result.table["many_valued"],
        "colors": COLORS,
        "fills": list(map(get_leaf_fill, range(len(COLORS)))),
        "z": Z_95,
        "max_listed_shares": MAX_LISTED_SHARES,
        "default": result.default_name,
        "named": {name: (order.index(forest), position) for name, (forest, position) in named.items()},
        "forests": held,
        "conditions": conditions.texts,
        "branch_labels": conditions.branch_labels,
        "kinds": conditions.kinds,
    }


def report_html(result: Result) -> str:
    # A run that stopped early holds one forest under two names, and the page tells fronts apart by object.
    result = replace(result, fronts={name: copy.copy(front) for name, front in result.fronts.items()})
    forests = {forest: name for name, forest in result.fronts.items()}
    for name, point in shown_trees(result).items():
        forests.setdefault(point.forest, name)
    order = list(forests)

    def tag(point: Point) -> str:
        return f' data-tree="{order.index(point.forest)}:{point.position}"'

    data = json.dumps(_page_data(result, forests), separators=(",", ":"))
    script, notes = _asset(".js"), note_lines(result.table)
    opening = describe_lines(result.table)
    verdict, *limits = exactness(result)
    return Template(_asset(".html")).substitute(
        title=escape(printable(f"{result.table['name']}: trees for {result.table['target']}")),
        table=paragraph(opening[: len(opening) - len(notes)]),
        verdict_class="exact" if result.exact else "inexact",
        verdict=paragraph([verdict]) + paragraph(limits),
        optimum=paragraph([*optimum_lines(result), *format_cross_validation(result)]),
        charts="".join(render_chart(chart, tag) for chart in build_charts(result)),
        chosen=tree_table_html(result),
        definitions=format_definitions(result),
        baselines=paragraph(baseline_lines(result)),
        notes=paragraph(map(printable, notes or ["Nothing was dropped, filled, weighted or merged."])),
        identity=escape(result.identity),
        style=_asset(".css"),
        data=data.replace("<", "\\u003c"),  # so that no value can close the script element
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def write_report(result: Result, folder: Path) -> Path:
    check_ownership(folder, [REPORT_FILE])
    path = folder / REPORT_FILE
    write_atomically(path, report_html(result).encode())
    return path


def refresh_report(result: Result, folder: Path) -> None:
    """Unless it is newer than the saved result: a finished run may lie in a read-only folder."""
    path = folder / REPORT_FILE
    if not path.exists() or path.stat().st_mtime_ns <= (folder / RESULT_FILE).stat().st_mtime_ns:
        write_report(result, folder)
