"""A tree as a top-down SVG picture, with a bar of the decisions' shares in every node."""

import functools
import itertools
import math
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from dagger import svg
from dagger.tree.export.layout import compute_centers
from dagger.tree.outline import Outline, Step
from dagger.wording import counted, printable

# By decision number: Tableau's palette, with blue and orange first for readers who are color-blind.
COLORS = (
    "#4e79a7", "#f28e2b", "#59a14f", "#e15759", "#b07aa1",
    "#edc948", "#76b7b2", "#9c755f", "#ff9da7", "#7f7f7f",
)  # fmt: skip
INNER_FILL = "#f4f5f7"
# In pixels.
_SLIDE_WIDTH, _SLIDE_HEIGHT = 1260, 660  # of 1280 by 720, without the margins and the legend
_LINE_HEIGHT, _BAR_HEIGHT, _PADDING, _GAP, _LINK_HEIGHT, _MARGIN = 14, 6, 4, 10, 12, 10
_MIN_BOX_WIDTH = 72
_LINE_LENGTHS = (24, 16, 36, 54, 80)  # in characters: the first that fits a slide best is used
_MAX_FITTED_NODES = 200
_CAPTION = "Bars: shares of the training rows. Leaves: the decision's share [95% confidence interval]."


class _Box(NamedTuple):
    label: list[str]  # the condition, above the box
    title: list[str]
    details: list[str]
    width: float

    @property
    def height(self) -> int:
        return _LINE_HEIGHT * (len(self.title) + len(self.details)) + _BAR_HEIGHT + _PADDING + 3


class _Layout(NamedTuple):
    boxes: list[_Box]
    centers: list[float]
    tops: list[int]  # [node] of its box
    level_tops: list[int]  # [depth] of its labels; the last entry is the bottom of the tree
    width: float

    def compute_slide_scale(self) -> float:
        return min(1, _SLIDE_WIDTH / self.width, _SLIDE_HEIGHT / self.level_tops[-1])


@functools.cache
def get_leaf_fill(decision: int) -> str:
    """The decision's color, pale enough for black text."""
    return "#" + bytes(255 - (255 - each) // 5 for each in bytes.fromhex(_get_color(decision)[1:])).hex()


def _get_color(decision: int) -> str:
    return COLORS[decision % len(COLORS)]


def _wrap(text: str, line_length: int) -> list[str]:
    """Long text gets longer lines too, so that it makes a block and not a column."""
    if len(text) <= line_length:
        return [printable(text)]
    longest_word = min(24, max(map(len, text.split()), default=0))
    line_length = max(line_length, longest_word + 2, math.isqrt(7 * len(text)))
    return textwrap.wrap(printable(text), line_length, break_on_hyphens=False)


def _make_box(outline: Outline, step: Step, line_length: int) -> _Box:
    node = step.node
    details = [counted(outline.nodes.rows.item(node), "row")]
    if outline.is_leaf(node):
        title = _wrap(outline.decision(node), line_length)
        details.append(outline.format_share(node, outline.nodes.decision.item(node)))
    else:
        title = _wrap(outline.conditions(node)[0].attribute.name, line_length)
    if line_length > _LINE_LENGTHS[0]:
        details = [", ".join(details)]
    widths = [*(svg.estimate_width(line, is_bold=True) for line in title), *map(svg.estimate_width, details)]
    label = _wrap(step.condition.branch_label, line_length) if step.condition else []
    return _Box(label, title, details, max(_MIN_BOX_WIDTH, max(widths) + 2 * _PADDING))


def _compute_layout(outline: Outline, steps: list[Step], line_length: int) -> _Layout:
    """Each level has a band of labels, then one of boxes, then one of links."""
    boxes = [_make_box(outline, step, line_length) for step in steps]
    widths = [max([box.width, *map(svg.estimate_width, box.label)]) for box in boxes]
    centers, width = compute_centers([step.parent for step in steps], widths, _GAP)
    level_count = 1 + max(step.depth for step in steps)
    label_heights, box_heights = [0] * level_count, [0] * level_count
    for step, box in zip(steps, boxes, strict=True):
        label_heights[step.depth] = max(label_heights[step.depth], _LINE_HEIGHT * len(box.label))
        box_heights[step.depth] = max(box_heights[step.depth], box.height)
    heights = (label + box + _LINK_HEIGHT for label, box in zip(label_heights, box_heights, strict=True))
    level_tops = list(itertools.accumulate(heights, initial=_MARGIN))
    tops = [level_tops[step.depth] + label_heights[step.depth] for step in steps]
    return _Layout(boxes, centers, tops, level_tops, width)


def _draw_bar(counts: dict[int, int], left: float, top: float, width: float) -> Iterator[str]:
    scale = width / sum(counts.values())
    for decision, count in counts.items():
        yield svg.draw_rectangle(left, top, count * scale, _BAR_HEIGHT, _get_color(decision))
        left += count * scale


def _draw_box(outline: Outline, node: int, box: _Box, center: float, top: float) -> Iterator[str]:
    for index, line in enumerate(box.label, -len(box.label)):
        yield svg.draw_text(center, top + _LINE_HEIGHT * (index + 1) - 4, line)
    left = center - box.width / 2
    fill = get_leaf_fill(outline.nodes.decision.item(node)) if outline.is_leaf(node) else INNER_FILL
    yield svg.draw_rectangle(left, top, box.width, box.height, fill, f' rx="4" stroke="{svg.LINE_COLOR}"')
    lines = [*((line, svg.BOLD) for line in box.title), *((line, svg.MUTED) for line in box.details)]
    for index, (line, style) in enumerate(lines, 1):
        yield svg.draw_text(center, top + _LINE_HEIGHT * index - 1, line, attributes=style)
    bar_top = top + box.height - _BAR_HEIGHT - _PADDING
    yield "".join(_draw_bar(outline.get_counts(node), left + _PADDING, bar_top, box.width - 2 * _PADDING))


def _draw_legend(outline: Outline, top: float, width: float) -> tuple[list[str], float]:
    """The elements and their bottom edge. There is no key where decisions share colors."""
    names = outline.schema.decisions
    keys = [(_get_color(each), printable(names[each])) for each in outline.get_counts(0)]
    elements, left = [], float(_MARGIN)
    for color, text in [*keys * (len(names) <= len(COLORS)), ("", _CAPTION)]:
        indent = 14 * bool(color)
        if left > _MARGIN and left + indent + svg.estimate_width(text) > width - _MARGIN:
            left, top = _MARGIN, top + _LINE_HEIGHT + 2
        elements += [svg.draw_rectangle(left, top + 2, 10, 10, color)] * bool(color)
        elements.append(svg.draw_text(left + indent, top + 11, text, "start", "" if color else svg.MUTED))
        left += indent + svg.estimate_width(text) + 14
    return elements, top + _LINE_HEIGHT


def format_svg(outline: Outline) -> Iterator[str]:
    steps = list(outline.steps())
    line_lengths = _LINE_LENGTHS if len(steps) <= _MAX_FITTED_NODES else _LINE_LENGTHS[:1]
    layouts = (_compute_layout(outline, steps, line_length) for line_length in line_lengths)
    boxes, centers, tops, level_tops, tree_width = max(layouts, key=_Layout.compute_slide_scale)
    width = max(tree_width, svg.estimate_width(_CAPTION)) + 2 * _MARGIN
    centers = [center + (width - tree_width) / 2 for center in centers]

    def draw_nodes() -> Iterator[str]:
        for (node, depth, parent, _), box, center, top in zip(steps, boxes, centers, tops, strict=True):
            if depth:
                start = f"M{centers[parent]:.1f} {tops[parent] + boxes[parent].height}"
                turn, end = level_tops[depth] - _LINK_HEIGHT // 2, top - _LINE_HEIGHT * len(box.label) - 1
                yield svg.draw_path(f"{start}V{turn}H{center:.1f}V{end}")
            yield from _draw_box(outline, node, box, center, top)

    legend, bottom = _draw_legend(outline, level_tops[-1], width)
    title = printable(f"Decision tree for {outline.schema.target}")
    yield from svg.draw_document(width, bottom + _MARGIN, title, itertools.chain(draw_nodes(), legend))
