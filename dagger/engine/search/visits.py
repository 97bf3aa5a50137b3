"""Planning a batch: clamping its requests to the nodes' bounds, and choosing how to answer each."""

from typing import NamedTuple

import numpy as np

from dagger.arrays import Longs
from dagger.engine.dag.nodes import CHILD_COUNT_BITS, SPLITS, NodeStore, get_bounds, is_node_solved
from dagger.engine.dag.requests import (
    CLOSED,
    NO_CUTOFF,
    NOT_REQUESTED,
    REQUEST_COUNT,
    RequestQueue,
    get_cutoffs,
)
from dagger.engine.fronts.pool import HAS_OVERFLOWED, Bounds, clear_scratch, get_loss
from dagger.engine.subtables.descriptors import UNLIMITED, Subtables
from dagger.jit import inlined, kernel, unsigned
from dagger.simd import prefetch

# How a visit gets its answer: from the depth-two solver, from its best single splits, from splits that are
# expanded now, or from those in the partition's cache.
DEPTH_TWO, STUMP, EXPANDED, CACHED = range(4)
VISIT = np.dtype([("request", "i8"), ("action", "i8"), ("first_child", "i8"), ("child_end", "i8")])


class VisitPolicy(NamedTuple):
    max_stump_size: int  # a tree of up to this size has at most one split; -1 if sizes do not count nodes
    depth_two_objectives: int  # a bit for each objective that the depth-two solver answers
    interval_objective: int  # the index of the objective that prunes threshold intervals, or -1
    max_cached_children: int  # in the partition
    caches_solved: bool  # the splits of solved nodes are cached too, for reconstruction


class Batch(NamedTuple):
    """Visits that are answered together."""

    queue: RequestQueue
    visits: np.ndarray  # VISIT records
    children: Subtables  # of the STUMP and EXPANDED visits
    deltas: Longs


@inlined
def get_children(store: NodeStore, batch: Batch, action: int) -> tuple[Subtables, Longs]:
    if action == CACHED:
        return store.children, store.deltas
    return batch.children, batch.deltas


@inlined
def _clamp_cutoffs(losses: np.ndarray, bounds: Bounds, cutoffs: np.ndarray) -> int:
    """Keep the cutoffs that could improve the upper bound. Returns the largest such size plus 1."""
    length = 0
    for size in range(len(cutoffs)):
        cutoff = min(cutoffs[size], get_loss(losses, bounds.upper, size) - 1)
        is_open = cutoff >= get_loss(losses, bounds.lower, size)
        cutoffs[size], length = cutoff if is_open else CLOSED, size + 1 if is_open else length
    return length


@inlined
def _clamp_request(store: NodeStore, queue: RequestQueue, index: int) -> tuple[int, int]:
    """Returns the largest open size, and a bit for each open objective."""
    subtable, offsets, max_size, open_objectives = queue.subtables[index], queue.offsets[index], -1, 0
    for objective_index in range(len(offsets)):
        objective, offset, size = store.objectives[objective_index], offsets[objective_index], UNLIMITED
        if offset == NOT_REQUESTED or is_node_solved(store, subtable.node, objective_index):
            size = -1
        elif offset != NO_CUTOFF:
            clear_scratch(store.pool)
            bounds = get_bounds(store, objective, objective_index, subtable)
            if store.pool.state[HAS_OVERFLOWED]:
                break
            length = queue.cutoffs[offset] = _clamp_cutoffs(
                store.pool.losses, bounds, get_cutoffs(queue, offset)
            )
            size = length - 1 if objective.max_size or length == 0 else UNLIMITED
        if size < 0:
            offsets[objective_index] = NOT_REQUESTED
        max_size, open_objectives = max(max_size, size), open_objectives | (size >= 0) << objective_index
    return max_size, open_objectives


@kernel
def plan_visits(
    store: NodeStore, policy: VisitPolicy, queue: RequestQueue, start: int, visits: np.ndarray,
    subtables: Subtables, max_child_count: int,
) -> tuple[int, int]:  # fmt: skip
    """Fill `visits`, and the `subtables` to expand for them, from the open requests from `start` on.

    Returns the visit count and the next request's index.
    """
    count, child_count, end = 0, 0, queue.counts[REQUEST_COUNT]
    for index in range(start, end):
        if count == len(visits) or child_count >= max_child_count:
            return count, index
        prefetch(store.nodes, (queue.subtables[min(index + 8, end - 1)].node + 1) * store.nodes.shape[1] - 1)
        max_size, open_objectives = _clamp_request(store, queue, index)
        if store.pool.state[HAS_OVERFLOWED]:
            return count, index
        if not open_objectives:
            continue
        subtables[count], visit = queue.subtables[index], visits[count]
        subtable = subtables[count]
        visit.request, visit.action, visit.first_child, visit.child_end = index, EXPANDED, 0, 0
        splits = store.nodes[unsigned(subtable.node), SPLITS]
        if subtable.depth_limit > 1 and max_size <= policy.max_stump_size:
            visit.action, subtable.depth_limit = STUMP, 1
        elif open_objectives & policy.depth_two_objectives and min(subtable.depth_limit, max_size) == 2:
            visit.action = DEPTH_TWO
        elif splits:
            visit.action, visit.first_child = CACHED, splits >> CHILD_COUNT_BITS
            visit.child_end = visit.first_child + (splits & (1 << CHILD_COUNT_BITS) - 1)
            child_count += visit.child_end - visit.first_child
        count += 1
    return count, end
