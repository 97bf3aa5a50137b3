"""The table in the kernels' form: equal rows are merged, and redundant attributes are left out."""

from typing import NamedTuple

import numpy as np

from dagger.arrays import Flags, Ints, Longs
from dagger.criteria.boundary import build_boundaries, build_empty_boundaries
from dagger.criteria.uncertainty import Boundaries
from dagger.simd import LANES, allocate_aligned
from dagger.table.merge import equal_row_groups, group_decisions
from dagger.table.table import Table

# The lanes of a bin, which holds sums over a set of unique rows. The first four are a 128-bit fingerprint:
# the sum of the rows' random numbers, so it depends on the set and not on the path that led to it.
# ROWS is weighted by cost. Under `--min-leaf`, UNIQUE_COUNT counts the real rows, which is an upper bound.
UNIQUE_COUNT, MIN_ERRORS, ROWS, COUNTS = range(4, 8)


class UniqueRows(NamedTuple):
    codes: Ints  # [unique row, attribute]
    value_counts: Ints  # [attribute]
    has_order: Flags  # [attribute]
    bins: Ints  # [unique row, lane]; includes the decision counts if they fit in one vector
    # Each unique row's counts, by key. A key is a decision or, for boundary subtables, a decision set.
    count_start: Longs
    count_key: Ints
    count_rows: Ints
    decision_count: int
    key_count: int
    boundaries: Boundaries


def select_attributes(table: Table, skip_duplicates: bool) -> Longs:
    """The non-constant attributes. `skip_duplicates` also drops two-valued ones that repeat a partition."""
    max_codes = table.codes.max(axis=1, initial=0)
    is_selected = max_codes > table.codes.min(axis=1, initial=2**30)
    partitions = set()
    for attribute in np.flatnonzero(is_selected & (max_codes == 1) & skip_duplicates).tolist():
        column = table.codes[attribute]
        partition = np.packbits(column == column[0]).tobytes()
        is_selected[attribute] = partition not in partitions
        partitions.add(partition)
    return np.flatnonzero(is_selected)


def build_unique_rows(
    table: Table, attributes: Longs, with_boundaries: bool, has_min_leaf: bool
) -> UniqueRows:
    unique_index, count = equal_row_groups(table)
    source_rows = np.empty(count, np.int64)
    source_rows[unique_index] = np.arange(len(unique_index))
    value_counts = table.codes.max(axis=1, initial=0)[attributes].astype(np.int32) + 1
    order = _compute_sort_keys(table, attributes, value_counts)[source_rows].argsort()
    source_rows, inverse_order = source_rows[order], np.empty(count, np.int64)
    inverse_order[order] = np.arange(count)
    unique_index = inverse_order[unique_index]
    codes = np.empty((count, len(attributes)), np.int32)
    for index, attribute in enumerate(attributes.tolist()):
        codes[:, index] = table.codes[attribute].take(source_rows)

    decision_sets, count_rows = group_decisions(table, unique_index, count)
    owners, keys = decision_sets.owners(), decision_sets.members
    bins = allocate_aligned((count, LANES), np.int32)
    bins[:, :UNIQUE_COUNT] = generate_fingerprints(count).take(order, axis=0)
    bins[:, UNIQUE_COUNT] = np.bincount(unique_index, table.row_counts) if has_min_leaf else 1
    bins[:, ROWS] = np.bincount(unique_index, table.weights)
    bins[:, MIN_ERRORS] = bins[:, ROWS] - np.maximum.reduceat(count_rows, decision_sets.start[:-1])

    decision_count = len(table.schema.decisions)
    boundaries, set_of_row, set_count = (
        build_boundaries(table) if with_boundaries else build_empty_boundaries()
    )
    if set_count:
        owners = np.concatenate((owners, unique_index))
        by_owner = np.argsort(owners, kind="stable")
        owners = owners[by_owner]
        keys = np.concatenate((keys, set_of_row + decision_count))[by_owner]
        count_rows = np.concatenate((count_rows, table.weights))[by_owner]
    if COUNTS + decision_count + set_count <= LANES:
        np.add.at(bins, (owners, COUNTS + keys), count_rows.astype(np.int32))
    return UniqueRows(
        codes=codes,
        value_counts=value_counts,
        has_order=np.array([table.schema.attributes[a].has_order for a in attributes.tolist()], np.bool_),
        bins=bins,
        count_start=np.searchsorted(owners, np.arange(count + 1)),
        count_key=keys.astype(np.int32),
        count_rows=count_rows.astype(np.int32),
        decision_count=decision_count,
        key_count=decision_count + set_count,
        boundaries=boundaries,
    )


def _compute_sort_keys(table: Table, attributes: Longs, value_counts: Ints) -> Longs:
    """An order in which adjacent rows differ in few values, which is what a histogram's cost depends on."""
    keys, span = np.zeros(len(table.weights), np.int64), 1
    for index in value_counts.argsort(kind="stable").tolist():
        span *= int(value_counts[index])
        if span >= 2**63:
            break
        keys *= value_counts[index]
        keys += table.codes[attributes[index]]
    return keys


def generate_fingerprints(count: int) -> Ints:
    """[unique row by first appearance, 4] SplitMix64's output. Checkpoints depend on these exact numbers."""
    state = np.arange(1, 2 * count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ state >> np.uint64(shift)) * np.uint64(factor)
    return (state ^ state >> np.uint64(31)).view(np.int32).reshape(count, 4)
