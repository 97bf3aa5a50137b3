"""Groups of equal rows, and the three ways to merge them: MVD, MCD and GD."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from dagger.arrays import Longs
from dagger.errors import InputError
from dagger.table.sets import Sets, number_by_first_appearance, sets_from_pairs, single_sets
from dagger.table.table import Table


def equal_row_groups(table: Table) -> tuple[Longs, int]:
    """The group of each row, numbered by first appearance, and the number of groups."""
    rows = len(table.weights)
    keys, span = np.zeros(rows, np.int64), 1  # the columns so far as one mixed-radix number below `span`
    for column in table.codes:
        radix = int(column.max()) + 1
        if span * radix >= 2**63:
            distinct, keys = np.unique(keys, return_inverse=True)
            span = len(distinct)
            if span == rows:
                return np.arange(rows), rows
        keys *= radix
        keys += column
        span *= radix
    groups, first_rows = number_by_first_appearance(keys)
    return groups, len(first_rows)


def group_decisions(table: Table, groups: Longs, count: int) -> tuple[Sets, Longs]:
    """The decisions met in each group and, for each of those, the rows of the group that hold it."""
    rows = table.decision_rows()
    pairs, pair_of_entry = np.unique(groups[rows] << 32 | table.decisions, return_inverse=True)
    held = np.bincount(pair_of_entry, table.weights[rows]).astype(np.int64)
    return sets_from_pairs(pairs >> 32, pairs & 0xFFFFFFFF, count), held


def group_errors(table: Table, groups: Longs, count: int) -> Longs:
    """[group] the rows that lack the group's most common decision."""
    sets, held = group_decisions(table, groups, count)
    return np.bincount(groups, table.weights).astype(np.int64) - np.maximum.reduceat(held, sets.start[:-1])


def least_errors(table: Table) -> int:
    """The errors that no tree can avoid, in real rows."""
    table = replace(table, weights=table.row_counts)
    return int(group_errors(table, *equal_row_groups(table)).sum())


def merge_rows(table: Table, approach: str) -> Table:
    """One row of weight 1 for each group of equal rows, labelled by "mvd", "mcd" or "gd"."""
    table = table.unmerged or table
    groups, count = equal_row_groups(table)
    sets, held = group_decisions(table, groups, count)
    schema = replace(table.schema, cost_unit=None)
    if approach == "mcd":
        # Label sets merge by union, after which every label is equally common.
        sets = single_sets(sets.members[sets.start[:-1] if table.many_valued else _most_held(sets, held)])
    elif approach == "gd":
        sets, names = _code_sets(sets, schema.decisions)
        schema = replace(schema, decisions=names)
    elif approach != "mvd":
        raise InputError(f"rows are merged by mvd, mcd or gd, not by {approach!r}")
    codes = table.codes
    if count < len(groups):
        codes = codes.take(number_by_first_appearance(groups)[1], axis=1)
    notes = {**table.notes, "merged": {"by": approach, "from_rows": table.rows}}
    return Table(table.name, schema, codes, sets.start, sets.members, np.ones(count, np.int64), notes)


def _most_held(sets: Sets, held: Longs) -> Longs:
    """[group] the place in `sets.members` of its most common decision, the lowest on a tie."""
    most = np.repeat(np.maximum.reduceat(held, sets.start[:-1]), sets.sizes())
    return np.minimum.reduceat(np.where(held == most, np.arange(len(held)), len(held)), sets.start[:-1])


def _code_sets(sets: Sets, decisions: tuple[str, ...]) -> tuple[Sets, tuple[str, ...]]:
    """A generalised decision for each distinct set, numbered by first appearance, and their names."""
    keys = sets.members[sets.start[:-1]].astype(np.int64)
    several = np.flatnonzero(sets.sizes() > 1)
    start, members = sets.take(several)
    seen: dict[bytes, int] = {}
    keys[several] = [
        seen.setdefault(members[begin:end].tobytes(), len(decisions) + len(seen))
        for begin, end in pairwise(start.tolist())
    ]
    codes, first_rows = number_by_first_appearance(keys)
    start, members = sets.take(first_rows)
    labels = [decisions[member] for member in members.tolist()]
    names = (
        labels[begin] if end - begin == 1 else "{" + ", ".join(labels[begin:end]) + "}"
        for begin, end in pairwise(start.tolist())
    )
    return single_sets(codes), tuple(names)
