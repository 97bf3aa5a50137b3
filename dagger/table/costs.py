"""Costs of errors: parsing `--class-weight`, and rounding costs to whole multiples of one unit."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from dagger.arrays import Floats, Longs
from dagger.errors import InputError
from dagger.table.categories import make_matcher
from dagger.table.limits import LIMITS
from dagger.table.names import suggestion
from dagger.table.table import Table
from dagger.wording import quoted, round_for_display

COST_PRECISION = 0.0005  # the largest relative rounding error, unless the total cost overflows
_MAX_TOTAL_UNITS = LIMITS["rows by weight"]
# The unit is the least cost over a divisor. Each pass is a relative tolerance and the largest divisor.
_ROUNDING_PASSES = ((1e-12, 100), (COST_PRECISION, math.ceil(0.5 / COST_PRECISION)))
_SAMPLE_SIZE = 64
_COST_RANGE = np.finfo(np.float64).smallest_subnormal, np.finfo(np.float64).max


def find_decision(option: str, name: str, decisions: tuple[str, ...]) -> int:
    number = decisions.index(name) if name in decisions else make_matcher(decisions, None)(name)
    if number < 0:
        raise InputError(f"{option}: there is no decision {quoted(name)}; {suggestion(name, decisions)}")
    return number


def parse_float(value: Any) -> float:
    """NaN if `value` is not a number."""
    try:
        return float(value)
    except TypeError, ValueError, OverflowError:
        return math.nan


def parse_class_costs(given: str | Mapping[str, float], decisions: tuple[str, ...], totals: Floats) -> Floats:
    """[decision] the cost of an error on one of its rows. `totals` is each decision's weight without it."""
    if given == "balanced":
        return totals.max() / np.where(totals > 0, totals, totals.max())
    pairs: Any = given.items() if isinstance(given, Mapping) else _split_pairs(given)
    costs = np.ones(len(decisions))
    for name, cost in pairs:
        if not 0 < parse_float(cost) < math.inf or (name == "" and name not in decisions):
            raise InputError(f"--class-weight is balanced, or numbers above 0 as in A=2.5,B=1; not {given!r}")
        costs[find_decision("--class-weight", str(name), decisions)] = float(cost)
    return costs


def _split_pairs(text: str) -> list[tuple[str, str]]:
    """At the commas that follow a cost: a decision's name may hold commas and equals signs itself."""
    pairs = [""]
    for part in text.split(","):
        pairs[-1] += part
        if "=" in part and not math.isnan(parse_float(part.rpartition("=")[2])):
            pairs.append("")
        else:
            pairs[-1] += ","
    pairs = [pair.removesuffix(",") for pair in pairs if pair.strip(", ")] or [text]
    return [pair.rpartition("=")[::2] for pair in pairs]


def _find_divisor(ratios: Floats) -> int:
    """The least divisor that makes every ratio whole, exactly if a small one does. `ratios` are from 1 up."""
    sample = ratios[:: len(ratios) // _SAMPLE_SIZE + 1]
    for tolerance, max_divisor in _ROUNDING_PASSES:
        for divisor in range(1, max_divisor + 1):
            scaled = (values * divisor for values in (sample, ratios))
            if all((np.abs(np.rint(values) - values) <= tolerance * values).all() for values in scaled):
                return divisor
    return max_divisor


def round_costs(costs: Floats, frequencies: Longs) -> tuple[Longs, float]:
    """[row] its cost as a count of units, at least 1, and the unit. The total fits in 32 bits."""
    least, largest = float(costs.min()), float(costs.max())
    if largest <= _MAX_TOTAL_UNITS and (costs == np.rint(costs)).all():
        if costs @ frequencies <= _MAX_TOTAL_UNITS:
            return costs.astype(np.int64), 1.0
    if largest / least <= _MAX_TOTAL_UNITS:
        divisor = _find_divisor(np.unique(costs) / least)
        units = np.rint(costs / least * divisor)
        if units @ frequencies <= _MAX_TOTAL_UNITS:
            return units.astype(np.int64), least / divisor
    # Rounding adds less than one unit to each row.
    scale = (_MAX_TOTAL_UNITS - int(frequencies.sum()) + 0.25) / float(costs / largest @ frequencies)
    return np.rint(costs / largest * scale).clip(min=1).astype(np.int64), largest / scale


def apply_costs(
    table: Table, class_weight: str | Mapping[str, float] | None, sample_costs: Floats | None = None
) -> Table:
    """`table`, which has no costs, with each row's cost set to its class cost times its `sample_costs`."""
    decisions, labels, notes = table.schema.decisions, table.decisions, dict(table.notes)
    costs = np.ones(len(table.weights)) if sample_costs is None else sample_costs
    if class_weight:
        if table.many_valued:
            raise InputError("--class-weight needs one decision in each row; weigh label sets with --weight")
        totals = np.bincount(labels, costs / costs.max() * table.weights, len(decisions))
        class_costs = parse_class_costs(class_weight, decisions, totals)
        costs = (costs * class_costs[labels]).clip(*_COST_RANGE)
    units, unit = round_costs(costs, table.weights)
    if class_weight:
        if sample_costs is None:
            class_costs[labels] = units * unit
        notes["class_costs"] = dict(zip(decisions, map(round_for_display, class_costs.tolist()), strict=True))
    if sample_costs is not None:
        notes["sample_costs"] = notes.pop("weight")
    return replace(
        table, schema=replace(table.schema, cost_unit=unit), weights=table.weights * units,
        frequencies=table.weights, notes=notes,
    )  # fmt: skip
