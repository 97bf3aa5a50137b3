"""One rank's part of a DAG: the nodes that it owns, and replicas of the remote nodes that it requested."""

from typing import Any, NamedTuple

import numpy as np

from dagger.arrays import Longs
from dagger.engine.dag.nodes import (
    BOUNDS,
    CHECK,
    FLAG_BITS,
    NODE_COUNT,
    SPLITS,
    STORED_CHILD_COUNT,
    NodeStore,
    rebuild_slots,
)
from dagger.engine.dag.transfer import intern_keys, pack_bounds, unpack_bounds
from dagger.engine.fronts.pool import HAS_OVERFLOWED, RESERVED_LENGTH, STORED_END, FrontPool, read_record
from dagger.engine.subtables.descriptors import SUBTABLE

_MAX_LOAD_FACTOR = 0.7
# A small array is copied into one four times as long. A large one grows in place, by a quarter.
_MIN_IN_PLACE_BYTES, _IN_PLACE_GROWTH = 2**24, 1.25
_INITIAL_CAPACITY, _INITIAL_POOL_LENGTH = 256, 4096  # the first is a power of 2


class PackedFronts(NamedTuple):
    """The bounds of some nodes: node i has records[offsets[i]:offsets[i + 1]]. See `fronts.pool`."""

    keys: Longs  # [node, 2]
    offsets: Longs
    records: np.ndarray


def _enlarge(array: np.ndarray, length: int) -> np.ndarray:
    """With at least `length` rows; the new ones are zero. No view of `array` may be alive."""
    if array.nbytes >= _MIN_IN_PLACE_BYTES:
        array.resize((max(length, int(_IN_PLACE_GROWTH * len(array))), *array.shape[1:]), refcheck=False)
        return array
    larger = np.zeros((max(length, 4 * len(array)), *array.shape[1:]), array.dtype)
    larger.reshape(-1).view(np.uint8)[: array.nbytes] = array.reshape(-1).view(np.uint8)
    return larger


class DagPartition:
    def __init__(self, objectives: np.ndarray, loss_type: Any, delta_word_count: int) -> None:
        pool = FrontPool(np.zeros(_INITIAL_POOL_LENGTH, loss_type), np.array([RESERVED_LENGTH, 0, 0]))
        self.store = NodeStore(
            objectives=objectives,
            slots=np.zeros(2 * _INITIAL_CAPACITY, np.int64),
            nodes=np.zeros((_INITIAL_CAPACITY, BOUNDS + len(objectives)), np.int64),
            counts=np.zeros(2, np.int64),
            pool=pool,
            children=np.zeros(_INITIAL_CAPACITY, SUBTABLE),
            deltas=np.zeros((_INITIAL_CAPACITY, delta_word_count), np.int64),
        )

    @property
    def node_count(self) -> int:
        return int(self.store.counts[NODE_COUNT])

    @property
    def split_cache_bytes(self) -> int:
        return self.store.children.nbytes + self.store.deltas.nbytes

    @property
    def bounds_bytes(self) -> int:
        store = self.store
        return (
            store.nodes[: self.node_count].nbytes + store.pool.losses[: store.pool.state[STORED_END]].nbytes
        )

    @property
    def allocated_bytes(self) -> int:
        store = self.store
        return store.slots.nbytes + store.nodes.nbytes + store.pool.losses.nbytes + self.split_cache_bytes

    def estimate_growth_bytes(self) -> int:
        """What the next enlargement of each array that is nearly full would allocate."""
        store, total = self.store, 0
        for array, length in (
            (store.nodes, self.node_count),
            (store.pool.losses, store.pool.state[STORED_END]),
            (store.children, store.counts[STORED_CHILD_COUNT]),
        ):
            is_large = array.nbytes >= _MIN_IN_PLACE_BYTES
            remaining_bytes = (len(array) - length) * array[:1].nbytes
            total += (array.nbytes // 4 if is_large else 2 * array.nbytes) * (
                remaining_bytes < _MIN_IN_PLACE_BYTES
            )
        return total + 2 * store.slots.nbytes * (
            self.node_count + 2**17 > _MAX_LOAD_FACTOR * len(store.slots)
        )

    def reserve_nodes(self, count: int) -> None:
        required = self.node_count + count
        if required > len(self.store.nodes):
            self.store = self.store._replace(nodes=_enlarge(self.store.nodes, required))
        if required > _MAX_LOAD_FACTOR * len(self.store.slots):
            slots = np.zeros(
                1 << int(required / _MAX_LOAD_FACTOR).bit_length() + (required < 2**17), np.int64
            )
            rebuild_slots(self.store.nodes[: self.node_count], slots)
            self.store = self.store._replace(slots=slots)

    def reserve_children(self, count: int, max_count: int) -> None:
        store, required = self.store, min(int(self.store.counts[STORED_CHILD_COUNT]) + count, max_count)
        if required > len(store.children):
            children = _enlarge(store.children, required)
            self.store = store._replace(children=children, deltas=_enlarge(store.deltas, len(children)))

    def enlarge_pool(self) -> None:
        """After a kernel has reported an overflow."""
        losses, state = self.store.pool
        state[HAS_OVERFLOWED] = 0
        self.store = self.store._replace(pool=FrontPool(_enlarge(losses, len(losses) + 1), state))

    def clear_split_cache(self) -> None:
        """Only between sweeps."""
        store = self.store
        store.nodes[:, SPLITS] = store.counts[STORED_CHILD_COUNT] = 0
        self.store = store._replace(children=store.children[:1].copy(), deltas=store.deltas[:1].copy())

    def intern(self, keys: Longs) -> Longs:
        nodes = np.empty(len(keys), np.int64)
        self.reserve_nodes(len(keys))
        intern_keys(self.store, keys, nodes)
        return nodes

    def get_keys(self, nodes: Longs) -> Longs:
        return self.store.nodes[nodes, : CHECK + 1]

    def measure(self, nodes: Longs) -> Longs:
        """The `offsets` of these nodes' packed records."""
        offsets = np.empty(len(nodes) + 1, np.int64)
        pack_bounds(self.store, nodes, offsets, np.empty(0, self.store.pool.losses.dtype))
        return offsets

    def pack(self, nodes: Longs) -> tuple[Longs, np.ndarray]:
        """The `offsets` and `records` of these nodes."""
        offsets = self.measure(nodes)
        records = np.empty(offsets[-1], self.store.pool.losses.dtype)
        pack_bounds(self.store, nodes, offsets, records)
        return offsets, records

    def tighten(self, nodes: Longs, records: np.ndarray) -> None:
        while not unpack_bounds(self.store, nodes, records):
            self.enlarge_pool()

    def read_bounds(self, node: int, objective_index: int) -> tuple[Longs, Longs]:
        """Copies of the lower and the upper front. Both are empty if the node has no record."""
        losses, offset = self.store.pool.losses, self.store.nodes[node, BOUNDS + objective_index] >> FLAG_BITS
        lower, upper = read_record.py_func(losses, int(offset))
        return losses[lower[0] : sum(lower)].astype(np.int64), losses[upper[0] : sum(upper)].astype(np.int64)
