"""A closer look at a table than a summary gives: each attribute, and the rows that conflict."""

from dataclasses import replace
from typing import Any

import numpy as np

from dagger.arrays import Longs
from dagger.table.describe import describe, describe_lines
from dagger.table.merge import equal_row_groups, group_decisions, group_errors
from dagger.table.sets import number_by_first_appearance
from dagger.table.table import Table
from dagger.wording import counted, listed, printable

_MOST_ATTRIBUTES = 60
_MOST_VALUES = 50
_MOST_GROUPS = 5


def survey(table: Table) -> dict[str, Any]:
    """The description, and more. Conflicts are those of the table before any merging."""
    missing = {fill["attribute"]: fill["cells"] for fill in table.notes.get("filled", ())}
    columns = [_attribute(table, index, missing) for index in range(len(table.codes))]
    reasons = {"identifiers": "identifier", "unused": "unused", "empty_columns": "empty", "dropped": "asked"}
    dropped = {name: reason for key, reason in reasons.items() for name in table.notes.get(key, ())}
    return {
        **describe(table),
        "columns": columns,
        "missing": sum(missing.values()),
        "dropped": dropped,
        **_equal_rows(table.unmerged or table),
    }


def _attribute(table: Table, index: int, missing: dict[str, int]) -> dict[str, Any]:
    attribute = table.schema.attributes[index]
    counts = np.bincount(table.codes[index], table.row_counts).astype(np.int64)
    present = np.flatnonzero(counts)
    entry = {
        "name": attribute.name,
        "kind": attribute.kind,
        "distinct": len(present),
        "missing": missing.get(attribute.name, 0),
        "fill": attribute.value_text(attribute.fill),
    }
    if isinstance(attribute.values, tuple):
        shown = np.sort(present[np.argsort(-counts[present], kind="stable")[:_MOST_VALUES]])
        return entry | {"values": {attribute.values[code]: int(counts[code]) for code in shown}}
    known = present[np.isfinite(attribute.values[present])]
    return entry | {"least": attribute.value_text(known[0]), "greatest": attribute.value_text(known[-1])}


def _equal_rows(table: Table) -> dict[str, Any]:
    table = replace(table, weights=table.row_counts)
    groups, count = equal_row_groups(table)
    sets, held = group_decisions(table, groups, count)
    rows: Longs = np.bincount(groups, table.weights).astype(np.int64)
    # Equal rows conflict where some decision is held by only some of them.
    conflicting = np.flatnonzero(np.minimum.reduceat(held, sets.start[:-1]) < rows)
    errors = group_errors(table, groups, count)[conflicting]
    first_rows = number_by_first_appearance(groups)[1]

    def entry(group: int) -> dict[str, Any]:
        span = slice(sets.start[group], sets.start[group + 1])
        cells = zip(table.schema.attributes, table.codes[:, first_rows[group]], strict=True)
        counts = zip(sets.members[span], held[span].tolist(), strict=True)
        return {
            "rows": int(rows[group]),
            "values": {attribute.name: attribute.value_text(code) for attribute, code in cells},
            "decisions": {table.schema.decisions[decision]: times for decision, times in counts},
        }

    worst = conflicting[np.argsort(-errors, kind="stable")[:_MOST_GROUPS]]
    return {
        "distinct_rows": count,
        "spectrum": np.bincount(sets.sizes())[1:].tolist(),
        "conflicts": {
            "groups": len(conflicting),
            "rows": int(rows[conflicting].sum()),
            "worst": [entry(group) for group in worst],
        },
    }


def survey_lines(found: dict[str, Any]) -> list[str]:
    columns, conflicts = found["columns"], found["conflicts"]
    lines = ["", *_attribute_lines(columns[:_MOST_ATTRIBUTES])] if columns else []
    if len(columns) > _MOST_ATTRIBUTES:
        lines.append(f"... and {len(columns) - _MOST_ATTRIBUTES:,} more, which --json lists")
    lines += [
        "",
        f"Distinct rows: {found['distinct_rows']:,}",
        f"Spectrum (distinct rows with 1, 2, ... decisions): {' '.join(map(str, found['spectrum']))}",
        f"Conflicts: {counted(conflicts['groups'], 'group')} of equal rows with different decisions, "
        f"holding {counted(conflicts['rows'], 'row')}",
    ]
    for group in conflicts["worst"]:
        values = listed((f"{name} = {value}" for name, value in group["values"].items()), 6)
        decisions = listed(f"{name} ({rows:,})" for name, rows in group["decisions"].items())
        lines.append(f"  {values or 'every row'}: {decisions}")
    least = found["least_errors"]
    lines.append(f"Least possible errors: {least:,} of {found['rows']:,} ({least / found['rows']:.2%})")
    return [*describe_lines(found), *map(printable, lines)]


def _attribute_lines(columns: list[dict[str, Any]]) -> list[str]:
    rows = [("attribute", "type", "distinct", "missing", "values")]
    for each in columns:
        values = listed(each["values"], 6) if "values" in each else f"{each['least']} to {each['greatest']}"
        rows.append(
            (printable(each["name"]), each["kind"], f"{each['distinct']:,}", f"{each['missing']:,}", values)
        )
    width = max(len(row[0]) for row in rows)
    return [
        f"{name:{width}}  {kind:11}  {distinct:>9}  {missing:>9}  {values}"
        for name, kind, distinct, missing, values in rows
    ]
