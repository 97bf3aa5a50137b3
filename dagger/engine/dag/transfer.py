"""Copying nodes' bounds out of a partition and into one, as packed records: one per node and objective."""

import numpy as np

from dagger.arrays import Longs
from dagger.engine.dag.nodes import (
    PREFETCH_DISTANCE,
    NodeStore,
    get_record_offset,
    intern_node,
    is_node_solved,
    prefetch_node,
    prefetch_slot,
    set_bounds,
)
from dagger.engine.fronts.bounds import compute_initial_bounds, intersect_bounds
from dagger.engine.fronts.losses import get_max_size
from dagger.engine.fronts.pool import (
    HAS_OVERFLOWED,
    Bounds,
    allocate_front,
    clear_scratch,
    get_record_length,
    read_record,
)
from dagger.engine.subtables.descriptors import Subtables
from dagger.jit import kernel, unsigned


@kernel
def intern_keys(store: NodeStore, keys: Longs, nodes: Longs) -> None:
    """nodes[i] = the node of the key and check in the first two columns of keys[i]."""
    last = len(keys) - 1
    for index in range(len(keys)):
        prefetch_slot(store, keys[min(index + 2 * PREFETCH_DISTANCE, last), 0])
        prefetch_node(store, keys[min(index + PREFETCH_DISTANCE, last), 0])
        nodes[index] = intern_node(store, keys[index, 0], keys[index, 1])


@kernel
def pack_bounds(store: NodeStore, nodes: Longs, offsets: Longs, records: np.ndarray) -> None:
    """Node i gets records[offsets[i]:offsets[i + 1]]. With empty `records`, only `offsets` is filled."""
    losses, end = store.pool.losses, 0
    offsets[0] = 0
    for index in range(len(nodes)):
        for objective_index in range(len(store.objectives)):
            offset = get_record_offset(store, nodes[index], objective_index)  # offset 0 holds two zeros
            length = get_record_length(losses, offset)
            for entry in range(length if len(records) else 0):
                records[unsigned(end + entry)] = losses[unsigned(offset + entry)]
            end += length
        offsets[index + 1] = end


@kernel
def unpack_bounds(store: NodeStore, nodes: Longs, records: np.ndarray) -> bool:
    """Tighten the nodes' bounds. Returns False if the pool overflows; repeating the call is harmless."""
    pool, start = store.pool, 0
    for node in nodes:
        for objective_index in range(len(store.objectives)):
            length = get_record_length(records, start)
            if records[unsigned(start + 1)] and not is_node_solved(store, node, objective_index):
                clear_scratch(pool)
                copy = allocate_front(pool, length)
                if pool.state[HAS_OVERFLOWED]:
                    return False
                for entry in range(length):
                    pool.losses[unsigned(copy[0] + entry)] = records[unsigned(start + entry)]
                bounds: Bounds = read_record(pool.losses, copy[0])
                offset = get_record_offset(store, node, objective_index)
                if offset:
                    bounds = intersect_bounds(pool, bounds, read_record(pool.losses, offset))
                if not pool.state[HAS_OVERFLOWED]:
                    set_bounds(store, node, objective_index, bounds)
            start += length
    return not pool.state[HAS_OVERFLOWED]


@kernel
def store_initial_bounds(store: NodeStore, root: Subtables, max_sizes: Longs) -> bool:
    """Give the new node of root[0] its records, and fill `max_sizes`. Returns False if the pool overflows."""
    for objective_index in range(len(store.objectives)):
        objective = store.objectives[objective_index]
        clear_scratch(store.pool)
        bounds = compute_initial_bounds(store.pool, objective, root[0])
        set_bounds(store, root[0].node, objective_index, bounds)
        max_sizes[objective_index] = get_max_size(objective, root[0])
    return not store.pool.state[HAS_OVERFLOWED]
