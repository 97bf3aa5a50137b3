"""Algorithm U (Azad and Moshkov, 2014): split on each value of the attribute with the least impurity."""

from typing import Any

import numpy as np

from dagger.arrays import Ints, Longs, compute_offsets
from dagger.criteria.boundary import build_boundaries, build_empty_boundaries
from dagger.criteria.impurity import IMPURITIES
from dagger.criteria.uncertainty import Boundaries
from dagger.errors import InputError
from dagger.greedy.grow import Criterion, grow
from dagger.greedy.workspace import Grown, columns_of, labels_of, workspace
from dagger.options import UNCERTAINTIES
from dagger.table.table import Table
from dagger.tree.forest import Forest
from dagger.tree.nodes import Nodes
from dagger.tree.recount import recount_nodes
from dagger.wording import listed


def algorithm_u(table: Table, heuristic: str = "misclassification", impurity: str = "weighted-sum") -> Forest:
    """A forest of the one tree, grown until no error or no split is left. Each distinct number is a value."""
    for what, name, known in (("heuristic", heuristic, UNCERTAINTIES), ("impurity", impurity, IMPURITIES)):
        if name not in known:
            raise InputError(f"there is no {what} {name!r}; choose from {', '.join(known)}")
    boundaries, set_of_row, sets = (
        build_boundaries(table) if heuristic == "boundary-subtables" else build_empty_boundaries()
    )
    criterion = Criterion(UNCERTAINTIES.index(heuristic), IMPURITIES.index(impurity), boundaries)
    kept = Boundaries(np.zeros_like(boundaries.start), np.zeros_like(boundaries.member))
    columns, labels = columns_of(table), labels_of(table, set_of_row)
    room = workspace(columns, labels, sets)
    nodes, counts = grow(columns, labels, criterion, kept, *room)
    roots = np.zeros(1, np.int32)
    return Forest(table.schema, recount_nodes(_flatten(room[-1], nodes, counts), roots, table), roots)


def bins_advice(description: dict[str, Any]) -> list[str]:
    """A warning, if the table so described holds measurements."""
    names = description["continuous"]
    return (
        [f"Every distinct number gets a branch of its own in {listed(names)}: try --bins N"] if names else []
    )


def _flatten(tree: Grown, nodes: int, counts: int) -> Nodes:
    parent, count_node = tree.parent[1:nodes], tree.count_node[:counts]
    children = _order_by(parent, tree.code[1:nodes]) + 1
    child_start = _starts(parent, nodes)
    by_leaf = _order_by(count_node, tree.count_decision[:counts])
    no_threshold = np.full(nodes, -1, np.int32)
    return Nodes(
        attribute=tree.attribute[:nodes].copy(),
        below=no_threshold,
        above=no_threshold,
        decision=tree.decision[:nodes].copy(),
        rows=tree.rows[:nodes].copy(),
        errors=tree.errors[:nodes].copy(),
        child_start=child_start,
        children=children.astype(np.int32),
        route_start=child_start,
        route_code=tree.code[children],
        route_child=(np.arange(nodes - 1) - child_start[tree.parent[children]]).astype(np.int32),
        count_start=_starts(count_node, nodes),
        count_decision=tree.count_decision[by_leaf],
        count_rows=tree.count_rows[by_leaf],
    )


def _order_by(first: Ints, second: Ints) -> Longs:
    return np.argsort(first.astype(np.int64) << 32 | second)


def _starts(owner: Ints, nodes: int) -> Longs:
    return compute_offsets(np.bincount(owner, minlength=nodes))
