"""The encoded table that every algorithm works on."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dagger.arrays import Ints, Longs
from dagger.table.schema import Schema
from dagger.table.sets import Sets


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    schema: Schema
    codes: Ints  # [attribute, row]
    # Row r holds decisions[decision_start[r]:decision_start[r + 1]]: ascending, never empty.
    decision_start: Longs
    decisions: Ints
    weights: Longs  # [row] its frequency times its cost in `schema.cost_unit`; each at least 1
    notes: dict[str, Any] = field(default_factory=dict)  # what was done to the data, as JSON values
    # The table before `--decisions` merged it: the three merged baselines all start from that one.
    unmerged: Table | None = None
    frequencies: Longs | None = None  # [row]; None without costs, where they equal `weights`

    def __repr__(self) -> str:
        return f"<Table for {self.schema.target!r}: {self.rows} rows, {len(self.codes)} attributes>"

    @property
    def row_counts(self) -> Longs:
        """[row] the real rows that it stands for."""
        return self.weights if self.frequencies is None else self.frequencies

    @property
    def rows(self) -> int:
        """The number of rows, a row of frequency w counting w times."""
        return int(self.row_counts.sum())

    @property
    def many_valued(self) -> bool:
        """Whether some row has more than one decision."""
        return len(self.decisions) > len(self.weights)

    def decision_rows(self) -> Longs:
        """The row that each entry of `decisions` belongs to."""
        return Sets(self.decision_start, self.decisions).owners()

    def decision_counts(self) -> Longs:
        """[decision] the rows that hold it."""
        weights = self.row_counts[self.decision_rows()]
        return np.bincount(self.decisions, weights, len(self.schema.decisions)).astype(np.int64)
