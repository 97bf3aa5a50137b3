"""The kernels' view of a rank's nodes: a hash table from keys to nodes, and each node's bounds."""

from typing import NamedTuple

import numpy as np

from dagger.arrays import Longs
from dagger.engine.fronts.bounds import compute_initial_bounds
from dagger.engine.fronts.losses import EncodedObjective
from dagger.engine.fronts.pool import Bounds, FrontPool, is_solved, read_record, write_record
from dagger.engine.subtables.descriptors import Subtable, Subtables
from dagger.jit import inlined, kernel, signed, unsigned
from dagger.simd import prefetch

# The columns of a node. SPLITS is the start and the count of its stored children, or 0. REQUEST is a hint:
# its index in the latest request queue. BOUNDS + objective is a record's offset in the pool with two flags.
KEY, CHECK, SPLITS, REQUEST, BOUNDS = range(5)
CHILD_COUNT_BITS = 28
IS_SOLVED, IS_UNSAVED, FLAG_BITS = 1, 2, 2
NODE_COUNT, STORED_CHILD_COUNT = range(2)  # the entries of `NodeStore.counts`
_NODE_MASK = 0xFFFFFFFF
PREFETCH_DISTANCE = 16


class NodeStore(NamedTuple):
    objectives: np.ndarray  # OBJECTIVE records
    slots: Longs  # open addressing: the high half of a node's CHECK, and its index plus 1; 0 if free
    nodes: Longs  # [node, column]
    counts: Longs
    pool: FrontPool
    children: Subtables  # a cache of the splits of nodes that may be visited again
    deltas: Longs


@inlined
def prefetch_slot(store: NodeStore, key: int) -> None:
    prefetch(store.slots, key & len(store.slots) - 1)


@inlined
def prefetch_node(store: NodeStore, key: int) -> None:
    """Once the slot is in the cache."""
    node = (store.slots[unsigned(key & len(store.slots) - 1)] & _NODE_MASK) - 1
    prefetch(store.nodes, max(node, 0) * store.nodes.shape[1])
    prefetch(store.nodes, (node + 1) * store.nodes.shape[1] - 1)


@inlined
def intern_node(store: NodeStore, key: int, check: int) -> int:
    """The node with this fingerprint, which is created if necessary. The caller has reserved capacity."""
    slots, nodes, index = store.slots, store.nodes, key & len(store.slots) - 1
    while slots[unsigned(index)]:
        slot = slots[unsigned(index)]
        node = unsigned((slot & _NODE_MASK) - 1)
        if (slot ^ check) >> 32 == 0 and nodes[node, KEY] == key and nodes[node, CHECK] == check:
            return signed(node)
        index = index + 1 & len(slots) - 1
    count = store.counts[NODE_COUNT]
    store.counts[NODE_COUNT], slots[unsigned(index)] = count + 1, check & ~_NODE_MASK | count + 1
    row = nodes[unsigned(count)]
    row[KEY], row[CHECK] = key, check  # the other columns of an unused node are zero
    return count


@kernel
def rebuild_slots(nodes: Longs, slots: Longs) -> None:
    for node in range(len(nodes)):
        prefetch(slots, nodes[min(node + PREFETCH_DISTANCE, len(nodes) - 1), KEY] & len(slots) - 1)
        index = nodes[node, KEY] & len(slots) - 1
        while slots[unsigned(index)]:
            index = index + 1 & len(slots) - 1
        slots[unsigned(index)] = nodes[node, CHECK] & ~_NODE_MASK | node + 1


@inlined
def get_record_offset(store: NodeStore, node: int, objective_index: int) -> int:
    """0 if the node has only its initial bounds."""
    return store.nodes[unsigned(node), unsigned(BOUNDS + objective_index)] >> FLAG_BITS


@inlined
def is_node_solved(store: NodeStore, node: int, objective_index: int) -> bool:
    return store.nodes[unsigned(node), unsigned(BOUNDS + objective_index)] & IS_SOLVED != 0


@inlined
def get_bounds(
    store: NodeStore, objective: EncodedObjective, objective_index: int, subtable: Subtable
) -> Bounds:
    offset = get_record_offset(store, subtable.node, objective_index) if subtable.node >= 0 else 0
    if offset:
        return read_record(store.pool.losses, offset)
    return compute_initial_bounds(store.pool, objective, subtable)


@inlined
def set_bounds(store: NodeStore, node: int, objective_index: int, bounds: Bounds) -> None:
    """Store scratch `bounds`, unless the pool overflows."""
    offset = write_record(store.pool, get_record_offset(store, node, objective_index), bounds)
    if offset:
        flags = IS_UNSAVED | IS_SOLVED * is_solved(bounds)
        store.nodes[unsigned(node), unsigned(BOUNDS + objective_index)] = offset << FLAG_BITS | flags
