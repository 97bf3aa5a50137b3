"""Between a search's encoded fronts and the forests of a result."""

from collections.abc import Generator

import numpy as np

from dagger.arrays import Longs
from dagger.engine.fronts.losses import scale_rate
from dagger.engine.reconstruction.trees import FrontTrees, get_root_points, reconstruct_trees
from dagger.engine.search.stages import StagedSearch
from dagger.objectives import MAX_LOSS
from dagger.table.schema import Schema
from dagger.tree.brier import get_brier_scale, scale_brier
from dagger.tree.forest import Forest

# Breaking ties takes work that grows as the square of a front's length. An exact result always does.
MAX_TIE_BROKEN_POINTS = 2048


def solve_with_trees(
    search: StagedSearch, max_tie_broken_points: float
) -> Generator[None, None, dict[str, FrontTrees]]:
    """Collective. Only rank 0 gets the trees."""
    yield from search.run()
    trees = {}
    for index, name in enumerate(search.names):
        points = get_root_points(search, index)
        if found := (
            yield from reconstruct_trees(search, index, points, len(points) <= max_tie_broken_points)
        ):
            trees[name] = found
    return trees


def build_forests(trees: dict[str, FrontTrees], schema: Schema) -> dict[str, Forest]:
    return {name: Forest(schema, found.nodes, found.roots) for name, found in trees.items()}


def encode_front(search: StagedSearch, objective_index: int, forest: Forest) -> Longs:
    """The least loss by size of these trees and the root as a leaf. Only for objectives that use cutoffs."""
    problem, measures = search.sweep.problem, forest.measures
    objective = search.sweep.objectives[objective_index]
    sizes, losses = measures.named(str(objective.size)), np.append(measures.error_units, problem.errors)
    if objective.leaf_loss == "brier":
        scale = get_brier_scale(problem.row_count)
        losses = np.append(
            measures.brier_units, scale_brier(problem.brier_numerator, problem.row_count, scale)
        )
    if objective.size in ("nodes", "leaves"):
        sizes = (sizes - 1) // (2 if problem.is_two_way and objective.size == "nodes" else 1)
    if objective.kind == MAX_LOSS:
        scale = int(search.sweep.encoded[objective_index]["error_loss"])
        rates = (
            *zip(measures.worst_error_units.tolist(), measures.worst_row_units.tolist(), strict=True),
            (problem.errors, problem.row_count),
        )
        losses = np.array([scale_rate.py_func(errors, row_count, scale) for errors, row_count in rates])
    front = np.full(sizes.max() + 1, losses[-1])
    np.minimum.at(front, sizes, losses[:-1])
    return np.minimum.accumulate(front)
