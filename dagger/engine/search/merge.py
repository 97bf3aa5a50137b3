"""The upward step: from the children's bounds to those of a batch's nodes."""

import numpy as np

from dagger.arrays import Longs
from dagger.engine.dag.nodes import (
    BOUNDS,
    CHILD_COUNT_BITS,
    PREFETCH_DISTANCE,
    SPLITS,
    STORED_CHILD_COUNT,
    NodeStore,
    get_bounds,
    get_record_offset,
    is_node_solved,
    set_bounds,
)
from dagger.engine.dag.requests import NOT_REQUESTED, get_cutoffs
from dagger.engine.fronts.bounds import intersect_bounds
from dagger.engine.fronts.convolution import (
    convolve_fronts,
    convolve_into,
    fill_front,
    get_convolved_length,
    take_prefix_minimum,
)
from dagger.engine.fronts.losses import get_leaf_loss, get_max_size, get_split_loss, get_split_size
from dagger.engine.fronts.pool import (
    HAS_OVERFLOWED,
    NEUTRAL,
    SCRATCH_START,
    Bounds,
    Front,
    FrontPool,
    allocate_front,
    clear_scratch,
    get_loss,
    is_solved,
)
from dagger.engine.search.selection import LOW, NOT_AN_INTERVAL, START, bound_interval, select_splits
from dagger.engine.search.visits import DEPTH_TWO, EXPANDED, STUMP, Batch, VisitPolicy, get_children
from dagger.engine.subtables.descriptors import UNLIMITED, Subtable, Subtables
from dagger.jit import inlined, kernel, routine, signed, unsigned
from dagger.simd import LANES, prefetch


@routine
def _store_fronts(
    store: NodeStore, objective_index: int, subtable: Subtable, bounds: Bounds, exact_size: int
) -> None:
    """Tighten a node to scratch `bounds`, whose lower front is valid up to `exact_size` only."""
    objective, pool = store.objectives[objective_index], store.pool
    if exact_size < get_max_size(objective, subtable):
        lower = allocate_front(pool, exact_size + 2)
        for size in range(lower[1]):
            pool.losses[lower[0] + size] = get_loss(pool.losses, bounds.lower, size) * (size <= exact_size)
        bounds = Bounds(lower, bounds.upper)
    if not is_solved(bounds):
        bounds = intersect_bounds(pool, bounds, get_bounds(store, objective, objective_index, subtable))
    if not pool.state[HAS_OVERFLOWED]:
        set_bounds(store, subtable.node, objective_index, bounds)


@routine
def _extend_accumulator(pool: FrontPool, accumulator: Front, length: int) -> Front:
    """An accumulator is the least loss so far by size. Its entry 0 is an upper bound for every size."""
    longer = allocate_front(pool, 2 * length + LANES - 1 & -LANES)
    fill_front(pool.losses, longer, pool.losses[accumulator[0]])
    for size in range(min(accumulator[1], longer[1])):
        pool.losses[longer[0] + size] = pool.losses[accumulator[0] + size]
    return longer


@inlined
def _accumulate(
    pool: FrontPool, kind: int, accumulator: Front, fronts: tuple[Front, Front], cost: tuple[int, int],
    max_size: int,
) -> tuple[Front, int]:  # fmt: skip
    """Add a split with these two fronts and this (size, loss). Also returns the length that it reaches."""
    length = min(cost[0] + get_convolved_length(kind, fronts[0], fronts[1]), max_size + 1)
    if length > accumulator[1]:
        accumulator = _extend_accumulator(pool, accumulator, length)
    length = min(length, accumulator[1])
    if cost[0] < length:  # false only after an overflow
        convolve_into(pool.losses, kind, fronts[0], fronts[1], cost[0], cost[1], (accumulator[0], length))
    return accumulator, length


@inlined
def _merge_splits(
    store: NodeStore, objective_index: int, parent: Subtable, children: Subtables, selection: Longs
) -> tuple[Bounds, int]:
    """The least bounds over the leaf and the selection. Also returns the work."""
    objective, pool, row_count = store.objectives[objective_index], store.pool, signed(parent.row_count)
    kind, max_size = objective.kind, get_max_size(objective, parent)
    leaf_loss = get_leaf_loss(objective, parent)
    clear_scratch(pool)
    lower, upper = allocate_front(pool, LANES), allocate_front(pool, LANES)
    fill_front(pool.losses, lower, leaf_loss)
    fill_front(pool.losses, upper, leaf_loss)
    lower_length, upper_length, work = 0, 1, 0  # solved splits go to `upper` only
    for entry in range(len(selection)):
        if pool.state[HAS_OVERFLOWED]:
            break
        pool.state[SCRATCH_START] = min(lower[0], upper[0])
        first, count, is_exact = selection[entry, LOW], 2, False
        if selection[entry, START] == NOT_AN_INTERVAL:
            count = signed(children[unsigned(first)].child_count)
        cost = get_split_size(objective, count, row_count), get_split_loss(objective, count, row_count)
        if cost[0] > max_size:
            continue
        if selection[entry, START] == NOT_AN_INTERVAL:
            left = get_bounds(store, objective, objective_index, children[unsigned(first)])
            right = get_bounds(store, objective, objective_index, children[unsigned(first + 1)])
            for index in range(first + 2, first + count):
                high = low = convolve_fronts(pool, kind, left.upper, right.upper, max_size)
                if not (is_solved(left) and is_solved(right)):
                    low = convolve_fronts(pool, kind, left.lower, right.lower, max_size)
                left = Bounds(low, high)
                right = get_bounds(store, objective, objective_index, children[unsigned(index)])
                work += low[1]
            upper, length = _accumulate(pool, kind, upper, (left.upper, right.upper), cost, max_size)
            upper_length, work = max(upper_length, length), work + 40 + left.upper[1] * right.upper[1] // 8
            lower_fronts, is_exact = (left.lower, right.lower), is_solved(left) and is_solved(right)
        else:
            lower_fronts = NEUTRAL, bound_interval(store, objective_index, parent, children, selection[entry])
        if not is_exact:
            lower, length = _accumulate(pool, kind, lower, lower_fronts, cost, max_size)
            lower_length = max(lower_length, length)
    upper = take_prefix_minimum(pool.losses, (upper[0], min(upper_length, upper[1])))
    if lower_length == 0:
        return Bounds(upper, upper), work
    lower = take_prefix_minimum(pool.losses, (lower[0], min(lower_length, lower[1])))
    # The upper front of one intersection is the minimum of two fronts.
    return Bounds(intersect_bounds(pool, Bounds(NEUTRAL, lower), Bounds(NEUTRAL, upper)).upper, upper), work


@inlined
def _prefetch_children(store: NodeStore, children: Subtables, start: int, end: int) -> None:
    last, width = len(children) - 1, store.nodes.shape[1]
    for index in range(start, end):
        prefetch(
            store.nodes,
            max(children[unsigned(min(index + 4 * PREFETCH_DISTANCE, last))].node, 0) * width + BOUNDS,
        )
        node = max(children[unsigned(min(index + PREFETCH_DISTANCE, last))].node, 0)
        prefetch(store.pool.losses, get_record_offset(store, node, 0))
        prefetch(store.pool.losses, get_record_offset(store, node, len(store.objectives) - 1) + LANES)


@inlined
def _cache_splits(store: NodeStore, batch: Batch, node: int, start: int, end: int) -> None:
    offset = store.counts[STORED_CHILD_COUNT]
    store.counts[STORED_CHILD_COUNT] += end - start
    store.nodes[unsigned(node), SPLITS] = offset << CHILD_COUNT_BITS | end - start
    for index in range(end - start):
        store.children[unsigned(offset + index)] = batch.children[unsigned(start + index)]
        for word in range(batch.deltas.shape[1]):
            store.deltas[unsigned(offset + index), word] = batch.deltas[unsigned(start + index), word]


@kernel
def merge_batch(
    store: NodeStore, policy: VisitPolicy, batch: Batch, selection: Longs, start: int
) -> tuple[int, int]:
    """From visit `start` on. Returns the next visit, which is early if the pool is full, and the work."""
    queue, total_work = batch.queue, 0
    for position in range(start, len(batch.visits)):
        visit = batch.visits[position]
        if visit.action == DEPTH_TWO:
            continue
        subtable, (children, _) = queue.subtables[visit.request], get_children(store, batch, visit.action)
        first, end, is_cached = visit.first_child, visit.child_end, policy.caches_solved
        if visit.action != STUMP and policy.interval_objective < 0:
            _prefetch_children(store, children, first, end)
        for objective_index in range(len(store.objectives)):
            offset = queue.offsets[visit.request, objective_index]
            # A stump answers every front over nodes at little extra cost.
            is_free = visit.action == STUMP and store.objectives[objective_index].max_size > 0
            if (offset == NOT_REQUESTED and not is_free) or is_node_solved(
                store, subtable.node, objective_index
            ):
                continue
            cutoffs = get_cutoffs(queue, offset) if offset > 0 else queue.cutoffs[:0]
            uses_intervals = (
                objective_index == policy.interval_objective and offset > 0 and visit.action != STUMP
            )
            uses_intervals &= subtable.depth_limit > 1
            count = select_splits(
                store, objective_index, subtable, children, first, end, cutoffs, uses_intervals, selection
            )
            bounds, work = _merge_splits(store, objective_index, subtable, children, selection[:count])
            exact_size = policy.max_stump_size if visit.action == STUMP else UNLIMITED
            _store_fronts(store, objective_index, subtable, bounds, exact_size)
            if store.pool.state[HAS_OVERFLOWED]:
                return position, total_work
            is_cached |= not is_node_solved(store, subtable.node, objective_index)
            total_work += work
        has_capacity = store.counts[STORED_CHILD_COUNT] + end - first <= policy.max_cached_children
        if visit.action == EXPANDED and is_cached and has_capacity and not store.nodes[subtable.node, SPLITS]:
            _cache_splits(store, batch, subtable.node, first, end)
    return len(batch.visits), total_work


@kernel
def store_depth_two_fronts(
    store: NodeStore, objectives: int, subtables: Subtables, fronts: np.ndarray
) -> bool:
    """`fronts` is [subtable, objective with a bit in `objectives`, size]. Returns False on overflow."""
    pool = store.pool
    for index in range(len(fronts)):
        subtable, column = subtables[index], 0
        for objective_index in range(len(store.objectives)):
            if objectives >> objective_index & 1:
                clear_scratch(pool)
                max_size = get_max_size(store.objectives[objective_index], subtable)
                front = allocate_front(pool, min(fronts.shape[2], max_size + 1))
                for size in range(front[1]):
                    pool.losses[front[0] + size] = fronts[index, column, size]
                front, column = take_prefix_minimum(pool.losses, front), column + 1
                exact_size = UNLIMITED if subtable.depth_limit == 2 else 2
                _store_fronts(store, objective_index, subtable, Bounds(front, front), exact_size)
    return not pool.state[HAS_OVERFLOWED]
