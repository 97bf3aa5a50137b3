"""Passes from the leaves of a target graph to its points: breaking ties by other measures, and counting."""

import numpy as np

from dagger.arrays import Ints, Longs
from dagger.engine.fronts.losses import get_rate_scale, scale_rate
from dagger.engine.reconstruction.decompositions import (
    ATTRIBUTE,
    CHILD_COUNT,
    FIRST,
    LEAF_ATTRIBUTE,
    SECOND,
    TARGET,
)
from dagger.engine.reconstruction.layers import TargetGraph
from dagger.jit import kernel
from dagger.objectives import SPLIT_COSTS

MIN_SUM, MIN_DEPTH, MIN_RATE, MAX_RATE = range(4)
_NO_TREE = 2**63 - 1


@kernel
def _reduce(
    mode: int, scale: int, decompositions: Ints, costs: Longs, row_counts: Longs, of_targets: Longs,
    values: Longs,
) -> None:  # fmt: skip
    """`costs`, `row_counts` and `values` are by decomposition. The last of `of_targets` is for NO_TARGET."""
    for index in range(len(decompositions) - 1, -1, -1):
        target = decompositions[index, TARGET]
        first, second = of_targets[decompositions[index, FIRST]], of_targets[decompositions[index, SECOND]]
        value = max(first, second)
        if value != _NO_TREE:
            if mode >= MIN_RATE:
                value = max(value, scale_rate(costs[index], row_counts[index], scale))
            else:
                value = costs[index] + (value if mode == MIN_DEPTH else first + second)
            is_first = of_targets[target] == _NO_TREE
            of_targets[target] = (
                max(of_targets[target], value)
                if mode == MAX_RATE and not is_first
                else min(of_targets[target], value)
            )
        values[index] = value


def reduce_graph(graph: TargetGraph, mode: int, measure: str | None) -> tuple[Longs, Longs]:
    """The best value of each target and of each decomposition. `measure` is "errors" or in SPLIT_COSTS."""
    rows = graph.decompositions
    subtable_of = graph.subtable_of[rows[:, TARGET]]
    row_counts = graph.subtables["row_count"][subtable_of].astype(np.int64)
    costs = np.zeros(len(rows), np.int64)
    if measure == "errors":
        costs += graph.subtables["errors"][subtable_of] * (rows[:, ATTRIBUTE] == LEAF_ATTRIBUTE)
    elif measure:
        per_split, per_child, per_row = SPLIT_COSTS[measure]
        costs += (per_split + per_child * rows[:, CHILD_COUNT] + per_row * row_counts) * (
            rows[:, ATTRIBUTE] >= 0
        )
    of_targets, values = np.full(len(graph.subtable_of) + 1, _NO_TREE), np.empty(len(rows), np.int64)
    of_targets[-1] = 0
    _reduce(
        mode,
        get_rate_scale(int(graph.subtables["row_count"][0])),
        rows,
        costs,
        row_counts,
        of_targets,
        values,
    )
    return of_targets, values


def keep_best_trees(graph: TargetGraph, measure: str) -> TargetGraph:
    """Without the decompositions that are in no tree that is best by `measure`."""
    rows = graph.decompositions
    if measure == "depth":  # a maximum: any subtree will do that ends within the best tree's depth
        depth = reduce_graph(graph, MIN_DEPTH, measure)[0][0]
        rows = rows[(graph.depth_of[rows[:, TARGET]] < depth) | (rows[:, ATTRIBUTE] == LEAF_ATTRIBUTE)]
        graph = graph._replace(decompositions=rows)
    of_targets, values = reduce_graph(graph, MIN_SUM, None if measure == "depth" else measure)
    return graph._replace(decompositions=rows[(values == of_targets[rows[:, TARGET]]) & (values < _NO_TREE)])


def count_trees(graph: TargetGraph) -> int:
    """At the first point."""
    counts = [0] * len(graph.subtable_of) + [1]
    for target, first, second in zip(*graph.decompositions[::-1, : SECOND + 1].T.tolist(), strict=True):
        counts[target] += counts[first] * counts[second]
    return counts[0]
