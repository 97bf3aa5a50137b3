"""The kernel of algorithm U: depth first, one pass over a subtable's rows for each attribute."""

import math
from typing import NamedTuple

from dagger.arrays import Ints
from dagger.criteria.impurity import TIE, add_child_score
from dagger.criteria.uncertainty import Boundaries, compute_uncertainty
from dagger.greedy.workspace import Candidates, Columns, Groups, Grown, Labels, Pending, Tally
from dagger.jit import inlined, kernel, routine, unsigned


class Criterion(NamedTuple):
    heuristic: int
    impurity: int
    boundaries: Boundaries


@routine
def _take_subtable(rows: Ints, labels: Labels, local: Labels, tally: Tally) -> tuple[int, int]:
    """Copy the rows' labels, renumbered, into `local` and count them. Returns (decisions present, N)."""
    present = size = filled = 0
    for label in range(labels.decisions, len(tally.rest)):
        tally.rest[label] = 0
    for position in range(len(rows)):
        row = rows[position]
        weight = labels.weight[row]
        for at in range(labels.start[row], labels.start[row + 1]):
            label = labels.label[at]
            if label < labels.decisions:
                if tally.renumbered[label] < 0:
                    tally.renumbered[label], tally.decision[present], tally.rest[present] = present, label, 0
                    present += 1
                label = tally.renumbered[label]
            tally.rest[label] += weight
            local.label[filled] = label
            filled += 1
        local.start[position + 1], local.weight[position] = filled, weight
        size += weight
    for number in range(present):
        tally.renumbered[tally.decision[number]] = -1
    return present, size


@routine
def _list_unusual(rows: Ints, columns: Columns, candidates: Candidates) -> None:
    """A counting sort of the subtable's unusual cells by attribute."""
    start = candidates.start
    for attribute in range(len(start)):
        start[attribute] = 0
    for row in rows:
        for at in range(columns.unusual_start[row], columns.unusual_start[row + 1]):
            start[columns.unusual[at]] += 1
    for attribute in range(1, len(start)):
        start[attribute] += start[attribute - 1]
    for position in range(len(rows)):
        for at in range(columns.unusual_start[rows[position]], columns.unusual_start[rows[position] + 1]):
            start[columns.unusual[at]] -= 1
            candidates.positions[start[columns.unusual[at]]] = position


@inlined
def _group(column: Ints, rows: Ints, positions: Ints, groups: Groups) -> int:
    """Chain these positions by code, each chain in their order. Returns the number of codes present."""
    values = 0
    for at in range(len(positions) - 1, -1, -1):
        position = unsigned(positions[unsigned(at)])
        code = unsigned(column[unsigned(rows[position])])
        following, groups.codes[unsigned(values)] = groups.first[code], code
        groups.following[position], groups.first[code] = following, position
        values += following < 0
    return values


@inlined
def _measure_part(
    position: int, groups: Groups, local: Labels, tally: Tally, criterion: Criterion
) -> tuple[float, int]:
    """U and N of the chain of rows that begins at this position."""
    size = seen = 0
    while position >= 0:
        weight = local.weight[unsigned(position)]
        size += weight
        for at in range(local.start[unsigned(position)], local.start[unsigned(position + 1)]):
            label = unsigned(local.label[unsigned(at)])
            tally.seen[unsigned(seen)] = label
            seen += tally.part[label] == 0
            tally.part[label] += weight
        position = groups.following[unsigned(position)]
    decisions = 0
    for label in tally.seen[:seen]:
        if label < local.decisions:
            tally.packed[decisions] = tally.part[label]
            decisions += 1
        else:
            tally.packed[label] = tally.part[label]
        tally.part[label] = 0
    value = compute_uncertainty(criterion.heuristic, tally.packed, decisions, size, criterion.boundaries)
    for label in tally.seen[:seen]:
        tally.packed[label] = 0
    return value, size


@inlined
def _shift_rest(positions: Ints, sign: int, local: Labels, tally: Tally) -> int:
    """Take these rows out of the subtable's counts, or put them back. Returns their N."""
    size = 0
    for position in positions:
        size += local.weight[position]
        for at in range(local.start[position], local.start[position + 1]):
            tally.rest[local.label[at]] += sign * local.weight[position]
    return size


@routine
def _choose(
    rows: Ints, begin: int, present: int, size: int, columns: Columns, local: Labels, tally: Tally,
    groups: Groups, candidates: Candidates, criterion: Criterion,
) -> int:  # fmt: skip
    """The first attribute with the least impurity, or -1 if all are constant."""
    least = math.inf
    for attribute in range(len(columns.usual)):
        candidates.score[attribute] = math.inf
        if begin < candidates.constant_until[attribute]:
            continue
        positions = candidates.every_position[: len(rows)]
        if columns.usual[attribute] >= 0:
            positions = candidates.positions[candidates.start[attribute] : candidates.start[attribute + 1]]
        values = _group(columns.codes[attribute], rows, positions, groups)
        has_rest = len(positions) < len(rows)
        score = excess = 0.0
        if values + has_rest < 2:
            score, candidates.constant_until[attribute] = math.inf, begin + len(rows)
        elif has_rest:
            left = size - _shift_rest(positions, -1, local, tally)
            value = compute_uncertainty(criterion.heuristic, tally.rest, present, left, criterion.boundaries)
            score, excess = add_child_score(criterion.impurity, score, excess, value, left)
            _shift_rest(positions, 1, local, tally)
        for code in groups.codes[:values]:
            position, groups.first[code] = groups.first[code], -1
            # A later attribute has to do better than the best so far, and one row has no uncertainty.
            if score < least and groups.following[position] >= 0:
                value, part_size = _measure_part(position, groups, local, tally, criterion)
                score, excess = add_child_score(criterion.impurity, score, excess, value, part_size)
        if score == 0:
            return attribute
        candidates.score[attribute] = score
        least = min(least, score)
    for attribute in range(len(columns.usual)):
        if candidates.score[attribute] <= least * TIE < math.inf:
            return attribute
    return -1


@routine
def _keep_present(every: Boundaries, tally: Tally, kept: Boundaries) -> Boundaries:
    """The families whose sets all occur in the subtable in hand, written into `kept`."""
    families = filled = 0
    for family in range(len(every.start) - 1):
        for at in range(every.start[family], every.start[family + 1]):
            if tally.rest[every.member[at]] == 0:
                filled = kept.start[families]
                break
            kept.member[filled] = every.member[at]
            filled += 1
        if filled > kept.start[families]:
            families += 1
            kept.start[families] = filled
    return Boundaries(kept.start[: families + 1], kept.member[:filled])


@kernel
def grow(
    columns: Columns, labels: Labels, criterion: Criterion, kept: Boundaries, local: Labels, tally: Tally,
    groups: Groups, candidates: Candidates, pending: Pending, tree: Grown,
) -> tuple[int, int]:  # fmt: skip
    """Fill `tree`. Returns the number of its nodes and of its leaves' counts."""
    nodes = waiting = 1
    counts = 0
    pending.end[0] = len(pending.order)
    while waiting:
        waiting -= 1
        node = pending.stack[waiting]
        begin = pending.begin[node]
        rows = pending.order[begin : pending.end[node]]
        present, size = _take_subtable(rows, labels, local, tally)
        most = decision = 0
        for number in range(present):
            if tally.rest[number] > most or (
                tally.rest[number] == most and tally.decision[number] < decision
            ):
                most, decision = tally.rest[number], tally.decision[number]
        attribute = -1
        if most < size:
            _list_unusual(rows, columns, candidates)
            families = _keep_present(criterion.boundaries, tally, kept)
            here = Criterion(criterion.heuristic, criterion.impurity, families)
            attribute = _choose(rows, begin, present, size, columns, local, tally, groups, candidates, here)
        tree.attribute[node], tree.decision[node] = attribute, decision
        tree.rows[node], tree.errors[node] = size, size - most
        if attribute < 0:
            for number in range(present):
                tree.count_node[counts], tree.count_decision[counts] = node, tally.decision[number]
                tree.count_rows[counts] = tally.rest[number]
                counts += 1
            continue

        values = _group(columns.codes[attribute], rows, candidates.every_position[: len(rows)], groups)
        filled = 0
        waiting += values
        for child in range(values):
            code = groups.codes[child]
            tree.parent[nodes], tree.code[nodes], pending.begin[nodes] = node, code, begin + filled
            position, groups.first[code] = groups.first[code], -1
            while position >= 0:
                pending.reordered[filled] = rows[position]
                filled += 1
                position = groups.following[position]
            pending.end[nodes] = begin + filled
            pending.stack[waiting - 1 - child] = nodes  # the earliest rows first: `constant_until` needs it
            nodes += 1
        for position in range(filled):
            rows[position] = pending.reordered[position]
    return nodes, counts
