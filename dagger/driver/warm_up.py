"""Loading or compiling a search's kernels, so that neither its clock nor its memory checks meet them."""

from typing import Any

import numpy as np

from dagger.cluster.communicator import Communicator
from dagger.driver.trees import solve_with_trees
from dagger.engine.fronts.losses import encode_objectives
from dagger.engine.problem import Problem
from dagger.engine.search.stages import StagedSearch
from dagger.engine.search.strategy import SearchStrategy
from dagger.options import SearchOptions
from dagger.table.build import table_from_codes

_loaded_variants: set[tuple[Any, ...]] = set()


def load_kernels(problem: Problem, strategy: SearchStrategy, communicator: Communicator) -> None:
    """Collective. Solves a table of four rows with the same loss type and depth-two solver."""
    objectives, method = list(problem.objectives.values()), strategy.depth_two_method
    _, loss_type = encode_objectives(objectives, problem.row_count, len(problem.rows.codes), True, 1, False)
    variant = loss_type, method, communicator.size > 1
    if not communicator.allreduce_max(variant not in _loaded_variants)[0]:
        return
    weights = np.full(4, 1 if loss_type == np.int32 else 2**15)
    table = table_from_codes([[0, 0, 1, 1], [0, 1, 0, 1]], [0, 1, 1, 0], (), weights)
    problem = Problem(table, SearchOptions("all-binary"), Communicator())
    for strategy in (
        SearchStrategy(branch_count=1),
        SearchStrategy(uses_cutoffs=True, depth_two_method=method),
    ):
        small_search = StagedSearch(problem, strategy, problem.objectives, communicator)
        for _ in solve_with_trees(small_search, np.inf):
            pass
    partition = small_search.sweep.dag.partition
    partition.reserve_nodes(len(partition.store.slots))
    partition.pack(np.zeros(0, np.int64))
    _loaded_variants.add(variant)
