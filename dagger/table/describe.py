"""What a table holds and what was done to it: as JSON values for results, and as lines for people."""

from collections import Counter
from typing import Any

import numpy as np

from dagger.table.digest import table_digest
from dagger.table.merge import least_errors
from dagger.table.schema import MISSING_NAME
from dagger.table.table import Table
from dagger.wording import MOST_LISTED, counted, listed, printable

_RARE_ROWS = 5  # a category held by fewer rows than this is rare
_DROP_PREFIXES = {
    "identifiers": "Dropped as identifiers (--keep overrides)",
    "unused": "Dropped as the file declares (--keep overrides)",
    "empty_columns": "Dropped as empty",
    "dropped": "Dropped as asked",
}


def describe(table: Table) -> dict[str, Any]:
    attributes = table.schema.attributes
    return {
        "name": table.name,
        "rows": table.rows,
        "attributes": len(attributes),
        "kinds": dict(Counter(attribute.kind for attribute in attributes)),
        "continuous": [attribute.name for attribute in attributes if attribute.is_continuous],
        "target": table.schema.target,
        "decisions": dict(zip(table.schema.decisions, table.decision_counts().tolist(), strict=True)),
        "many_valued": table.many_valued,
        "least_errors": least_errors(table),
        "rare_values": _rare_values(table),
        "notes": table.notes,
        "hash": table_digest(table),
    }


def _rare_values(table: Table) -> list[dict[str, Any]]:
    """The categorical attributes with so many rare values that a split on them can pick out single rows."""
    found = []
    for attribute, codes in zip(table.schema.attributes, table.codes, strict=True):
        if attribute.kind == "categorical" and len(attribute.values) >= 10:
            counts = np.bincount(codes)  # not weighted: a copy of a row is no more evidence
            rare = counts[(counts > 0) & (counts < _RARE_ROWS)]
            if len(rare) >= 10 and rare.sum() >= 0.05 * len(codes):
                values = {"values": len(attribute.values), "rare": len(rare), "rows": int(rare.sum())}
                found.append({"attribute": attribute.name, **values})
    return found


def describe_lines(description: dict[str, Any]) -> list[str]:
    """The opening of a summary: the target and its counts, the table's size, then each note."""
    return [printable(line) for line in (*_size_lines(description), *note_lines(description))]


def _size_lines(description: dict[str, Any]) -> list[str]:
    counts = description["decisions"]
    if len(counts) > MOST_LISTED:
        counts = dict(sorted(counts.items(), key=lambda item: -item[1]))
    sets = " (sets of decisions)" if description["many_valued"] else ""
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in description["kinds"].items())
    size = f"{counted(description['rows'], 'row')}, {counted(description['attributes'], 'attribute')}"
    held = listed(f"{name} ({rows:,})" for name, rows in counts.items())
    lines = [
        f"Target {description['target']}{sets}: {held}",
        f"Table {description['name']}: {size}" + (f" ({kinds})" if kinds else ""),
    ]
    if errors := description["least_errors"]:
        lines.append(f"Equal rows disagree, so every tree makes at least {counted(errors, 'error')}")
    return lines


def note_lines(description: dict[str, Any]) -> list[str]:
    """What was done to the data, and what to beware of."""
    notes = description["notes"]
    lines = list(notes.get("reading", ()))
    lines += [f"{prefix}: {listed(notes[key], 30)}" for key, prefix in _DROP_PREFIXES.items() if key in notes]
    if rows := notes.get("rows_without_decision"):
        lines.append(f"Left out {counted(rows, 'row')} with no decision")
    if rows := notes.get("rows_without_weight"):
        lines.append(f"Left out {counted(rows, 'row')} of weight 0")
    for action, is_value in (("filled", False), ("kept as a value", True)):
        if fills := [fill for fill in notes.get("filled", ()) if (fill["value"] == MISSING_NAME) == is_value]:
            cells = (f"{fill['attribute']} = {fill['value']} ({fill['cells']:,})" for fill in fills)
            lines.append(f"Missing cells {action}: {listed(cells, 50)}")
    if name := notes.get("weight"):
        lines.append(f"Each row counts as many times as {name} says")
    if weights := notes.get("class_weight"):  # only in a table that 0.1 saved
        factors = listed(f"{name} x{times}" for name, times in weights.items())
        lines.append(f"Every count is weighted by decision, and is not of real rows: {factors}")
    if name := notes.get("sample_costs"):
        lines.append(f"An error costs what {name} says")
    if costs := notes.get("class_costs"):
        lines.append(f"Cost of an error on: {listed(f'{name} = {cost:.6g}' for name, cost in costs.items())}")
    if target := notes.get("min_recall"):
        lines.append(f"The costs were chosen for a recall of {target['recall']:g} on {target['decision']}")
    if binned := notes.get("binned"):
        lines.append(f"Cut into at most {binned['bins']} bins: {listed(binned['attributes'])}")
    if merged := notes.get("merged"):
        lines.append(
            f"Equal rows merged by {merged['by']}: {merged['from_rows']:,} to {description['rows']:,}"
        )
    for each in description["rare_values"]:
        lines.append(
            f"{each['attribute']} has {each['rare']:,} values with under {_RARE_ROWS} rows each, which lets "
            f"a tree memorise {each['rows']:,} rows: check with evaluate, or --drop it"
        )
    return lines
