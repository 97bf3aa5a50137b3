"""Finding the ways to reach a target point of a subtable's front, from its children's upper bounds.

A target is a size and a loss. A decomposition reaches one through a target for the split's first child and
another for the rest. The rest is the last child or, in a wider split, a suffix of the children: a further
target with decompositions of its own.
"""

from typing import NamedTuple

import numpy as np

from dagger.arrays import Flags, Ints, Longs
from dagger.engine.dag.nodes import NodeStore, get_bounds
from dagger.engine.fronts.convolution import convolve_fronts
from dagger.engine.fronts.losses import EncodedObjective, get_split_loss, get_split_size
from dagger.engine.fronts.pool import HAS_OVERFLOWED, NEUTRAL, Front, clear_scratch, get_loss
from dagger.engine.search.visits import Batch, get_children
from dagger.engine.subtables.constraints import apply_delta
from dagger.engine.subtables.descriptors import Subtable, Subtables
from dagger.jit import inlined, kernel, signed, unsigned
from dagger.objectives import MAX_LOSS, MAX_SIZE

# The columns of a decomposition. FIRST and SECOND are targets or, from -2 down, child targets.
TARGET, FIRST, SECOND, ATTRIBUTE, SPLIT_ID, CHILD_COUNT = range(6)
NO_TARGET = -1
LEAF_ATTRIBUTE, SUFFIX_ATTRIBUTE = -1, -2
TARGET_COUNT, DECOMPOSITION_COUNT, CHILD_TARGET_COUNT, USED_CHILD_COUNT = range(4)  # the entries of `counts`


class TieOptions(NamedTuple):
    objective_index: int
    skips_tie_breaking: bool  # any tree at the point will do
    takes_first_at_zero: bool  # trees with no loss tie in everything that follows


class DecompositionBuffer(NamedTuple):
    targets: Longs  # [target, 2] size and loss: the batch's, then the suffixes'
    is_settled: Flags  # [target of the batch] it has a decomposition and needs no other
    suffix_of_size: Longs  # the latest suffix target
    suffixes: Longs  # [child of a split, 2] scratch: the convolved fronts of the children after it
    decompositions: Ints
    child_targets: Longs  # [child target, 3] index in `children`, size, loss
    children: Subtables  # those that have a target
    constraints: Longs
    counts: Longs


@inlined
def _add_child_target(buffer: DecompositionBuffer, child: int, size: int, loss: int) -> int:
    index = buffer.counts[CHILD_TARGET_COUNT]
    buffer.counts[CHILD_TARGET_COUNT] += 1
    buffer.child_targets[index, 0], buffer.child_targets[index, 1] = child, size
    buffer.child_targets[index, 2] = loss
    return -2 - index


@inlined
def _add_suffix_target(buffer: DecompositionBuffer, first_new: int, size: int, loss: int) -> int:
    known, count = buffer.suffix_of_size[size], buffer.counts[TARGET_COUNT]
    if first_new <= known < count and buffer.targets[known, 0] == size and buffer.targets[known, 1] == loss:
        return known
    buffer.suffix_of_size[size], buffer.targets[count, 0], buffer.targets[count, 1] = count, size, loss
    buffer.counts[TARGET_COUNT] += 1
    return count


@inlined
def _decompose_targets(
    losses: np.ndarray, objective: EncodedObjective, options: TieOptions, buffer: DecompositionBuffer,
    span: tuple[int, int], cost: tuple[int, int], child: Subtable, position: int, fronts: tuple[Front, Front],
) -> bool:  # fmt: skip
    """Divide each target in `span` between child `position` and the rest. Returns False on overflow."""
    kind, (front, rest), first_new, previous_match = objective.kind, fronts, buffer.counts[TARGET_COUNT], 0
    child_index = buffer.counts[USED_CHILD_COUNT] + position
    for target in range(span[0], span[1]):
        if position == 0 and buffer.is_settled[target]:
            continue
        needs_one = options.skips_tie_breaking or (
            options.takes_first_at_zero and buffer.targets[target, 1] == 0
        )
        size, loss = buffer.targets[target, 0] - cost[0], buffer.targets[target, 1] - cost[1]
        low, high = max(size - rest[1] + 1, 0), min(size, front[1] - 1)
        if kind == MAX_SIZE:
            low, high = max(size, 0), size
        # For any one tree, search outward from the previous match: a long front then takes linear time.
        centre = min(max(previous_match, low), high)
        for step in range(2 * (high - low) + 1 if options.skips_tie_breaking else high - low + 1):
            child_size = low + step
            if options.skips_tie_breaking:
                child_size = centre + (step + 1 >> 1) * (2 * (step & 1) - 1)
                if child_size < low or child_size > high:
                    continue
            rest_size = size if kind == MAX_SIZE else size - child_size
            child_loss, rest_loss = get_loss(losses, front, child_size), get_loss(losses, rest, rest_size)
            if max(child_loss, rest_loss) > loss if kind == MAX_LOSS else child_loss + rest_loss != loss:
                continue
            if (
                kind == MAX_LOSS and not options.skips_tie_breaking
            ):  # a subtree may use any rate up to the root's
                child_loss, rest_loss = loss if child_size else child_loss, loss if rest_size else rest_loss
            if buffer.counts[DECOMPOSITION_COUNT] == len(buffer.decompositions):
                return False
            row = buffer.decompositions[buffer.counts[DECOMPOSITION_COUNT]]
            buffer.counts[DECOMPOSITION_COUNT] += 1
            row[TARGET], row[SPLIT_ID], row[CHILD_COUNT] = target, child.split_id, child.child_count
            row[ATTRIBUTE] = SUFFIX_ATTRIBUTE if position else child.attribute
            row[FIRST] = _add_child_target(buffer, child_index, child_size, child_loss)
            previous_match = child_size
            if position == child.child_count - 2:
                row[SECOND] = _add_child_target(buffer, child_index + 1, rest_size, rest_loss)
            else:
                row[SECOND] = _add_suffix_target(buffer, first_new, rest_size, rest_loss)
            if needs_one:
                if position == 0:
                    buffer.is_settled[target] = True
                break
    return True


@kernel
def find_decompositions(
    store: NodeStore, options: TieOptions, batch: Batch, target_start: Longs, first_bit: Ints,
    buffer: DecompositionBuffer,
) -> bool:  # fmt: skip
    """Visit i has the targets from target_start[i] on, by ascending size. Returns False on any overflow."""
    index, pool, suffixes, counts = options.objective_index, store.pool, buffer.suffixes, buffer.counts
    objective = store.objectives[index]
    for position in range(len(batch.visits)):
        visit = batch.visits[position]
        (children, deltas), first = get_children(store, batch, visit.action), visit.first_child
        row_count = signed(batch.queue.subtables[visit.request].row_count)
        max_size = buffer.targets[target_start[position + 1] - 1, 0]
        while first < visit.child_end:
            count, suffix = signed(children[first].child_count), NEUTRAL
            previous_count = counts[DECOMPOSITION_COUNT]
            clear_scratch(pool)
            for child in range(count - 1, 0, -1):
                upper = get_bounds(store, objective, index, children[first + child]).upper
                suffix = convolve_fronts(pool, objective.kind, suffix, upper, max_size)
                suffixes[child - 1, 0], suffixes[child - 1, 1] = suffix
            span = target_start[position], target_start[position + 1]
            cost = get_split_size(objective, count, row_count), get_split_loss(objective, count, row_count)
            for child in range(count - 1):
                record, first_new = children[unsigned(first + child)], counts[TARGET_COUNT]
                fronts = (
                    get_bounds(store, objective, index, record).upper,
                    (suffixes[child, 0], suffixes[child, 1]),
                )
                if not _decompose_targets(
                    pool.losses, objective, options, buffer, span, cost, record, child, fronts
                ):
                    return False
                span, cost = (first_new, counts[TARGET_COUNT]), (0, 0)
            for child in range(
                first, first + count if counts[DECOMPOSITION_COUNT] > previous_count else first
            ):
                used, counts[USED_CHILD_COUNT] = counts[USED_CHILD_COUNT], counts[USED_CHILD_COUNT] + 1
                buffer.children[used] = children[child]
                parent_constraints = batch.queue.constraints[visit.request]
                apply_delta(
                    parent_constraints,
                    first_bit[children[child].attribute],
                    deltas[child],
                    buffer.constraints[used],
                )
            first += count
    return not pool.state[HAS_OVERFLOWED]
