"""`--min-recall CLASS=R`: bisecting for a cost at which the default tree has that recall."""

import math
from collections.abc import Mapping
from dataclasses import replace

from dagger.driver.limits import STOP_MESSAGES
from dagger.driver.solve import solve_table
from dagger.errors import DaggerError, InputError
from dagger.options import Budget, SearchOptions
from dagger.table.costs import apply_costs, find_decision, parse_float
from dagger.table.table import Table

_STEPS_PER_DOUBLING = 4
_PROBE_WORK_LIMIT = 1.0  # of work and not of time, so that the cost is the same on any machine


def parse_min_recall(given: str | Mapping[str, float], decisions: tuple[str, ...]) -> tuple[str, float]:
    pairs = list(given.items()) if isinstance(given, Mapping) else [str(given).rpartition("=")[::2]]
    if len(pairs) != 1 or pairs[0][0] == "" or not 0 < parse_float(pairs[0][1]) <= 1:
        raise InputError(f"--min-recall takes one CLASS=R, with R above 0 and at most 1; not {given!r}")
    ((name, recall),) = pairs
    return decisions[find_decision("--min-recall", str(name), decisions)], float(recall)


def apply_min_recall(
    table: Table, given: str | Mapping[str, float], options: SearchOptions, budget: Budget,
    started: float | None,
) -> Table:  # fmt: skip
    """`table` with the cost that was found. Not collective. The time limit counts from `started`."""
    decision, recall = parse_min_recall(given, table.schema.decisions)
    if table.frequencies is not None or table.many_valued or table.unmerged or "gm" not in options.fronts:
        raise InputError(
            "--min-recall needs the gm front and one decision in each row, "
            "and does not go with --class-weight, a fractional sample_weight or --decisions"
        )
    if not table.decision_counts()[table.schema.decisions.index(decision)]:
        raise InputError(f"--min-recall: no row has the decision {decision!r}")
    options = replace(options, fronts=("gm",))
    budget = replace(budget, work_limit=min(budget.work_limit or math.inf, _PROBE_WORK_LIMIT))

    def make_table(step: int) -> Table:
        return apply_costs(table, {decision: float(f"{2 ** (step / _STEPS_PER_DOUBLING):.2g}")})

    def has_recall(step: int) -> bool:
        result = solve_table(
            make_table(step), options, budget, baselines=False, started=started, with_cv=True
        )
        if result.stop_reason not in (None, "work"):
            raise DaggerError(f"--min-recall found no cost. {STOP_MESSAGES[result.stop_reason]}")
        return result.tree().recalls()[decision] >= recall

    # At `high`, one missed row costs more than all other rows together, so the recall is 1.
    low, high = -1, math.ceil(_STEPS_PER_DOUBLING * math.log2(2 * table.rows))
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if has_recall(middle) else (middle, high)
    found = make_table(high)
    return replace(found, notes=found.notes | {"min_recall": {"decision": decision, "recall": recall}})
