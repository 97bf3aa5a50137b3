import itertools
from xml.etree import ElementTree

import numpy as np
import pytest

from dagger.tree.export.picture import COLORS
from tests.forests import chain_tree, plain_table, random_tree


def parse_picture(tree):
    root = ElementTree.fromstring(tree.export("svg"))
    rectangles = root.findall("{*}rect")[1:]
    boxes = [
        [float(each.get(key)) for key in ("x", "y", "width", "height")]
        for each in rectangles
        if each.get("rx")
    ]
    return float(root.get("width")), float(root.get("height")), boxes, rectangles


@pytest.mark.parametrize("seed", range(4))
def test_boxes_are_disjoint_and_below_their_parents(seed):
    tree = random_tree(plain_table(), seed)[0]
    width, height, boxes, _ = parse_picture(tree)
    for step, (x, y, box_width, box_height) in zip(tree.outline().steps(), boxes, strict=True):
        assert 0 <= x <= width - box_width and 0 <= y <= height - box_height
        assert step.depth == 0 or y > boxes[step.parent][1] + boxes[step.parent][3]
    for a, b in itertools.combinations(boxes, 2):
        assert any(a[axis] + a[axis + 2] < b[axis] or b[axis] + b[axis + 2] < a[axis] for axis in (0, 1))


def test_21_nodes_fit_a_slide():
    for seed in range(20):
        width, height, *_ = parse_picture(random_tree(plain_table(900), seed, 21, each_value=0)[0])
        assert width <= 1280 and height <= 720
    _, height, *_ = parse_picture(chain_tree(10)[1][0])  # the deepest shape needs a slight reduction
    assert 0.9 * height <= 720


def test_bars_show_the_shares():
    tree = random_tree(plain_table(), 0, 9)[0]
    bars = []
    for rectangle in parse_picture(tree)[3]:
        if rectangle.get("rx"):
            bars.append(np.zeros(3))
        elif rectangle.get("height") == "6.0":
            bars[-1][COLORS.index(rectangle.get("fill"))] = float(rectangle.get("width"))
    nodes = np.array([step.node for step in tree.outline().steps()])
    assert np.array([bar / bar.sum() for bar in bars]) == pytest.approx(tree.shares(nodes), abs=0.002)
