"""The lines that a run ends with."""

import shlex
from pathlib import Path

from dagger.report.terminal import aligned, spaced
from dagger.report.wording import (
    baseline_lines,
    exactness,
    format_cross_validation,
    list_definitions,
    optimum_lines,
    recall_lines,
    tree_table,
)
from dagger.result.result import Result
from dagger.table.describe import describe_lines
from dagger.tree.export.text import SHARES_NOTE, format_top_levels
from dagger.wording import counted, printable

_WIDEST_TREE_LINE = 160


def summary_lines(result: Result, folder: Path | None = None) -> list[str]:
    paragraphs = (
        describe_lines(result.table),
        [*exactness(result), *_effort(result)],
        optimum_lines(result),
        aligned(tree_table(result)),
        [f"  {term:<6}  {definition}" for term, definition in list_definitions(result)],
        baseline_lines(result),
        format_cross_validation(result),
        _default_tree(result),
        _next_steps(result, folder) if folder is not None else [],
    )
    return spaced(paragraphs)


def _effort(result: Result) -> list[str]:
    stats = result.stats
    fronts = [f"{name} {len(front):,}" for name, front in result.fronts.items() if name != "optimal"]
    sentences = [f"Points on the fronts: {', '.join(fronts)}."] if fronts else []
    if {"subtables", "ranks", "seconds"} <= stats.keys():
        work = f"{counted(stats['subtables'], 'subtable')} in {stats['seconds']['solve']:,.2f} s"
        sentences.append(f"Searched {work} on {counted(stats['ranks'], 'rank')}.")
    return [" ".join(sentences)] if sentences else []


def _shortened(line: str) -> str:
    half = _WIDEST_TREE_LINE // 2
    return line if len(line) <= _WIDEST_TREE_LINE else f"{line[: half - 5]} ... {line[-half:]}"


def _default_tree(result: Result) -> list[str]:
    tree = result.tree()
    lines = format_top_levels(tree.outline())
    part = f" (the top {len(lines)} of its {tree.nodes:,} nodes)" if len(lines) < tree.nodes else ""
    return [
        f"The {result.default_name} tree{part}:",
        *map(_shortened, lines),
        SHARES_NOTE,
        *recall_lines(tree, result.table),
    ]


def _next_steps(result: Result, folder: Path) -> list[str]:
    place = shlex.quote(f"./{folder}" if str(folder).startswith("-") else str(folder))
    lines = [
        f"Files are in {folder}: result.json, and report.html to open in a browser",
        f"For other trees and formats: python -m dagger show {place} --nodes K --as rules",
    ]
    if result.stop_reason:
        more = ", with more memory" if result.stop_reason == "memory" else ""
        lines.append(f"To go on{more}: python -m dagger resume {place}")
    return list(map(printable, lines))
