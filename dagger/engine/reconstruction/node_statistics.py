"""What a saved tree records for each node: its rows, its decision, and which values go to which child."""

from typing import NamedTuple

import numpy as np

from dagger.arrays import Ints, Longs, compute_offsets
from dagger.engine.problem import Problem
from dagger.engine.subtables.candidates import BRANCHES, SUBSET, get_split_shape
from dagger.engine.subtables.histogram import (
    BinLayout,
    build_histogram,
    list_values,
    select_all_attributes,
    select_attribute,
)
from dagger.engine.subtables.scoring import FamilyOptions
from dagger.engine.subtables.subsets import decode_subset
from dagger.engine.subtables.unique_rows import ROWS
from dagger.engine.subtables.workspace import BATCH_WORK, Workspace, estimate_work, load_rows
from dagger.jit import kernel, signed, spliced
from dagger.tree.nodes import Nodes

_BELOW, _ABOVE, _DECISION, _ROWS, _ERRORS, _ROUTE_COUNT, _DECISION_COUNT = range(7)


class _Statistics(NamedTuple):
    nodes: Ints  # [node, column]
    routes: Ints  # [route, 2] code, child
    counts: Ints  # [count, 2] decision, rows


@spliced
def _describe_split(
    workspace: Workspace, family: FamilyOptions, layout: BinLayout, split: Longs, node: Ints, routes: Ints
) -> None:
    rows, histogram, candidates = workspace.rows, workspace.histogram, workspace.candidates
    attribute, split_id = split[1], split[2]
    value_count = list_values(rows, histogram, layout, attribute)
    shape = get_split_shape(rows, family, attribute, value_count)
    if shape == SUBSET:
        decode_subset(
            histogram.bins,
            histogram.value_bin,
            value_count,
            split_id,
            candidates.order,
            candidates.child_of_value,
        )
    for value in range(value_count):
        code = histogram.value_code[value]
        if shape != BRANCHES and rows.has_order[attribute]:
            if code >= split_id:
                node[_BELOW], node[_ABOVE] = histogram.value_code[value - 1], code
                return
        else:
            child = signed(candidates.child_of_value[value]) if shape == SUBSET else signed(code >= split_id)
            routes[value, 0], routes[value, 1] = code, value if shape == BRANCHES else child
    node[_ROUTE_COUNT] = value_count


@kernel
def _describe_nodes(
    workspace: Workspace, family: FamilyOptions, constraints: Longs, splits: Longs, output: _Statistics,
    max_work: int,
) -> tuple[int, int, int]:  # fmt: skip
    """Returns the numbers of nodes, routes and counts written."""
    rows, histogram, route_count, count = workspace.rows, workspace.histogram, 0, 0
    for index in range(len(splits)):
        attribute, node = splits[index, 1], output.nodes[index]
        is_full = route_count + len(histogram.value_code) > len(output.routes)
        if max_work <= 0 or is_full or count + rows.key_count > len(output.counts):
            return index, route_count, count
        select_all_attributes(histogram, False)
        if attribute >= 0:
            select_attribute(rows, histogram, attribute)
        layout = build_histogram(rows, histogram, load_rows(workspace, constraints[splits[index, 0]]))
        max_work -= estimate_work(workspace, layout.unique_count) // 8
        node[_BELOW], node[_ABOVE], node[_ROUTE_COUNT], node[_DECISION_COUNT], top_count = -1, -1, 0, 0, 0
        for decision in range(rows.decision_count):
            lane = histogram.lane_of_key[decision]
            row_count = histogram.bins[lane] if lane else 0
            if row_count > top_count:
                top_count, node[_DECISION] = row_count, decision
            if row_count and attribute < 0:
                output.counts[count, 0], output.counts[count, 1] = decision, row_count
                count, node[_DECISION_COUNT] = count + 1, node[_DECISION_COUNT] + 1
        node[_ROWS], node[_ERRORS] = histogram.bins[ROWS], histogram.bins[ROWS] - top_count
        if attribute >= 0:
            _describe_split(workspace, family, layout, splits[index], node, output.routes[route_count:])
            route_count += node[_ROUTE_COUNT]
    return len(splits), route_count, count


def describe_nodes(problem: Problem, family: FamilyOptions, constraints: Longs, splits: Longs) -> Nodes:
    """A node without children for each row of `splits`: an index into `constraints`, attribute, split id."""
    workspace, processed_count = problem.workspace, 0
    nodes = np.empty((len(splits), _DECISION_COUNT + 1), np.int32)
    routes, counts = list[Ints](), list[Ints]()
    capacity = 2**12 + len(workspace.histogram.value_code) + workspace.rows.key_count
    while processed_count < len(splits):
        output = _Statistics(nodes[processed_count:], *np.empty((2, capacity, 2), np.int32))
        count, *ends = _describe_nodes(
            workspace, family, constraints, splits[processed_count:], output, BATCH_WORK
        )
        processed_count += count
        routes.append(output.routes[: ends[0]])
        counts.append(output.counts[: ends[1]])
    (route_code, route_child), (count_decision, count_rows) = (
        np.concatenate(routes).T,
        np.concatenate(counts).T,
    )
    return Nodes(
        attribute=np.append(problem.attributes, -1).astype(np.int32)[splits[:, 1]],
        below=nodes[:, _BELOW],
        above=nodes[:, _ABOVE],
        decision=nodes[:, _DECISION],
        rows=nodes[:, _ROWS].astype(np.int64),
        errors=nodes[:, _ERRORS].astype(np.int64),
        child_start=np.zeros(len(splits) + 1, np.int64),
        children=np.zeros(0, np.int32),
        route_start=compute_offsets(nodes[:, _ROUTE_COUNT]),
        route_code=route_code,
        route_child=route_child,
        count_start=compute_offsets(nodes[:, _DECISION_COUNT]),
        count_decision=count_decision,
        count_rows=count_rows.astype(np.int64),
    )
