"""Building the graph of all trees at some points of a front, one tree depth at a time.

The owner of a subtable lists its splits again, requests their children with cutoffs that admit ties, and
finds the decompositions. Rank 0 collects them, and broadcasts the next layer's targets.
"""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from dagger.arrays import Ints, Longs, compute_offsets, entries
from dagger.engine.dag.nodes import CHILD_COUNT_BITS, SPLITS
from dagger.engine.dag.requests import CLOSED, NO_CUTOFF, RequestQueue
from dagger.engine.depth_two.pairs import DEPTH_TWO_SIZES
from dagger.engine.expansion.buffer import NO_SHORTLIST
from dagger.engine.fronts.pool import HAS_OVERFLOWED
from dagger.engine.reconstruction.decompositions import (
    CHILD_COUNT,
    LEAF_ATTRIBUTE,
    NO_TARGET,
    SECOND,
    TARGET,
    DecompositionBuffer,
    TieOptions,
    find_decompositions,
)
from dagger.engine.search.sweep import LevelSweep
from dagger.engine.search.visits import CACHED, EXPANDED, VISIT, Batch
from dagger.engine.subtables.descriptors import LEAF, SUBTABLE, Subtables
from dagger.objectives import MAX_SIZE
from dagger.tree.graph import distinct_pairs

_TARGET_BATCH_SIZE = 2**15
_LISTED, _SHORTLISTED, _CACHED = range(3)  # where a subtable's splits come from


class Layer(NamedTuple):
    subtables: Subtables
    constraints: Longs
    targets: Longs  # [target, 3] subtable, size, loss; sorted and distinct


class TargetGraph(NamedTuple):
    """Targets are numbered so that each comes before those that it decomposes into. The points come first."""

    subtables: Subtables
    constraints: Longs
    subtable_of: Longs  # [target]; 0 for a suffix
    depth_of: Longs  # [target]
    decompositions: Ints  # by target; those of one target are in the order that breaks ties


class _Part(NamedTuple):
    """The output for one batch. Its targets are `layer_targets`, followed by `suffix_count` suffixes."""

    layer_targets: Longs
    suffix_count: int
    decompositions: Ints
    child_targets: Longs
    children: Subtables
    constraints: Longs


def build_target_graph(
    sweep: LevelSweep, root: Subtables, options: TieOptions, points: Longs
) -> Generator[None, None, TargetGraph | None]:
    """Collective. `points` is [point, (size, loss)] by ascending size. Only rank 0 gets the graph."""
    communicator, objective = sweep.dag.communicator, sweep.encoded[options.objective_index]
    constraints = np.zeros((1, sweep.problem.workspace.constraint_index.word_count), np.int64)
    layer = Layer(root, constraints, np.column_stack((np.zeros(len(points), np.int64), points)))
    pieces: list[TargetGraph] = []
    target_count = subtable_count = 0
    while len(layer.targets):
        parts = yield from _decompose_layer(sweep, options, layer)
        parts = [part for rank_parts in communicator.gather(parts) for part in rank_parts]
        following = layer
        if communicator.rank == 0:
            subtable_of, sizes, losses = layer.targets.T
            is_leaf = sizes == 0
            if objective["kind"] == MAX_SIZE:
                is_leaf = layer.subtables["errors"][subtable_of] * objective["error_loss"] == losses
            decompositions, count, following = _combine_parts(layer, np.flatnonzero(is_leaf), parts)
            references = decompositions[:, : SECOND + 1]
            references += (references != NO_TARGET) * np.int32(target_count)
            owners = np.concatenate((subtable_of + subtable_count, np.zeros(count - len(sizes), np.int64)))
            pieces.append(TargetGraph(*layer[:2], owners, np.full(count, len(pieces)), decompositions))
            target_count, subtable_count = target_count + count, subtable_count + len(layer.subtables)
        layer = communicator.broadcast(following)
    if not pieces:
        return None
    subtables, *others = zip(*pieces, strict=True)
    return TargetGraph(_concatenate_subtables(subtables), *map(np.concatenate, others))


def _concatenate_subtables(arrays: tuple[Subtables, ...] | list[Subtables]) -> Subtables:
    return np.concatenate([array.view(np.int64) for array in arrays]).view(SUBTABLE)


def _combine_parts(layer: Layer, leaves: Longs, parts: list[_Part]) -> tuple[Ints, int, Layer]:
    """The layer's decompositions and its target count with the suffixes; and the next layer."""
    blocks = [
        np.full((len(leaves), CHILD_COUNT + 1), (0, NO_TARGET, NO_TARGET, LEAF_ATTRIBUTE, 0, 0), np.int32)
    ]
    blocks[0][:, TARGET] = leaves
    if not parts:
        return blocks[0], len(layer.targets), Layer(*(array[:0] for array in layer))
    children = _concatenate_subtables([part.children for part in parts])
    kept, subtable_of = distinct_pairs(children["key"], children["check"])
    offsets = compute_offsets([len(part.children) for part in parts]).tolist()
    targets = np.concatenate(
        [part.child_targets + (offset, 0, 0) for part, offset in zip(parts, offsets, strict=False)]
    )
    targets[:, 0] = subtable_of[targets[:, 0]]
    distinct, target_of = distinct_pairs(targets[:, 0] << 32 | targets[:, 1], targets[:, 2])
    count, start = len(layer.targets), 0
    target_of += count + sum(part.suffix_count for part in parts)
    for part in parts:
        child_targets = target_of[start : start + len(part.child_targets)]
        suffixes = np.arange(count, count + part.suffix_count)
        numbers = np.concatenate((part.layer_targets, suffixes, child_targets[::-1], [NO_TARGET]))
        part.decompositions[:, : SECOND + 1] = numbers[part.decompositions[:, : SECOND + 1]]
        blocks.append(part.decompositions)
        count, start = count + part.suffix_count, start + len(child_targets)
    rows = np.concatenate(blocks)
    constraints = np.concatenate([part.constraints for part in parts])
    following = Layer(children.take(kept), constraints[kept], targets[distinct])
    return rows.take(rows[:, TARGET].argsort(kind="stable"), axis=0), count, following


def _decompose_layer(
    sweep: LevelSweep, options: TieOptions, layer: Layer
) -> Generator[None, None, list[_Part]]:
    subtables, partition = layer.subtables.copy(), sweep.dag.partition
    target_start = layer.targets[:, 0].searchsorted(np.arange(len(subtables) + 1))
    max_sizes = layer.targets[target_start[1:] - 1, 1]
    has_splits = (subtables["kind"] != LEAF) & (
        (max_sizes > 0) | (sweep.encoded[options.objective_index]["max_size"] == 0)
    )
    pending = np.flatnonzero(has_splits & sweep.dag.is_local(subtables["key"]))
    subtables["node"][pending] = partition.intern(
        subtables.take(pending).view(np.int64).reshape(len(pending), 8)
    )
    sources = np.full(len(subtables), _LISTED)
    if sweep.policy.caches_solved:
        sources[pending[partition.store.nodes[subtables["node"][pending], SPLITS] != 0]] = _CACHED
    elif sweep.policy.depth_two_objectives >> options.objective_index & 1 and not sweep.problem.options.by:
        sources[(np.minimum(subtables["depth_limit"], max_sizes) == 2) & (max_sizes > 1)] = _SHORTLISTED
    pending, parts = pending[sources[pending].argsort(kind="stable")], []
    while sweep.dag.communicator.allreduce_max(len(pending))[0]:
        selected = pending[:_TARGET_BATCH_SIZE]
        target_counts = target_start[selected + 1] - target_start[selected]
        is_included = target_counts.cumsum() - target_counts < _TARGET_BATCH_SIZE
        selected = selected[is_included & (sources[selected] == sources[selected[:1]])]
        indices, starts = entries(target_start, selected)
        queue = _build_queue(
            sweep,
            options,
            subtables.take(selected),
            layer.constraints[selected],
            layer.targets[indices],
            starts,
        )
        batch = _list_splits(sweep, options, queue, sources[selected[0]] if len(selected) else _CACHED)
        while (yield from sweep.run(sweep.request_children(batch))):
            pass
        if count := len(batch.visits):
            parts.append(_find_part(sweep, options, batch, layer, indices[: starts[count]], starts))
        pending = pending[count:]
        yield
    return parts


def _build_queue(
    sweep: LevelSweep, options: TieOptions, subtables: Subtables, constraints: Longs, targets: Longs,
    starts: Longs,
) -> RequestQueue:  # fmt: skip
    """Each target's loss is a cutoff. These are not clamped, so the children are solved for ties too."""
    offsets = np.zeros((len(subtables), len(sweep.encoded)), np.int64)
    offsets[:, options.objective_index], cutoffs = NO_CUTOFF, np.zeros(1, sweep.loss_type)
    if sweep.strategy.uses_cutoffs or sweep.depth_two:
        lengths = targets[starts[1:] - 1, 1] + 1
        ends = compute_offsets(lengths + 1) + 1
        cutoffs = np.full(ends[-1], CLOSED, sweep.loss_type)
        offsets[:, options.objective_index], cutoffs[ends[:-1]] = ends[:-1], lengths
        np.maximum.at(
            cutoffs,
            np.repeat(ends[:-1] + 1, np.diff(starts)) + targets[:, 1],
            targets[:, 2].astype(sweep.loss_type),
        )
    return RequestQueue(subtables, constraints, offsets, cutoffs, np.array([len(subtables), len(cutoffs)]))


def _list_splits(sweep: LevelSweep, options: TieOptions, queue: RequestQueue, source: int) -> Batch:
    """For the first few requests, every split that may be in a tree at a target, in the order of ties."""
    store, visits = sweep.dag.partition.store, np.zeros(len(queue.subtables), VISIT)
    visits["request"], visits["action"] = np.arange(len(visits)), CACHED if source == _CACHED else EXPANDED
    if source == _CACHED:
        first, counts = np.divmod(store.nodes[queue.subtables["node"], SPLITS], 1 << CHILD_COUNT_BITS)
        visits["first_child"], visits["child_end"] = first, first + counts
        return Batch(queue, visits, store.children[:0].copy(), store.deltas[:0].copy())
    shortlist = NO_SHORTLIST
    if source == _SHORTLISTED and sweep.depth_two:
        offsets, sizes = queue.offsets[:, options.objective_index, None], np.arange(DEPTH_TWO_SIZES)
        cutoffs = np.where(
            sizes < queue.cutoffs[offsets], queue.cutoffs.take(offsets + 1 + sizes, mode="clip"), CLOSED
        )
        shortlist = sweep.depth_two.list_splits(
            queue.constraints, options.objective_index, cutoffs.astype(np.int64)
        )
    is_counting, base = bool(sweep.problem.options.by), sweep.expander.options
    expansion_options = base._replace(
        stops_at_zero_errors=base.stops_at_zero_errors and not is_counting,
        skips_duplicates=base.skips_duplicates and not is_counting,
        uses_bitmasks=False,
        skips_dominated=False,
    )
    child_start, children, deltas = sweep.expander.expand(
        queue.subtables, queue.constraints, expansion_options, shortlist
    )
    visits = visits[: len(child_start) - 1]
    visits["first_child"], visits["child_end"] = child_start[:-1], child_start[1:]
    return Batch(queue, visits, children, deltas)


def _find_part(
    sweep: LevelSweep, options: TieOptions, batch: Batch, layer: Layer, indices: Longs, starts: Longs
) -> _Part:
    partition, index = sweep.dag.partition, sweep.problem.workspace.constraint_index
    targets = layer.targets[indices, 1:]
    child_count = int((batch.visits["child_end"] - batch.visits["first_child"]).sum())
    capacity = 4 * len(indices) + 256
    while True:
        buffer = DecompositionBuffer(
            targets=np.concatenate(
                (targets, np.empty((1 if sweep.problem.is_two_way else capacity, 2), np.int64))
            ),
            is_settled=np.zeros(len(indices), np.bool_),
            suffix_of_size=np.zeros(targets[:, 0].max() + 1, np.int64),
            suffixes=np.empty((int(sweep.problem.rows.value_counts.max()), 2), np.int64),
            decompositions=np.empty((capacity, CHILD_COUNT + 1), np.int32),
            child_targets=np.empty((2 * capacity, 3), np.int64),
            children=np.empty(min(child_count, 2 * capacity), SUBTABLE),
            constraints=np.empty((min(child_count, 2 * capacity), index.word_count), np.int64),
            counts=np.array([len(indices), 0, 0, 0]),
        )
        if find_decompositions(partition.store, options, batch, starts, index.first_bit, buffer):
            break
        if partition.store.pool.state[HAS_OVERFLOWED]:
            partition.enlarge_pool()
        else:
            capacity *= 4
    target_count, *counts = buffer.counts.tolist()
    arrays: tuple[np.ndarray, ...] = (
        buffer.decompositions,
        buffer.child_targets,
        buffer.children,
        buffer.constraints,
    )
    used = (array[:count].copy() for array, count in zip(arrays, (*counts, counts[-1]), strict=True))
    return _Part(indices, target_count - len(indices), *used)
