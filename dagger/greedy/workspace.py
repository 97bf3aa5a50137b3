"""The arrays that algorithm U reads and works in. Their size is linear in the table's."""

from typing import NamedTuple

import numpy as np

from dagger.arrays import Floats, Ints, Longs, compute_offsets
from dagger.table.table import Table

SPARSE_SHARE = 0.25  # an attribute is sparse if at most this share of rows lack its most frequent value


class Labels(NamedTuple):
    """Row r has label[start[r]:start[r + 1]]: its decisions and, for boundary subtables, its set."""

    start: Longs
    label: Ints
    weight: Longs  # [row]
    decisions: int  # labels from here on are sets


class Columns(NamedTuple):
    """A sparse attribute is scored from its unusual rows alone: the others' counts are what is left."""

    codes: Ints  # [attribute, row]
    usual: Ints  # [attribute] the most frequent code of a sparse attribute; else -1
    # Row r is unusual in the attributes unusual[unusual_start[r]:unusual_start[r + 1]].
    unusual_start: Longs
    unusual: Ints


class Tally(NamedTuple):
    """The counts of the subtable in hand, whose decisions are renumbered from 0 to keep loops short."""

    decision: Ints  # [new number]
    renumbered: Ints  # [decision]; -1 between subtables
    rest: Longs  # [label] the subtable's counts, less the parts taken out so far
    part: Longs  # [label] one part's counts; 0 between parts
    seen: Ints  # the labels of that part
    packed: Longs  # their counts, with no gaps


class Groups(NamedTuple):
    """The subtable's rows, by position in it, grouped by one attribute's value."""

    codes: Ints  # those present
    first: Ints  # [code] a position that has it; -1 between attributes
    following: Ints  # [position] another with the same code, or -1


class Candidates(NamedTuple):
    """What is known of each attribute in the subtable in hand."""

    score: Floats
    constant_until: Longs  # it is constant in subtables that begin before this place in the row order
    # Attribute a is unusual at positions[start[a]:start[a + 1]].
    start: Longs
    positions: Ints
    every_position: Ints  # 0, 1, 2, ...


class Grown(NamedTuple):
    """The tree, by node in order of making, and its leaves' counts in any order."""

    parent: Ints
    code: Ints  # of the parent's attribute
    attribute: Ints
    decision: Ints
    rows: Longs
    errors: Longs
    count_node: Ints
    count_decision: Ints
    count_rows: Longs


class Pending(NamedTuple):
    """The subtables still to be looked at: node n has the rows order[begin[n]:end[n]]."""

    stack: Ints
    begin: Ints
    end: Ints
    order: Ints
    reordered: Ints


def labels_of(table: Table, set_of_row: Ints) -> Labels:
    start, label, decisions = table.decision_start, table.decisions, len(table.schema.decisions)
    if len(set_of_row):
        label = np.insert(label, start[1:], set_of_row + decisions)
        start = start + np.arange(len(start))
    return Labels(_own(start, np.int64), _own(label, np.int32), _own(table.weights, np.int64), decisions)


def columns_of(table: Table) -> Columns:
    codes = _own(table.codes, np.int32)
    attributes, rows = codes.shape
    usual = np.full(attributes, -1, np.int32)
    unusual_rows = [np.zeros(0, np.int32)] * attributes
    # A value in three quarters of the rows is all but sure to be the median of a sample, and a miss only
    # costs time.
    sample = np.sort(codes[:, :: rows // 64 + 1], axis=1)
    for attribute, code in enumerate(sample[:, sample.shape[1] // 2]):
        differs = codes[attribute] != code
        if np.count_nonzero(differs) <= SPARSE_SHARE * rows:
            usual[attribute], unusual_rows[attribute] = code, np.flatnonzero(differs).astype(np.int32)
    row = np.concatenate([np.zeros(0, np.int32), *unusual_rows])
    owner = np.repeat(np.arange(attributes, dtype=np.int32), [len(some) for some in unusual_rows])
    start = compute_offsets(np.bincount(row, minlength=rows))
    return Columns(codes, usual, start, owner[np.argsort(row, kind="stable")])


def workspace(
    columns: Columns, labels: Labels, sets: int
) -> tuple[Labels, Tally, Groups, Candidates, Pending, Grown]:
    """Room for the largest subtable and the largest tree. Pages that are never written cost nothing."""
    attributes, rows = columns.codes.shape
    kinds, entries, nodes = labels.decisions + sets, len(labels.label), 2 * rows
    values, cells = int(columns.codes.max(initial=0)) + 1, len(columns.unusual)

    def ints(size: int) -> Ints:
        return np.zeros(size, np.int32)

    def longs(size: int) -> Longs:
        return np.zeros(size, np.int64)

    every_row = np.arange(rows, dtype=np.int32)
    return (
        Labels(longs(rows + 1), ints(entries), longs(rows), labels.decisions),
        Tally(ints(kinds), ints(kinds) - 1, longs(kinds), longs(kinds), ints(kinds + 1), longs(kinds)),
        Groups(ints(values + 1), ints(values) - 1, ints(rows)),
        Candidates(np.zeros(attributes), longs(attributes), longs(attributes + 1), ints(cells), every_row),
        Pending(ints(rows), ints(nodes), ints(nodes), every_row.copy(), ints(rows)),
        Grown(
            ints(nodes), ints(nodes), ints(nodes), ints(nodes), longs(nodes), longs(nodes),
            ints(entries), ints(entries), longs(entries),
        ),
    )  # fmt: skip


def _own(array: np.ndarray, dtype: type) -> np.ndarray:
    """Any other layout would compile the kernel a second time."""
    return np.require(array, dtype, ["C", "W", "A"])
