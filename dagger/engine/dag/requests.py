"""Request queues, and their encoding between ranks.

A request asks a subtable, for each objective, for a cutoff at each size: only a loss at or below it matters.
Requests for the same node merge by maximum.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dagger.arrays import Longs
from dagger.engine.dag.nodes import REQUEST, NodeStore, intern_node, prefetch_slot
from dagger.engine.subtables.descriptors import OPEN, SUBTABLE, Subtable, Subtables, get_owner_rank
from dagger.jit import inlined, kernel, signed, spliced, unsigned

NOT_REQUESTED, NO_CUTOFF = 0, -1  # in place of an offset; NO_CUTOFF asks for the complete front
CLOSED = -1  # in place of a cutoff: nothing is asked at this size
REQUEST_COUNT, CUTOFF_END = range(2)  # the entries of `RequestQueue.counts`
_SENT_WORDS = 6  # of a SUBTABLE record; the rest describes the parent's split


class RequestQueue(NamedTuple):
    subtables: Subtables
    constraints: Longs  # [request, word]
    offsets: Longs  # [request, objective] into `cutoffs`
    cutoffs: np.ndarray  # at each offset a length, then that many cutoffs by size
    counts: Longs


def allocate_queue(
    capacity: int, word_count: int, objective_count: int, length: int, loss_type: Any
) -> RequestQueue:
    return RequestQueue(
        subtables=np.empty(capacity, SUBTABLE),
        constraints=np.empty((capacity, word_count), np.int64),
        offsets=np.empty((capacity, objective_count), np.int64),
        cutoffs=np.empty(length + 1, loss_type),
        counts=np.array([0, 1]),
    )


def build_root_request(
    root: Subtables, word_count: int, cutoffs: Sequence[Longs | None], loss_type: Any
) -> RequestQueue:
    """`cutoffs` is by objective: None for the complete front, and an empty array for no request."""
    offsets, entries = np.zeros((1, len(cutoffs)), np.int64), [0]
    for index, by_size in enumerate(cutoffs):
        offsets[0, index] = NO_CUTOFF if by_size is None else len(entries) * bool(len(by_size))
        entries += [] if by_size is None else [len(by_size), *by_size.tolist()]
    counts = np.array([int(offsets.any()), len(entries)])
    return RequestQueue(
        root, np.zeros((1, word_count), np.int64), offsets, np.array(entries, loss_type), counts
    )


@spliced
def get_cutoffs(queue: RequestQueue, offset: int) -> np.ndarray:
    return queue.cutoffs[unsigned(offset + 1) : unsigned(offset + 1 + queue.cutoffs[unsigned(offset)])]


@inlined
def add_request(store: NodeStore, queue: RequestQueue, subtable: Subtable) -> tuple[int, bool]:
    """The index of the node's request, and whether it is new: the caller then fills its constraints."""
    index, count = store.nodes[unsigned(subtable.node), REQUEST], queue.counts[REQUEST_COUNT]
    if index < count and queue.subtables[unsigned(index)].node == subtable.node:
        return index, False
    store.nodes[unsigned(subtable.node), REQUEST], queue.counts[REQUEST_COUNT] = count, count + 1
    queue.subtables[unsigned(count)] = subtable
    for objective_index in range(queue.offsets.shape[1]):
        queue.offsets[unsigned(count), objective_index] = NOT_REQUESTED
    return count, True


@inlined
def add_cutoffs(queue: RequestQueue, index: int, objective_index: int, cutoffs: np.ndarray) -> bool:
    """Returns False, with nothing changed, if the queue is full."""
    offset, entries = queue.offsets[unsigned(index), objective_index], queue.cutoffs
    if offset == NO_CUTOFF:
        return True
    length, target = signed(entries[unsigned(offset)]) if offset else 0, offset
    if len(cutoffs) > length:
        target = queue.counts[CUTOFF_END]
        if target + 1 + len(cutoffs) > len(entries):
            return False
        queue.counts[CUTOFF_END] += 1 + len(cutoffs)
        queue.offsets[unsigned(index), objective_index], entries[unsigned(target)] = target, len(cutoffs)
    for size in range(len(cutoffs)):
        previous = entries[unsigned(offset + 1 + size)] if size < length else CLOSED
        entries[unsigned(target + 1 + size)] = max(previous, cutoffs[size])
    return True


@kernel
def pack_by_owner(queue: RequestQueue, words: Longs, counts: Longs, nodes: Longs, message: Longs) -> None:
    """Encode the requests by owner rank. `words` is `queue.subtables` viewed as [request, word].

    Fills counts[rank] with its requests and its words, and `nodes` with the requests' nodes in that order.
    `counts` has two further columns of scratch space.
    """
    for is_writing in (False, True):
        request_end = word_end = 0
        for rank in range(len(counts)):
            counts[rank, 2], counts[rank, 3] = request_end, word_end
            request_end, word_end = request_end + counts[rank, 0], word_end + counts[rank, 1]
        for index in range(queue.counts[REQUEST_COUNT]):
            row = counts[get_owner_rank(queue.subtables[index].key, len(counts))]
            end = row[3]
            for word in range(_SENT_WORDS + queue.constraints.shape[1]):
                if is_writing:
                    message[end] = (
                        words[index, word]
                        if word < _SENT_WORDS
                        else queue.constraints[index, word - _SENT_WORDS]
                    )
                end += 1
            for offset in queue.offsets[index]:
                length = queue.cutoffs[offset] if offset > 0 else 0
                for entry in range(1 + length if is_writing else 0):
                    message[end + entry] = queue.cutoffs[offset + entry] if offset > 0 else offset
                end += 1 + length
            if is_writing:
                nodes[row[2]], row[2], row[3] = queue.subtables[index].node, row[2] + 1, end
            else:
                row[0], row[1] = row[0] + 1, row[1] + end - row[3]


@kernel
def unpack_requests(
    store: NodeStore, message: Longs, nodes: Longs, queue: RequestQueue, words: Longs
) -> None:
    """Add the received requests to `queue`, which has a spare entry and room for all. Fills their `nodes`."""
    end, spare, word_count = 0, len(words) - 1, queue.constraints.shape[1]
    for position in range(len(nodes)):
        for word in range(_SENT_WORDS):
            words[spare, word] = message[end + word]
        subtable = queue.subtables[spare]
        subtable.kind, subtable.node = OPEN, intern_node(store, subtable.key, subtable.check)
        nodes[position], (index, _) = subtable.node, add_request(store, queue, subtable)
        for word in range(word_count):
            queue.constraints[index, word] = message[end + _SENT_WORDS + word]
        end += _SENT_WORDS + word_count
        for objective_index in range(queue.offsets.shape[1]):
            length, end = message[end], end + 1
            if length == NO_CUTOFF:
                queue.offsets[index, objective_index] = NO_CUTOFF
            elif length:
                add_cutoffs(queue, index, objective_index, message[end : end + length])
                end += length
        prefetch_slot(store, message[min(end, len(message) - 1)])
