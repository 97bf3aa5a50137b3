"""Sending rows down a tree."""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dagger.arrays import Floats, Ints, Longs
from dagger.errors import InputError
from dagger.table.schema import Schema
from dagger.threads import map_threaded
from dagger.tree.nodes import Nodes
from dagger.tree.thresholds import thresholds

_BLOCK = 64  # rows that go down together, so that the processor can overlap their steps
_PIECE = 2**15  # rows that a thread takes at a time
_CELL_TYPES: tuple[Any, ...] = (np.float64, np.float32, np.int64)


class Routes(NamedTuple):
    """Nodes in the terms of `Rows.values`."""

    attribute: Ints  # [node]; -1 at a leaf
    threshold: Floats  # [node]; NaN where there is none
    sides: Ints  # [2 * node + side] the children of a threshold
    start: Longs  # node n owns entries start[n]:start[n + 1] of the next two
    value: Floats  # ascending within a node
    child: Ints
    fill: Floats  # [attribute] what NaN counts as


class FlatValues(NamedTuple):
    """A caller's array where it lies: converting it would take longer than predicting."""

    doubles: Floats  # all but one of these three are empty
    singles: NDArray[np.float32]
    wholes: Longs
    row_step: int
    attribute_step: int


def routes_of(schema: Schema, nodes: Nodes) -> Routes:
    owner = np.repeat(np.arange(len(nodes.attribute)), np.diff(nodes.route_start))
    value, routed = nodes.route_code.astype(np.float64), nodes.attribute[owner]
    for index in np.unique(routed).tolist():
        known = schema.attributes[index].values
        if not isinstance(known, tuple):
            value[routed == index] = known[nodes.route_code[routed == index]]
    cut = np.flatnonzero(nodes.below >= 0)
    sides = np.zeros((len(nodes.attribute), 2), dtype=np.int32)
    sides[cut] = nodes.children[nodes.child_start[cut, None] + (0, 1)]
    fills = [a.fill if isinstance(a.values, tuple) else a.values[a.fill] for a in schema.attributes]
    return Routes(
        attribute=nodes.attribute,
        threshold=thresholds(schema, nodes),
        sides=sides.ravel(),
        start=nodes.route_start,
        value=value,
        child=nodes.children[nodes.child_start[owner] + nodes.route_child],
        fill=np.array(fills, dtype=np.float64),
    )


def is_ready(source: Any, schema: Schema) -> bool:
    """Whether it is an array of just the attributes, all plain numbers, which needs no reading."""
    return (
        type(source) is np.ndarray
        and source.dtype.kind in "fiub"
        and source.shape[1:] == (len(schema.attributes),)
        and schema.takes_plain_numbers
    )


def _cells(values: np.ndarray) -> FlatValues:
    if values.dtype not in _CELL_TYPES:
        values = values.astype(np.float32 if values.itemsize <= 2 else np.float64)
    by_column = values.flags.f_contiguous
    flat = np.require(values.ravel("F" if by_column else "C"), requirements="A")
    doubles, singles, wholes = (
        flat.view(kind) if flat.dtype == kind else np.empty(0, kind) for kind in _CELL_TYPES
    )
    for array in (doubles, singles, wholes):
        array.flags.writeable = False  # one signature, whatever the caller has
    return FlatValues(doubles, singles, wholes, *((1, len(values)) if by_column else (values.shape[1], 1)))


def _descend(routes: Routes, cells: FlatValues, start: int, end: int, moving: Longs, reached: Ints) -> None:
    """Move reached[row] from an inner node to a leaf, or to the node that never saw the row's value.

    Indexes are unsigned in the inner loop, which spares Numba's test for negative ones.
    """
    for first in range(start, end, len(moving)):
        count = min(len(moving), end - first)
        for at in range(count):
            moving[at] = first + at
        while count:
            still_moving = 0
            for at in range(count):
                row = moving[at]
                node = np.uint32(reached[np.uint64(row)])
                attribute, threshold = np.int64(routes.attribute[node]), routes.threshold[node]
                cell = np.uint64(row * cells.row_step + attribute * cells.attribute_step)
                if len(cells.doubles):
                    value = cells.doubles[cell]
                else:
                    value = np.float64(cells.singles[cell] if len(cells.singles) else cells.wholes[cell])
                if value != value:
                    value = routes.fill[attribute]
                if threshold == threshold:
                    child = routes.sides[np.uint32(2 * node + (value >= threshold))]
                else:
                    low, span = routes.start[node], routes.start[node + 1] - routes.start[node]
                    while span > 1:
                        low += span // 2 * (routes.value[low + span // 2] <= value)
                        span -= span // 2
                    if routes.value[low] != value:
                        continue
                    child = routes.child[low]
                reached[np.uint64(row)] = child
                moving[np.uint64(still_moving)] = row
                still_moving += routes.attribute[np.uint32(child)] >= 0
            count = still_moving


@functools.cache
def _compiled() -> Callable[..., None]:
    from dagger.jit import kernel

    return kernel(_descend)


# Loading Numba takes as long as interpreting this many steps, so a process does that first.
_steps_to_interpret = 50_000


def _cheapest_descent(steps: int) -> Callable[..., None]:
    global _steps_to_interpret
    _steps_to_interpret -= steps
    return _compiled() if _steps_to_interpret < 0 or sys.modules.get("numba") else _descend


def reach(routes: Routes, root: int, depth: int, values: np.ndarray) -> Ints:
    """[row] the node that decides it, in a tree of that root and depth. `values` is [row, attribute]."""
    if values.shape[1] != len(routes.fill):
        raise InputError(f"the tree takes {len(routes.fill)} attributes, not {values.shape[1]}")
    reached = np.full(len(values), root, dtype=np.int32)
    if depth:
        rows, cells, descend = len(values), _cells(values), _cheapest_descent(len(values) * depth)

        def descend_piece(start: int) -> None:
            descend(routes, cells, start, min(start + _PIECE, rows), np.empty(_BLOCK, np.int64), reached)

        map_threaded(descend_piece, range(0, rows, _PIECE), rows)
    return reached
