"""The downward step: from a batch's cutoffs to requests for its children."""

from typing import NamedTuple

import numpy as np

from dagger.arrays import Ints, Longs
from dagger.engine.dag.nodes import (
    PREFETCH_DISTANCE,
    NodeStore,
    get_bounds,
    intern_node,
    is_node_solved,
    prefetch_node,
    prefetch_slot,
)
from dagger.engine.dag.requests import CLOSED, NO_CUTOFF, RequestQueue, add_cutoffs, add_request, get_cutoffs
from dagger.engine.fronts.convolution import convolve_fronts, fill_front
from dagger.engine.fronts.losses import EncodedObjective, get_max_size, get_split_loss, get_split_size
from dagger.engine.fronts.pool import (
    HAS_OVERFLOWED,
    NEUTRAL,
    Bounds,
    Front,
    FrontPool,
    allocate_front,
    clear_scratch,
    get_loss,
    is_solved,
)
from dagger.engine.search.selection import (
    HIGH,
    LOW,
    NOT_AN_INTERVAL,
    START,
    is_split_open,
    link_children,
    select_splits,
)
from dagger.engine.search.visits import EXPANDED, Batch, VisitPolicy, get_children
from dagger.engine.subtables.constraints import apply_delta
from dagger.engine.subtables.descriptors import OPEN, Subtable, Subtables
from dagger.jit import inlined, kernel, signed, unsigned
from dagger.objectives import MAX_LOSS, MAX_SIZE


class RequestBuffer(NamedTuple):
    queue: RequestQueue  # the output; it has a row for every child of the batch
    first_bit: Ints  # [attribute] see `ConstraintIndex`
    selection: Longs  # scratch; see `search.selection`
    suffixes: Longs  # [child of a split, 2] scratch: the convolved lower bounds of the children after it


class _Parent(NamedTuple):
    row_count: int
    constraints: Longs
    children: Subtables
    deltas: Longs


@inlined
def _request_child(store: NodeStore, buffer: RequestBuffer, parent: _Parent, index: int) -> int:
    child = parent.children[unsigned(index)]
    request, is_new = add_request(store, buffer.queue, child)
    if is_new:
        constraints = buffer.queue.constraints[unsigned(request)]
        apply_delta(
            parent.constraints, buffer.first_bit[child.attribute], parent.deltas[unsigned(index)], constraints
        )
    return request


@inlined
def _request_complete(
    store: NodeStore, buffer: RequestBuffer, parent: _Parent, start: int, end: int, objectives: int
) -> None:
    """Ask every child for its complete fronts. `objectives` has a bit for each."""
    children, last = parent.children, len(parent.children) - 1
    for index in range(start, end):
        far = children[unsigned(min(index + 4 * PREFETCH_DISTANCE, last))]
        near = children[unsigned(min(index + 2 * PREFETCH_DISTANCE, last))]
        prefetch_slot(store, far.key * (far.kind == OPEN))
        prefetch_node(store, near.key * (near.kind == OPEN))
        child = children[unsigned(index)]
        if child.kind == OPEN:
            if child.node < 0:
                child.node = intern_node(store, child.key, child.check)
            for objective_index in range(len(store.objectives)):
                if objectives >> objective_index & 1 and not is_node_solved(
                    store, child.node, objective_index
                ):
                    buffer.queue.offsets[_request_child(store, buffer, parent, index), objective_index] = (
                        NO_CUTOFF
                    )


@inlined
def _compute_child_cutoffs(
    pool: FrontPool, objective: EncodedObjective, child: Subtable, bounds: Bounds, siblings: Front,
    cutoffs: np.ndarray, allowance: int, max_lead: int,
) -> Front:  # fmt: skip
    """`cutoffs` is by the children's total size. The child's exceeds its siblings' by at most `max_lead`.

    Returns the child's open cutoffs, up to the last one.
    """
    losses, kind = pool.losses, objective.kind
    start, capacity = allocate_front(pool, min(len(cutoffs) - 1, get_max_size(objective, child)) + 1)
    fill_front(losses, (start, capacity), CLOSED)
    length = 0
    for budget in range(len(cutoffs)):
        if cutoffs[budget] < 0:
            continue
        limit, last = cutoffs[budget] + allowance, min(budget + max_lead >> 1, budget, capacity - 1)
        if kind == MAX_SIZE:
            last = min(budget, capacity - 1) if max_lead >= 0 else -1
        for size in range(max(last, 0) if kind == MAX_SIZE else 0, last + 1):
            other = get_loss(losses, siblings, budget if kind == MAX_SIZE else budget - size)
            upper = get_loss(losses, bounds.upper, size)
            cutoff = min(limit - other, upper - 1)
            if kind == MAX_LOSS:
                cutoff = limit if (other <= limit) & (upper > limit) else CLOSED
            if cutoff >= get_loss(losses, bounds.lower, size):
                losses[unsigned(start + size)] = max(losses[unsigned(start + size)], cutoff)
                length = max(length, size + 1)
    return start, length


@inlined
def _request_split(
    store: NodeStore, buffer: RequestBuffer, parent: _Parent, objective_index: int, first: int,
    cutoffs: np.ndarray, slack: int,
) -> bool:  # fmt: skip
    """Returns False if the output queue is full.

    Turn 0 requests each child at the sizes where it is the smaller side. Turn 1, the other sizes, waits until
    turn 0 has no request left: the siblings' bounds are then tight, and so are the cutoffs.
    """
    objective, pool, children = store.objectives[objective_index], store.pool, parent.children
    suffixes = buffer.suffixes
    count, kind = signed(children[unsigned(first)].child_count), objective.kind
    cutoffs = cutoffs[get_split_size(objective, count, parent.row_count) :]
    allowance, max_size = slack - get_split_loss(objective, count, parent.row_count), len(cutoffs) - 1
    clear_scratch(pool)
    suffix, leader = (
        NEUTRAL,
        first + count - 1,
    )  # at equal sizes, the child with the fewest errors is in turn 0
    for index in range(first + count - 1, first - 1, -1):
        suffixes[index - first, 0], suffixes[index - first, 1] = suffix
        leader = index if children[index].errors <= children[leader].errors else leader
        if index > first:
            lower = get_bounds(store, objective, objective_index, children[index]).lower
            suffix = convolve_fronts(pool, kind, suffix, lower, max_size)
    for turn in range(2):
        prefix, has_request = NEUTRAL, False
        for index in range(first, first + count):
            child = children[unsigned(index)]
            bounds = get_bounds(store, objective, objective_index, child)
            if not is_solved(bounds):
                suffix = suffixes[index - first, 0], suffixes[index - first, 1]
                siblings = convolve_fronts(pool, kind, prefix, suffix, max_size)
                max_lead = max_size if turn else -signed(index != leader)
                start, length = _compute_child_cutoffs(
                    pool, objective, child, bounds, siblings, cutoffs, allowance, max_lead
                )
                if length and not pool.state[HAS_OVERFLOWED]:
                    has_request, request = True, _request_child(store, buffer, parent, index)
                    if not add_cutoffs(
                        buffer.queue, request, objective_index, pool.losses[start : start + length]
                    ):
                        return False
            if index < first + count - 1:
                prefix = convolve_fronts(pool, kind, prefix, bounds.lower, max_size)
        if has_request:
            break
    return True


@kernel
def request_children(
    store: NodeStore, policy: VisitPolicy, batch: Batch, buffer: RequestBuffer, start: int
) -> int:
    """From visit `start` on. Returns the visit at which the pool or queue was full, or the visit count."""
    queue, selection = batch.queue, buffer.selection
    for position in range(start, len(batch.visits)):
        visit = batch.visits[position]
        if visit.action < EXPANDED:
            continue
        subtable = queue.subtables[visit.request]
        (children, deltas) = get_children(store, batch, visit.action)
        parent = _Parent(signed(subtable.row_count), queue.constraints[visit.request], children, deltas)
        complete = 0
        for objective_index in range(len(store.objectives)):
            offset = queue.offsets[visit.request, objective_index]
            complete |= (offset == NO_CUTOFF) << objective_index
            if offset <= 0:
                continue
            cutoffs, uses_intervals = get_cutoffs(queue, offset), objective_index == policy.interval_objective
            count = select_splits(
                store, objective_index, subtable, children, visit.first_child, visit.child_end, cutoffs,
                uses_intervals, selection,
            )  # fmt: skip
            for entry in range(count):
                first, slack = selection[entry, LOW], selection[entry, HIGH]
                if selection[entry, START] == NOT_AN_INTERVAL and is_split_open(
                    store, objective_index, parent.row_count, children, first, cutoffs, slack
                ):
                    link_children(store, children, first)
                    if not _request_split(store, buffer, parent, objective_index, first, cutoffs, slack):
                        return position
        if complete:
            _request_complete(store, buffer, parent, visit.first_child, visit.child_end, complete)
        if store.pool.state[HAS_OVERFLOWED]:
            return position
    return len(batch.visits)
