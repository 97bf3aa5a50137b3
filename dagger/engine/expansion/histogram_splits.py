"""Expanding a subtable of any size from its histogram. Splits are written in the order that breaks ties."""

from typing import NamedTuple

from dagger.arrays import Ints, Longs
from dagger.engine.expansion.buffer import ALL_SPLITS, SEEN_SLOT_COUNT, ExpansionBuffer, ExpansionOptions
from dagger.engine.expansion.children import NO_STUMPS, add_stump, get_beam_width, read_fingerprint, set_split
from dagger.engine.subtables.candidates import (
    BRANCHES,
    SUBSET,
    THRESHOLD,
    get_split_shape,
    list_candidates,
    may_miss_subsets,
)
from dagger.engine.subtables.constraints import clear_delta, exclude_code, set_interval
from dagger.engine.subtables.descriptors import (
    LEAF,
    OPEN,
    UNLIMITED,
    Subtable,
    mix_bits,
    set_key,
    unpack_halves,
)
from dagger.engine.subtables.histogram import (
    LEFT,
    RIGHT,
    TOTAL,
    BinLayout,
    Histogram,
    add_bins,
    build_histogram,
    clear_bins,
    count_errors,
    find_top_counts,
    list_values,
    select_all_attributes,
    select_attribute,
)
from dagger.engine.subtables.subsets import MAX_ENUMERATED_VALUES, decode_subset
from dagger.engine.subtables.unique_rows import COUNTS, MIN_ERRORS, ROWS, UNIQUE_COUNT
from dagger.engine.subtables.workspace import Workspace
from dagger.jit import inlined, signed, spliced, unsigned


class _Split(NamedTuple):
    attribute: int
    split_id: int
    shape: int
    value_count: int
    left_value_count: int  # of a threshold
    child_count: int
    beam_budget: int  # of its children; 0 makes them leaves


@inlined
def _fill_child_bins(
    workspace: Workspace, layout: BinLayout, shape: int, value_count: int, split_id: int,
    left_value_count: int,
) -> int:  # fmt: skip
    """A threshold continues from the previous one's `left_value_count`, and returns its own."""
    histogram, candidates, stride = workspace.histogram, workspace.candidates, layout.stride
    bins, left, child_of_value = histogram.bins, LEFT * stride, candidates.child_of_value
    if shape == SUBSET or left_value_count == 0:
        clear_bins(bins, left, left + stride)
    if shape == SUBSET:
        decode_subset(bins, histogram.value_bin, value_count, split_id, candidates.order, child_of_value)
        for value in range(value_count - 1):
            add_bins(bins, stride, left, left, 1 - child_of_value[value], histogram.value_bin[value])
    else:
        while histogram.value_code[unsigned(left_value_count)] < split_id:
            add_bins(bins, stride, left, left, 1, histogram.value_bin[unsigned(left_value_count)])
            left_value_count += 1
    add_bins(bins, stride, RIGHT * stride, TOTAL, -1, left)
    return left_value_count


@inlined
def _get_child_bin(histogram: Histogram, layout: BinLayout, shape: int, index: int) -> int:
    return histogram.value_bin[unsigned(index)] if shape == BRANCHES else (LEFT + index) * layout.stride


@inlined
def _get_child_rate(histogram: Histogram, layout: BinLayout, shape: int, index: int) -> tuple[int, int]:
    bins, offset = histogram.bins, _get_child_bin(histogram, layout, shape, index)
    return count_errors(bins, offset, layout.decision_count), signed(bins[unsigned(offset + ROWS)])


@inlined
def _is_duplicate(
    histogram: Histogram, layout: BinLayout, buffer: ExpansionBuffer, split: _Split, probe_count: int
) -> bool:
    """Whether a split with the same children was seen under this stamp. Few probes may miss one."""
    first = second = 0
    for index in range(split.child_count):
        offset = _get_child_bin(histogram, layout, split.shape, index)
        first ^= mix_bits(read_fingerprint(histogram.bins, offset, 0))
        second ^= mix_bits(read_fingerprint(histogram.bins, offset, 1))
    seen, stamp = buffer.seen, buffer.stamp[0]
    for probe in range(probe_count):
        slot = unsigned(first + probe & SEEN_SLOT_COUNT - 1)
        if (seen[slot, 0] == first) & (seen[slot, 1] == second) & (seen[slot, 2] == stamp):
            return True
        if (seen[slot, 2] != stamp) | (probe == probe_count - 1):
            seen[slot, 0], seen[slot, 1], seen[slot, 2] = first, second, stamp
            break
    return False


@inlined
def _write_delta(workspace: Workspace, split: _Split, index: int, delta: Longs) -> None:
    codes = workspace.histogram.value_code
    first_bit = workspace.constraint_index.first_bit[unsigned(split.attribute)]
    start, end = index, index + 1
    if split.shape == THRESHOLD:
        start, end = (split.left_value_count, split.value_count) if index else (0, split.left_value_count)
    if first_bit < 0:
        set_interval(delta, workspace.rows.value_counts[split.attribute], codes[start], codes[end - 1])
        return
    clear_delta(delta)
    for value in range(split.value_count):
        is_excluded = (value < start) | (value >= end)
        if split.shape == SUBSET:
            is_excluded = workspace.candidates.child_of_value[value] != index
        exclude_code(delta, first_bit, codes[value], is_excluded)


@inlined
def _write_split(
    workspace: Workspace, options: ExpansionOptions, layout: BinLayout, parent: Subtable, split: _Split,
    buffer: ExpansionBuffer, end: int,
) -> int:  # fmt: skip
    """Write the children from `end` on. Returns the sum of their errors."""
    bins, total_errors = workspace.histogram.bins, 0
    for index in range(split.child_count):
        child = buffer.children[unsigned(end + index)]
        offset = _get_child_bin(workspace.histogram, layout, split.shape, index)
        set_split(child, parent, split.attribute, split.split_id, split.child_count)
        top_count, child.second_count = find_top_counts(bins, offset, layout.decision_count)
        child.row_count, child.min_errors = bins[unsigned(offset + ROWS)], bins[unsigned(offset + MIN_ERRORS)]
        child.errors, size = child.row_count - top_count, bins[unsigned(offset + UNIQUE_COUNT)]
        child.unique_count = min(size, len(workspace.rows.codes))
        child.is_threshold = split.shape == THRESHOLD
        if options.computes_brier:
            numerator = 0
            for lane in range(offset + COUNTS, offset + COUNTS + layout.decision_count):
                numerator += signed(bins[unsigned(lane)]) * (child.row_count - bins[unsigned(lane)])
            child.brier_high, child.second_count = unpack_halves(numerator)
        # A split that corrects no error may still lower the Brier loss.
        is_open = child.errors > max(
            0 if options.computes_brier else child.min_errors, options.max_leaf_errors
        )
        is_open &= (size >= 2 * options.family.min_leaf) & (child.depth_limit > 0)
        child.kind, child.beam_budget = OPEN if is_open & (split.beam_budget > 0) else LEAF, split.beam_budget
        if 1 < split.beam_budget < UNLIMITED:  # every budget that gives width 1 gives the same greedy subtree
            width = get_beam_width(split.beam_budget, child.errors, options.table_errors)
            child.beam_budget = split.beam_budget if width > 1 else 1
        set_key(child, read_fingerprint(bins, offset, 0), read_fingerprint(bins, offset, 1))
        _write_delta(workspace, split, index, buffer.deltas[unsigned(end + index)])
        total_errors += child.errors
    return total_errors


@inlined
def _keep_last_split(buffer: ExpansionBuffer, start: int, end: int) -> int:
    for index in range(2):
        buffer.children[start + index] = buffer.children[end - 2 + index]
        for word in range(buffer.deltas.shape[1]):
            buffer.deltas[start + index, word] = buffer.deltas[end - 2 + index, word]
    return start + 2


@spliced
def expand_by_histogram(
    workspace: Workspace, options: ExpansionOptions, parent: Subtable, unique_count: int, listed: Ints,
    buffer: ExpansionBuffer, start: int,
) -> tuple[int, bool]:  # fmt: skip
    """Write the family's splits, or only those `listed`. Returns their end, and whether they fit."""
    rows, histogram, candidates = workspace.rows, workspace.histogram, workspace.candidates
    family = options.family
    select_all_attributes(histogram, not options.has_shortlist)
    for entry in range(len(listed)):
        select_attribute(rows, histogram, signed(listed[entry, 0]))
    layout = build_histogram(rows, histogram, unique_count)
    end, best_stumps, incomplete_count, entry = start, NO_STUMPS, 0, 0
    buffer.stamp[0] += 1
    for index in range(len(listed) if options.has_shortlist else len(rows.value_counts)):
        if index < entry:
            continue
        attribute, first_entry = signed(listed[index, 0]) if options.has_shortlist else index, entry
        while entry < len(listed) and listed[entry, 0] == attribute:
            entry += 1
        value_count = list_values(rows, histogram, layout, attribute)
        if value_count < 2:
            continue
        shape = get_split_shape(rows, family, attribute, value_count)
        child_count, count = value_count if shape == BRANCHES else 2, entry - first_entry
        has_all_splits = count == 0 or listed[first_entry, 1] == ALL_SPLITS
        if has_all_splits:
            count = list_candidates(rows, family, histogram, layout, candidates, shape, value_count, False)
            if shape == SUBSET and may_miss_subsets(family, histogram, layout, value_count):
                buffer.incomplete_attributes[incomplete_count] = attribute
                incomplete_count += 1
        left_value_count, probe_count = 0, 1
        if not options.skips_duplicates:  # the orderings of many values must still not repeat a subset
            buffer.stamp[0] += 1
            probe_count = SEEN_SLOT_COUNT if shape == SUBSET and value_count > MAX_ENUMERATED_VALUES else 0
        for step in range(count):
            if end + child_count > len(buffer.children):
                return start, False
            split_id = signed(candidates.split_ids[step] if has_all_splits else listed[first_entry + step, 1])
            budget = signed(parent.beam_budget if has_all_splits else listed[first_entry + step, 2])
            if shape != BRANCHES:
                left_value_count = _fill_child_bins(
                    workspace, layout, shape, value_count, split_id, left_value_count
                )
            split = _Split(attribute, split_id, shape, value_count, left_value_count, child_count, budget)
            if options.skips_dominated and parent.depth_limit == 1 and child_count == 2:
                left = _get_child_rate(histogram, layout, shape, 0)
                right = _get_child_rate(histogram, layout, shape, 1)
                best_stumps, is_improvement = add_stump(best_stumps, left, right)
                if not is_improvement:
                    continue
            elif probe_count and _is_duplicate(histogram, layout, buffer, split, probe_count):
                continue
            errors = _write_split(workspace, options, layout, parent, split, buffer, end)
            end += child_count
            if errors == 0 and child_count == 2 and options.stops_at_zero_errors:
                return _keep_last_split(buffer, start, end), True
    for index in range(incomplete_count):
        buffer.is_incomplete[buffer.incomplete_attributes[index]] = 1
    return end, True
