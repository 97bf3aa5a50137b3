"""A tree for people to read: as an indented outline, or as if-then rules."""

from collections.abc import Iterator
from itertools import islice

from dagger.table.schema import MISSING_NAME
from dagger.tree.outline import Outline
from dagger.wording import printable

_MAX_INDENT = 40  # deeper lines give their depth as a number
SHARES_NOTE = "A leaf lists each decision's share of its training rows [95% confidence interval]."


def _format_leaf(outline: Outline, node: int) -> str:
    shares = ", ".join(outline.format_shares(node))
    return f"{printable(outline.decision(node))} ({outline.format_rows(node)}): {shares}"


def _format_outline(outline: Outline, max_depth: int | None = None) -> Iterator[str]:
    for node, depth, _, condition in outline.steps(max_depth):
        indent = "|  " * min(depth - 1, _MAX_INDENT) + (f"[{depth}] " if depth > _MAX_INDENT else "")
        line = f"{indent}+- {condition.text}" if condition else "all rows"
        if outline.is_leaf(node):
            yield f"{line} -> {_format_leaf(outline, node)}"
        else:
            yield f"{line} ({outline.format_rows(node)}){' ...' if depth == max_depth else ''}"


def format_top_levels(outline: Outline, max_lines: int = 45) -> list[str]:
    """As many whole levels of the outline as fit into `max_lines`, or the start of the first."""
    level, line_count, depth = outline.children(0), 1, 0
    while level and line_count + len(level) <= max_lines:
        line_count, depth = line_count + len(level), depth + 1
        level = [child for node in level for child in outline.children(node)]
    return list(islice(_format_outline(outline, max(depth, 1)), max_lines))


def _format_footnotes(outline: Outline) -> Iterator[str]:
    yield from ("", SHARES_NOTE)
    fills = ((each.name, each.value_text(each.fill)) for each in outline.tested_attributes())
    if filled := ", ".join(f"{name} = {value}" for name, value in fills if value != MISSING_NAME):
        yield printable(f"Missing cells count as: {filled}")
    if len(outline.nodes.route_code):
        kind = "most frequent" if outline.nodes.costs is None else "least costly"
        yield f"A value that no branch names gets the {kind} decision of the node that tests it."


def format_text(outline: Outline) -> Iterator[str]:
    yield from _format_outline(outline)
    yield from _format_footnotes(outline)


def format_rules(outline: Outline) -> Iterator[str]:
    for conditions, node in outline.rules():
        if outline.is_leaf(node):
            premise = " AND ".join(condition.text for condition in conditions) or "TRUE"
            yield f"IF {premise} THEN {printable(outline.schema.target)} = {_format_leaf(outline, node)}"
    yield from _format_footnotes(outline)
