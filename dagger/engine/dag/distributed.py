"""A DAG partitioned across ranks by the hash of each subtable. Every method is collective.

Requests go to the owners in one all-to-all, and the owners' bounds come back in another.
"""

from typing import NamedTuple

import numpy as np

from dagger.arrays import Longs, compute_offsets, entries
from dagger.cluster.communicator import Communicator
from dagger.engine.dag.nodes import BOUNDS, IS_UNSAVED, KEY
from dagger.engine.dag.partition import DagPartition, PackedFronts
from dagger.engine.dag.requests import RequestQueue, allocate_queue, pack_by_owner, unpack_requests
from dagger.engine.subtables.descriptors import SUBTABLE_WORDS, get_owner_rank

_SCAN_BATCH_SIZE = 2**17


class ExchangePlan(NamedTuple):
    """Who asked for which nodes in one exchange of requests. Both lists of nodes are ordered by rank."""

    sent_nodes: Longs
    sent_counts: Longs  # [rank]
    received_nodes: Longs
    received_counts: Longs


class Delivery(NamedTuple):
    queue: RequestQueue | None  # the requests for this rank's nodes; None if no rank sent any
    plan: ExchangePlan | None  # None on one rank
    maxima: list[int]  # of the values that the ranks attached


class DistributedDag:
    def __init__(self, communicator: Communicator, partition: DagPartition) -> None:
        self.communicator, self.partition = communicator, partition
        self._scanned_count = self._owned_count = 0

    def is_local(self, keys: Longs) -> np.ndarray:
        """Not collective."""
        return get_owner_rank.py_func(keys, self.communicator.size) == self.communicator.rank

    def send_requests(self, queue: RequestQueue, *values: int) -> Delivery:
        """`values` travel with the counts, which saves a reduction."""
        communicator, (count, cutoff_end) = self.communicator, queue.counts.tolist()
        if communicator.size == 1:
            return Delivery(sort_queue(queue) if count else None, None, list(values))
        word_count, objective_count = queue.constraints.shape[1], queue.offsets.shape[1]
        counts, sent_nodes = np.zeros((communicator.size, 4), np.int64), np.empty(count, np.int64)
        message = np.empty(count * (SUBTABLE_WORDS + word_count + objective_count) + cutoff_end, np.int64)
        pack_by_owner(queue, _view_words(queue), counts, sent_nodes, message)
        received, (max_count, *maxima) = communicator.alltoall_with_maxima(counts[:, :2], count, *values)
        if not max_count:
            return Delivery(None, None, maxima)
        message = communicator.alltoallv(message, counts[:, 1].tolist(), received[:, 1].tolist())
        nodes = np.empty(received[:, 0].sum(), np.int64)
        incoming = allocate_queue(
            len(nodes) + 1, word_count, objective_count, len(message), queue.cutoffs.dtype
        )
        self.partition.reserve_nodes(len(nodes))
        unpack_requests(self.partition.store, message, nodes, incoming, _view_words(incoming))
        return Delivery(
            sort_queue(incoming), ExchangePlan(sent_nodes, counts[:, 0], nodes, received[:, 0]), maxima
        )

    def return_bounds(self, plan: ExchangePlan | None, *values: int) -> list[int]:
        """Tighten the requesters' replicas to the owners' bounds. Returns the maxima of `values`."""
        if plan is None:
            return list(values)
        communicator = self.communicator
        nodes, counts = _omit_rank(plan.received_nodes, plan.received_counts, communicator.rank)
        offsets, records = self.partition.pack(nodes)
        lengths = np.diff(offsets[compute_offsets(counts)])
        received, maxima = communicator.alltoall_with_maxima(lengths[:, None], *values)
        records = communicator.alltoallv(records, lengths.tolist(), received[:, 0].tolist())
        self.partition.tighten(_omit_rank(plan.sent_nodes, plan.sent_counts, communicator.rank)[0], records)
        return maxima

    def count_owned_nodes(self) -> int:
        """Not collective."""
        keys = self.partition.store.nodes[self._scanned_count : self.partition.node_count, KEY]
        self._owned_count += len(keys) if self.communicator.size == 1 else int(self.is_local(keys).sum())
        self._scanned_count += len(keys)
        return self._owned_count

    def take_changed_nodes(self, only_unsaved: bool) -> Longs:
        """Not collective. This rank's own nodes that have bounds to save. They count as saved afterwards."""
        found = []
        for start in range(0, self.partition.node_count, _SCAN_BATCH_SIZE):
            batch = self.partition.store.nodes[start : start + _SCAN_BATCH_SIZE]
            words = np.bitwise_or.reduce(batch[:, BOUNDS:], axis=1)
            is_changed = (words & IS_UNSAVED if only_unsaved else words) != 0
            found.append(start + np.flatnonzero(is_changed & self.is_local(batch[:, KEY])))
            batch[:, BOUNDS:] &= ~IS_UNSAVED
        return np.concatenate(found)

    def import_fronts(self, fronts: PackedFronts) -> None:
        """Tighten the owners' bounds. Each rank passes any nodes; they count as saved."""
        communicator, (keys, offsets, records) = self.communicator, fronts
        if communicator.size > 1:
            owners = get_owner_rank.py_func(keys[:, 0], communicator.size)
            order, counts = owners.argsort(kind="stable"), np.bincount(owners, minlength=communicator.size)
            positions, offsets = entries(offsets, order)
            sent = np.column_stack((counts, np.diff(offsets[compute_offsets(counts)])))
            received, _ = communicator.alltoall_with_maxima(sent)
            keys = communicator.alltoallv(keys[order], sent[:, 0].tolist(), received[:, 0].tolist())
            records = communicator.alltoallv(records[positions], sent[:, 1].tolist(), received[:, 1].tolist())
        nodes = self.partition.intern(np.ascontiguousarray(keys))
        self.partition.tighten(nodes, records)
        self.partition.store.nodes[nodes, BOUNDS:] &= ~IS_UNSAVED


def sort_queue(queue: RequestQueue) -> RequestQueue:
    """A copy without the unused capacity, by ascending row count.

    A subtable may be both a sibling and a descendant of another. In this order it is usually solved first.
    """
    count, end = queue.counts.tolist()
    order = (
        np.minimum(queue.subtables["unique_count"][:count], 2**15 - 1).astype(np.int16).argsort(kind="stable")
    )
    subtables, constraints, offsets = (array.take(order, axis=0) for array in queue[:3])
    return RequestQueue(subtables, constraints, offsets, queue.cutoffs[:end].copy(), queue.counts.copy())


def _view_words(queue: RequestQueue) -> Longs:
    return queue.subtables.view(np.int64).reshape(-1, SUBTABLE_WORDS)


def _omit_rank(nodes: Longs, counts: Longs, rank: int) -> tuple[Longs, Longs]:
    start, remote_counts = counts[:rank].sum(), counts.copy()
    remote_counts[rank] = 0
    return np.concatenate((nodes[:start], nodes[start + counts[rank] :])), remote_counts
