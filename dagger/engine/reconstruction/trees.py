"""From the root's proved points to a tree for each. The DAG keeps no back-pointers."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from dagger.arrays import Ints, Longs, compute_offsets
from dagger.engine.reconstruction.decompositions import (
    ATTRIBUTE,
    CHILD_COUNT,
    FIRST,
    NO_TARGET,
    SECOND,
    SPLIT_ID,
    TARGET,
    TieOptions,
)
from dagger.engine.reconstruction.layers import TargetGraph, build_target_graph
from dagger.engine.reconstruction.node_statistics import describe_nodes
from dagger.engine.reconstruction.reductions import (
    MAX_RATE,
    MIN_RATE,
    count_trees,
    keep_best_trees,
    reduce_graph,
)
from dagger.engine.search.stages import StagedSearch
from dagger.engine.search.sweep import LevelSweep
from dagger.jit import kernel
from dagger.tree.graph import distinct_pairs, take
from dagger.tree.nodes import Nodes
from dagger.tree.recount import recount_nodes


class FrontTrees(NamedTuple):
    nodes: Nodes
    roots: Ints  # [point]
    optimal_count: int | None  # for `optimize`


def get_root_points(search: StagedSearch, objective_index: int) -> Longs:
    """[point, (size, loss)] of the root's upper bound."""
    _, front = search.get_root_bounds(objective_index)
    is_point = np.diff(front, prepend=front[0] + 1) < 0
    if search.sweep.objectives[objective_index].only_least_error:
        errors = front // search.sweep.encoded[objective_index]["error_loss"]
        is_point &= errors == errors[-1]
    return np.column_stack((np.flatnonzero(is_point), front[is_point]))


def reconstruct_trees(
    search: StagedSearch, objective_index: int, points: Longs, breaks_ties: bool
) -> Generator[None, None, FrontTrees | None]:
    """Collective; only rank 0 gets the trees. The points must be proved."""
    sweep, objective = search.sweep, search.sweep.objectives[objective_index]
    is_counting = bool(sweep.problem.options.by) and objective.only_least_error
    ties = objective.ties if breaks_ties else ()
    options = TieOptions(objective_index, not breaks_ties, objective.size == "nodes" and not is_counting)
    graph = yield from build_target_graph(sweep, search.root, options, points)
    if graph is None:
        return None
    for measure in ties:
        graph = graph if measure == "lm" else keep_best_trees(graph, measure)
    assert sweep.problem.table is not None
    roots = np.arange(len(points), dtype=np.int32)
    nodes = recount_nodes(_select_trees(sweep, graph, len(points), "lm" in ties), roots, sweep.problem.table)
    return FrontTrees(nodes, roots, count_trees(graph) if is_counting and breaks_ties else None)


@kernel
def _select_decompositions(
    decompositions: Ints, starts: Longs, rates: Longs, picks: Longs, selected: Longs, children: Longs
) -> int:
    """For each (target, rate limit) of `picks`, select the first decomposition within the limit.

    Lists the children's targets in `children`, as far as they fit, and returns their count.
    """
    count = 0
    for pick in range(len(picks)):
        target, max_rate, position = picks[pick, 0], picks[pick, 1], 0
        while target != NO_TARGET:
            index = starts[target]
            while rates[index] > max_rate:
                index += 1
            row = decompositions[index]
            selected[pick] = selected[pick] if position else index
            is_last = position + 2 >= row[CHILD_COUNT]
            for column in range(FIRST, SECOND + is_last if row[CHILD_COUNT] else FIRST):
                if count < len(children):
                    children[count] = row[column]
                count += 1
            target, position = NO_TARGET if is_last else row[SECOND], position + 1
    return count


def _select_trees(sweep: LevelSweep, graph: TargetGraph, point_count: int, minimises_rate: bool) -> Nodes:
    """The first tree at each point; with `minimises_rate`, the first of those with the least LM."""
    rows = graph.decompositions
    counts = np.bincount(rows[:, TARGET], minlength=len(graph.subtable_of))
    starts, rates = compute_offsets(counts), np.zeros(len(rows), np.int64)
    min_rates = max_rates = np.zeros(len(counts), np.int64)
    if minimises_rate:
        (min_rates, rates), (max_rates, _) = (
            reduce_graph(graph, mode, "errors") for mode in (MIN_RATE, MAX_RATE)
        )
    picks = np.column_stack((np.arange(point_count), min_rates[:point_count]))
    selections, children, node_count = [], [], 0
    while len(picks):
        if not counts[picks[:, 0]].all():
            raise AssertionError("no tree reaches a point of a subtable's front")
        selected, targets = np.empty(len(picks), np.int64), np.empty(2 * len(picks), np.int64)
        while (count := _select_decompositions(rows, starts, rates, picks, selected, targets)) > len(targets):
            targets = np.empty(count, np.int64)
        # A limit that excludes nothing is lowered, so that more trees share the subtree.
        targets, node_count = targets[:count], node_count + len(picks)
        limits = np.minimum(np.repeat(picks[:, 1], rows[selected, CHILD_COUNT]), max_rates[targets])
        distinct, inverse = distinct_pairs(targets, limits)
        selections.append(selected)
        children.append(inverse + node_count)
        picks = np.column_stack((targets[distinct], limits[distinct]))
    chosen = rows[np.concatenate(selections)]
    splits: Longs = np.column_stack(
        (graph.subtable_of[chosen[:, TARGET]], chosen[:, ATTRIBUTE], chosen[:, SPLIT_ID])
    )
    distinct, inverse = distinct_pairs(splits[:, 0] << 16 | splits[:, 1] + 1, splits[:, 2])
    nodes = take(
        describe_nodes(sweep.problem, sweep.expander.options.family, graph.constraints, splits[distinct]),
        inverse,
    )
    return nodes._replace(
        child_start=compute_offsets(chosen[:, CHILD_COUNT]),
        children=np.concatenate(children).astype(np.int32),
    )
