"""New rows in a schema's terms, ready for a tree."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dagger.arrays import Flags, Floats, Ints, Longs
from dagger.table.schema import Schema
from dagger.table.sets import Sets
from dagger.table.table import Table


@dataclass(frozen=True, eq=False)
class Rows:
    """Made by `apply.read_rows` (a file, DataFrame or array), `apply.held_out_rows` or `table_rows`."""

    schema: Schema
    # [row, attribute], C-contiguous, never NaN: missing cells are filled.
    # Numbers and dates are themselves (-inf where missing is a value of its own). Ordered, binned and
    # categorical attributes hold their code, which is -1 for a category that the schema lacks.
    values: Floats
    # The true decisions, if asked for. Those that the schema lacks are numbered from len(schema.decisions).
    # A row whose decision is missing has the empty set and weight 0.
    truth: Sets | None = None
    weights: Longs | None = None  # [row], with `truth`
    header: tuple[str, ...] = ()  # the names of the columns of `source`
    source: Any = None  # the `RawTable`, whose module loads Arrow
    unseen: dict[str, str] = field(default_factory=dict)  # by attribute: a warning about its unseen values

    def __len__(self) -> int:
        return len(self.values)

    def column(self, attribute: int) -> Floats:
        """[row] what thresholds are compared with."""
        return self.values[:, attribute]

    def hits(self, predicted: Ints) -> Flags:
        """[row] whether the row's true set holds the decision predicted for it."""
        if self.truth is None:
            raise ValueError("these rows were read without their decisions")
        owners = self.truth.owners()
        hit = np.zeros(len(self), np.bool_)
        hit[owners[self.truth.members == predicted[owners]]] = True
        return hit


def table_rows(table: Table) -> Rows:
    """A table's own rows, with their decisions and weights."""
    values = np.empty(table.codes.shape[::-1])
    for index, (attribute, codes) in enumerate(zip(table.schema.attributes, table.codes, strict=True)):
        values[:, index] = codes if isinstance(attribute.values, tuple) else attribute.values[codes]
    return Rows(table.schema, values, Sets(table.decision_start, table.decisions), table.weights)
