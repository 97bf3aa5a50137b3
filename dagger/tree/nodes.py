"""The flat arrays that trees are made of."""

from typing import NamedTuple

from dagger.arrays import Ints, Longs


class Nodes(NamedTuple):
    """Tree nodes in a table's codes. Several parents may share a child, which always comes after them.

    `x_start` has one entry more than there are nodes: node n owns entries x_start[n]:x_start[n + 1].
    """

    attribute: Ints  # [node]; -1 at a leaf
    below: Ints  # [node] at a threshold, the largest code present in the first child; else -1
    above: Ints  # [node] at a threshold, the least code present in the second child; else -1
    decision: Ints  # [node] the one of least cost, at inner nodes too
    rows: Longs  # [node]
    errors: Longs  # [node] the rows that lack `decision`
    child_start: Longs
    children: Ints
    # At a subset or each-value split: every code present, ascending, and which child (0, 1, ...) takes it.
    route_start: Longs
    route_code: Ints
    route_child: Ints
    # At a leaf: every decision present, ascending, and the rows that hold it.
    count_start: Longs
    count_decision: Ints
    count_rows: Longs
    # [node, 2] the cost of its errors and of all its rows, in `Schema.cost_unit`; None without costs.
    costs: Longs | None = None
