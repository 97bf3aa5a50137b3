"""Every rule that selects how a search runs. None of them changes an exact result."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dagger.engine.depth_two.solver import select_depth_two_method
from dagger.engine.problem import Problem
from dagger.engine.subtables.subsets import MAX_ENUMERATED_VALUES
from dagger.errors import InputError
from dagger.objectives import ADDITIVE, Objective

# The names that $DAGGER_OFF takes. Each switches off one optimization, to test or time it.
OPTIMIZATIONS = ("bounds", "twins", "masks", "pairs", "intervals", "narrow")
_MIN_BISECTED_VALUES = 5


@dataclass(frozen=True)
class SearchStrategy:
    uses_cutoffs: bool = False
    stops_at_zero_errors: bool = False
    skips_duplicates: bool = False
    uses_bitmasks: bool = False
    uses_intervals: bool = False
    depth_two_method: str | None = None
    uses_beam_search: bool = False  # beside the exact search
    # These restrict the trees, so a search with any of them gives only upper bounds.
    branch_count: int = 0
    beam_budget: int = 0
    max_leaf_errors: int = 0
    max_nodes: int | None = None

    @property
    def is_beam(self) -> bool:
        return bool(self.branch_count or self.beam_budget)

    def to_record(self) -> dict[str, Any]:
        """As in result.json."""
        return {
            "cutoffs": self.uses_cutoffs,
            "zero_error_stop": self.stops_at_zero_errors,
            "skip_duplicates": self.skips_duplicates,
            "bitmasks": self.uses_bitmasks,
            "intervals": self.uses_intervals,
            "depth_two": self.depth_two_method,
            "beam_search": self.uses_beam_search,
            "branches": self.branch_count or None,
        }

    def describe(self) -> str:
        items = ((key.replace("_", " "), value) for key, value in self.to_record().items() if value)
        return (
            ", ".join(key if value is True else f"{key} ({value})" for key, value in items)
            or "no optimizations"
        )

    def restrict(self, **restrictions: Any) -> SearchStrategy:
        """The strategy of a beam pass or a greedy tree."""
        basic = SearchStrategy(
            stops_at_zero_errors=self.stops_at_zero_errors, skips_duplicates=self.skips_duplicates
        )
        return replace(basic, **restrictions)


def get_disabled_optimizations() -> frozenset[str]:
    disabled = frozenset(os.environ.get("DAGGER_OFF", "").replace(",", " ").split())
    if unknown := disabled.difference(OPTIMIZATIONS):
        raise InputError(f"DAGGER_OFF takes {', '.join(OPTIMIZATIONS)}; not {min(unknown)!r}")
    return disabled


def counts_nodes(problem: Problem, objective: Objective) -> bool:
    """Whether its size orders trees as their node count does."""
    return objective.size == "nodes" or (problem.is_two_way and objective.size in ("leaves", "inner-nodes"))


def select_strategy(problem: Problem, disabled: frozenset[str]) -> SearchStrategy:
    options, rows, objectives = problem.options, problem.rows, problem.objectives.values()
    # The bitmasks, the depth-two solvers, the intervals and the stop at zero errors know only errors.
    is_by_nodes = all(counts_nodes(problem, objective) for objective in objectives) and not problem.has_brier
    has_all_splits = options.family.has_every_two_way_split or problem.is_two_valued
    uses_cutoffs = "bounds" not in disabled and all(
        objective.size not in (None, "avg-depth") and not objective.then for objective in objectives
    )
    is_monotone = (
        has_all_splits
        and is_by_nodes
        and options.min_leaf == 1
        and any(objective.kind == ADDITIVE for objective in objectives)
        and not (rows.value_counts[~rows.has_order] > MAX_ENUMERATED_VALUES).any()
        and "intervals" not in disabled
    )
    strategy = SearchStrategy(
        uses_cutoffs=uses_cutoffs,
        stops_at_zero_errors=is_by_nodes and "bounds" not in disabled,
        skips_duplicates="twins" not in disabled,
        uses_bitmasks=options.min_leaf == 1
        and not problem.has_brier
        and problem.bitmasks.pages.indicators.digit_count > 0
        and "masks" not in disabled,
        uses_intervals=is_monotone
        and uses_cutoffs
        and bool(np.any(rows.value_counts[rows.has_order] >= _MIN_BISECTED_VALUES)),
        depth_two_method=select_depth_two_method(problem, "pairs" not in disabled, is_monotone)
        if has_all_splits and is_by_nodes
        else None,
        uses_beam_search="narrow" not in disabled,
    )
    return strategy.restrict(branch_count=options.max_branches) if options.max_branches else strategy
