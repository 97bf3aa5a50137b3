"""Recounting, on real rows, the nodes of trees that were grown on a table with costs."""

import numpy as np

from dagger.arrays import Ints, Longs
from dagger.jit import inlined, kernel
from dagger.table.table import Table
from dagger.tree.nodes import Nodes


@kernel
def _count_rows(
    nodes: Nodes, roots: Longs, codes: Ints, decision_start: Longs, decisions: Ints, frequencies: Longs,
    scratch: Longs, stack: Longs,
) -> None:  # fmt: skip
    """Fill `rows`, `errors` and `count_rows` of `nodes`, which start as 0.

    Every path to a shared node leads the same rows to it, so each node is visited once. An entry of `stack`
    is a node and its range of `order`.
    """
    order, partitioned, child_of, offsets = scratch[0], scratch[1], scratch[2], scratch[3]
    for root in roots:
        stack[0, 0], stack[0, 1], stack[0, 2], height = root, 0, len(frequencies), 1
        while height:
            height -= 1
            node, start, end = stack[height, 0], stack[height, 1], stack[height, 2]
            if nodes.rows[node]:
                continue
            attribute, first_child = nodes.attribute[node], nodes.child_start[node]
            child_count = nodes.child_start[node + 1] - first_child
            for child in range(child_count):
                offsets[child] = 0
            for index in range(start, end):
                row = order[index]
                nodes.rows[node] += frequencies[row]
                nodes.errors[node] += frequencies[row]
                for entry in range(decision_start[row], decision_start[row + 1]):
                    nodes.errors[node] -= frequencies[row] * (decisions[entry] == nodes.decision[node])
                    if attribute < 0:
                        position = _find_entry(
                            nodes.count_start, nodes.count_decision, node, decisions[entry]
                        )
                        nodes.count_rows[position] += frequencies[row]
                if attribute >= 0:
                    code = codes[attribute, row]
                    if nodes.below[node] >= 0:
                        child_of[index] = code > nodes.below[node]
                    else:
                        route = _find_entry(nodes.route_start, nodes.route_code, node, code)
                        child_of[index] = nodes.route_child[route]
                    offsets[child_of[index]] += 1
            if attribute < 0:
                continue
            child_start = start
            for child in range(child_count):
                child_end = child_start + offsets[child]
                stack[height, 0] = nodes.children[first_child + child]
                stack[height, 1], stack[height, 2], offsets[child] = child_start, child_end, child_start
                child_start, height = child_end, height + 1
            for index in range(start, end):
                partitioned[offsets[child_of[index]]] = order[index]
                offsets[child_of[index]] += 1
            for index in range(start, end):
                order[index] = partitioned[index]


@inlined
def _find_entry(starts: Longs, keys: Ints, node: int, key: int) -> int:
    """The index of `key` among the node's ascending keys."""
    low, count = starts[node], starts[node + 1] - starts[node]
    while count > 1:
        low += count // 2 * (keys[low + count // 2] <= key)
        count -= count // 2
    return low


def recount_nodes(nodes: Nodes, roots: np.ndarray, table: Table) -> Nodes:
    """`nodes` counts `table.weights`. Those counts move to `costs`; without costs, nothing changes."""
    if table.frequencies is None:
        return nodes
    zeros = {name: np.zeros_like(getattr(nodes, name)) for name in ("rows", "errors", "count_rows")}
    fields = nodes._asdict() | zeros | {"costs": np.column_stack((nodes.errors, nodes.rows))}
    nodes = Nodes._make(np.require(array, requirements=["C", "W"]) for array in fields.values())
    row_count = len(table.weights)  # the ranges on the stack are disjoint and not empty
    _count_rows(
        nodes, roots.astype(np.int64), table.codes, table.decision_start, table.decisions, table.frequencies,
        np.tile(np.arange(row_count), (4, 1)), np.empty((row_count, 3), np.int64),
    )  # fmt: skip
    return nodes
