"""Reading the solved fronts of a checkpoint in format 1 or 2 as bounds. See docs/checkpoints.md."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dagger.arrays import Longs, compute_offsets, entries
from dagger.checkpoint.shards import Shard, opened
from dagger.engine.dag.partition import PackedFronts
from dagger.engine.search.sweep import LevelSweep
from dagger.engine.subtables.descriptors import UNLIMITED, mix_bits

_NAME, _CHECK, _LEVEL, _ALLOWANCE = range(4)  # the first words of a descriptor
_NAME_FLAG, _LEVEL_SHIFT = 1 << 62, 16
_MAX_SIZE_AS_DEPTH = 6  # a limit on the size up to this also served as a depth limit
_BATCH_SIZE = 2**15


def _read_descriptors(directory: Path, shards: list[Shard], sweep: LevelSweep) -> Longs:
    """This rank's share, by ascending name, each with the largest size that it was allowed."""
    parts = [np.zeros((0, _ALLOWANCE + 1), np.int64)]
    for shard in shards:
        with opened(directory, shard) as file:
            for start in range(0, len(file["descriptors"]), _BATCH_SIZE):
                rows = file["descriptors"][start : start + _BATCH_SIZE, : _ALLOWANCE + 1]
                parts.append(rows[sweep.dag.is_local(rows[:, _NAME])])
    rows = np.concatenate(parts)
    raised, rows = rows[rows[:, _LEVEL] < 0], rows[rows[:, _LEVEL] >= 0]
    rows = rows[rows[:, _NAME].argsort()]
    np.maximum.at(rows[:, _ALLOWANCE], rows[:, _NAME].searchsorted(raised[:, _NAME]), raised[:, _ALLOWANCE])
    return rows


def _convert_keys(descriptors: Longs, sweep: LevelSweep) -> tuple[Longs, Longs]:
    """The keys, and the size up to which each front is exact."""
    problem, levels = sweep.problem, descriptors[:, _LEVEL] >> _LEVEL_SHIFT
    keys, exact_sizes = descriptors[:, : _CHECK + 1].copy(), descriptors[:, _ALLOWANCE] >> 32
    size_limit = problem.convert_nodes_to_size(problem.options.max_nodes)
    if size_limit <= _MAX_SIZE_AS_DEPTH and size_limit < min(sweep.depth_limit, problem.max_tree_depth):
        salts = mix_bits.py_func(levels + 1)
        if sweep.depth_limit < UNLIMITED:
            salts ^= mix_bits.py_func(levels + sweep.depth_limit - size_limit + 1)
        keys ^= salts[:, None] * (keys[:, :1] != _NAME_FLAG)
        exact_sizes = np.minimum(exact_sizes, levels)
    elif sweep.strategy.is_beam and sweep.depth_limit == UNLIMITED:  # --max-branches always salted by level
        keys ^= mix_bits.py_func(levels + 1)[:, None] * (keys[:, :1] != _NAME_FLAG)
    keys[:, 0] &= _NAME_FLAG - 1
    return keys, exact_sizes


def _convert_record(
    record: list[int], exact_size: int, level: int, is_bounded: bool, sweep: LevelSweep
) -> list[int]:
    problem, converted = sweep.problem, list[int]()
    fronts = [record[record[index] : record[index + 1]] for index in range(record[0] - 1)]
    for index, objective in enumerate(sweep.objectives):
        lower, upper = [], fronts[index] if index < len(problem.objectives) else []
        if is_bounded and upper:
            upper, lower = np.minimum.accumulate(upper).tolist(), fronts[1] if len(fronts) > 1 else [0]
            lower = np.maximum.accumulate([0] * (len(upper) < 2**level) + lower[::-1])[::-1].tolist()
        elif upper and objective.only_least_error and objective.size not in (None, "depth"):
            errors, size = divmod(upper[0], 2 * len(problem.rows.codes) + 1)  # one loss held both
            size //= 2 if objective.size == "nodes" and problem.is_two_way else 1
            lower, upper = [errors + 1] * size + [errors], [problem.errors] * size + [errors]
        elif upper and exact_size < UNLIMITED:
            lower = [*upper[: exact_size + 1], *upper[-1:] * (exact_size + 1 - len(upper)), 0]
        converted += [len(lower), len(upper), *lower, *upper]
    return converted


def read_legacy_fronts(
    directory: Path, shards: list[Shard], is_bounded: bool, sweep: LevelSweep
) -> Iterator[PackedFronts]:
    """Every rank reads all `shards`, and gets the fronts of its own share of the subtables."""
    descriptors = _read_descriptors(directory, shards, sweep)
    keys, exact_sizes = _convert_keys(descriptors, sweep)
    for shard in shards if len(descriptors) else ():
        with opened(directory, shard) as file:
            end = 0
            for start in range(0, len(file["solved"]), _BATCH_SIZE):
                names, lengths = file["solved"][start : start + _BATCH_SIZE].T
                offsets, first, end = compute_offsets(lengths), end, end + int(lengths.sum())
                found = np.minimum(descriptors[:, _NAME].searchsorted(names), len(descriptors) - 1)
                selected = np.flatnonzero(descriptors[found, _NAME] == names)
                (positions, offsets), found = entries(offsets, selected), found[selected]
                words = file["records"][first:end][positions].tolist()
                levels = descriptors[found, _LEVEL] >> _LEVEL_SHIFT
                records = [
                    _convert_record(words[low:high], size, level, is_bounded, sweep)
                    for low, high, size, level in np.column_stack(
                        (offsets[:-1], offsets[1:], exact_sizes[found], levels)
                    ).tolist()
                ]
                packed = np.array([entry for record in records for entry in record], sweep.loss_type)
                yield PackedFronts(keys[found], compute_offsets(list(map(len, records))), packed)
