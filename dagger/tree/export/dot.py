"""A tree as input for Graphviz."""

import textwrap
from collections.abc import Iterator

from dagger.tree.export.picture import INNER_FILL, get_leaf_fill
from dagger.tree.outline import Outline
from dagger.wording import printable

_LINE_LENGTH = 36


def _format_label(*texts: str) -> str:
    # Graphviz reads both backslash escapes and HTML entities in a quoted string.
    lines = (line for text in texts for line in textwrap.wrap(text, _LINE_LENGTH, break_on_hyphens=False))
    escaped = (line.replace("&", "&amp;").replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return '"' + "\\n".join(escaped) + '"'


def format_dot(outline: Outline) -> Iterator[str]:
    yield "digraph tree {"
    yield '  node [shape=box, style="rounded,filled", fontname="Helvetica"];'
    yield '  edge [fontname="Helvetica", fontsize=11];'
    for index, (node, _, parent, condition) in enumerate(outline.steps()):
        if outline.is_leaf(node):
            texts = [outline.decision(node), outline.format_rows(node), *outline.format_shares(node)]
            fill = get_leaf_fill(outline.nodes.decision.item(node))
        else:
            texts, fill = [outline.conditions(node)[0].attribute.name, outline.format_rows(node)], INNER_FILL
        yield f'  n{index} [label={_format_label(*map(printable, texts))}, fillcolor="{fill}"];'
        if condition:
            yield f"  n{parent} -> n{index} [label={_format_label(condition.text)}];"
    yield "}"
