"""One decision tree: its measures, its predictions and its exports."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dagger.arrays import Floats, Ints
from dagger.errors import InputError, UnseenValueWarning
from dagger.table.options import PREDICTION_OPTIONS, TableOptions
from dagger.table.rows import Rows
from dagger.table.schema import Schema
from dagger.tree.counts import confusion, decision_rows
from dagger.tree.export.dot import format_dot
from dagger.tree.export.picture import format_svg
from dagger.tree.export.python import format_python
from dagger.tree.export.record import format_json
from dagger.tree.export.sql import format_sql
from dagger.tree.export.text import format_rules, format_text
from dagger.tree.measures import Measures, measure
from dagger.tree.nodes import Nodes
from dagger.tree.outline import Outline
from dagger.tree.routing import Routes, is_ready, reach, routes_of
from dagger.tree.statistics import compute_importances

EXPORTS: dict[str, Callable[..., Iterator[str]]] = {
    "text": lambda tree: format_text(tree.outline()),
    "rules": lambda tree: format_rules(tree.outline()),
    "dot": lambda tree: format_dot(tree.outline()),
    "svg": lambda tree: format_svg(tree.outline()),
    "json": lambda tree: format_json(tree.outline(), tree.record()),
    "python": lambda tree: format_python(tree.outline()),
    "sql": lambda tree, **options: format_sql(tree.outline(), **options),
}
_MAX_DRAWN_NODES = 1000  # in a notebook


@dataclass(frozen=True, eq=False)
class Tree:
    schema: Schema
    arrays: Nodes  # the root is node 0, and reaches every other

    @cached_property
    def measures(self) -> Measures:
        return measure(self.arrays, np.zeros(1, dtype=np.intp))

    @property
    def nodes(self) -> int:
        """Inner nodes and leaves."""
        return int(self.measures.nodes[0])

    @property
    def leaves(self) -> int:
        return int(self.measures.leaves[0])

    @property
    def errors(self) -> int:
        return int(self.measures.errors[0])

    @property
    def rows(self) -> int:
        return int(self.measures.rows[0])

    @property
    def gm(self) -> float:
        """Global misclassification rate: all errors over all rows, each weighted by its cost."""
        return float(self.measures.gm[0])

    @property
    def cost(self) -> float:
        """The total cost of its errors; without costs, their number."""
        return self.record().get("cost", self.errors)

    @property
    def lm(self) -> float:
        """Local misclassification rate: the largest errors/rows of any leaf, weighted by cost."""
        return float(self.measures.lm[0])

    @property
    def brier(self) -> float:
        """The mean squared distance between a training row's one-hot decision and its leaf's shares."""
        return float(self.measures.brier[0])

    @property
    def depth(self) -> int:
        return int(self.measures.depth[0])

    @property
    def avg_depth(self) -> float:
        return float(self.measures.avg_depth[0])

    def record(self) -> dict[str, int | float]:
        """The measures as JSON values."""
        return self.measures.record(0, self.schema.cost_unit)

    def confusion(self) -> dict[tuple[str, str], int]:
        """The training rows for each (decision held, decision predicted) that has any."""
        names = self.schema.decisions
        cells = confusion(self.arrays, len(names))
        return {(names[held], names[predicted]): rows for (held, predicted), rows in cells.items()}

    def recalls(self) -> dict[str, float]:
        """For each decision, the share of the training rows that hold it for which it is predicted."""
        cells, totals = self.confusion(), dict[str, int]()
        for (held, _), rows in cells.items():
            totals[held] = totals.get(held, 0) + rows
        return {name: cells.get((name, name), 0) / total for name, total in totals.items()}

    def compute_importances(self) -> dict[str, float]:
        """For each attribute, its share of the decrease in the Gini index over the tree's splits."""
        names = [attribute.name for attribute in self.schema.attributes]
        return dict(zip(names, compute_importances(self.arrays, len(names)).tolist(), strict=True))

    @cached_property
    def _routes(self) -> Routes:
        return routes_of(self.schema, self.arrays)

    @cached_property
    def _decision_names(self) -> np.ndarray:
        return np.array(self.schema.decisions, dtype=object)[self.arrays.decision]

    def apply(self, source: Any, **table_options: Any) -> Ints:
        """[row] the node that decides it. `source` is a path, a DataFrame, an array or `Rows`."""
        if isinstance(source, Rows):
            source = source.values
        elif table_options or not is_ready(source, self.schema):
            from dagger.table.apply import read_rows  # its libraries are slow to load

            if ignored := sorted(table_options.keys() - PREDICTION_OPTIONS):
                raise InputError(
                    f"{ignored[0]!r} is not an option for new rows: {', '.join(PREDICTION_OPTIONS)}"
                )
            rows = read_rows(source, self.schema, TableOptions(**table_options))
            for message in self.get_unseen_warnings(rows):
                warnings.warn(
                    message, UnseenValueWarning, skip_file_prefixes=(str(Path(__file__).parents[1]),)
                )
            source = rows.values
        return reach(self._routes, 0, self.depth, source)

    def get_unseen_warnings(self, rows: Rows) -> list[str]:
        """One message for each attribute that this tree tests and that has unseen values in `rows`."""
        tested = self.outline().tested_attributes() if rows.unseen else ()
        return [rows.unseen[attribute.name] for attribute in tested if attribute.name in rows.unseen]

    def decide(self, source: Any, **table_options: Any) -> Ints:
        """[row] the predicted decision's number."""
        return self.arrays.decision.take(self.apply(source, **table_options))

    def predict(self, source: Any, **table_options: Any) -> np.ndarray:
        """[row] the predicted decision's name."""
        return self._decision_names.take(self.apply(source, **table_options))

    def predict_proba(self, source: Any, **table_options: Any) -> Floats:
        """[row, decision] the share of the training rows at its node that hold the decision."""
        reached = self.apply(source, **table_options)
        is_used = np.bincount(reached) > 0
        return self.shares(np.flatnonzero(is_used)).take((np.cumsum(is_used) - 1).take(reached), axis=0)

    def shares(self, nodes: np.ndarray) -> Floats:
        """[given node, decision] the share of its training rows that hold the decision."""
        return decision_rows(self.arrays, nodes, len(self.schema.decisions)) / self.arrays.rows[nodes, None]

    def outline(self) -> Outline:
        return Outline(self.schema, self.arrays)

    def export_lines(self, form: str = "text", **sql_options: str | None) -> Iterator[str]:
        if form not in EXPORTS:
            raise InputError(f"a tree is exported as {', '.join(EXPORTS)}; not as {form!r}")
        options = {name: value for name, value in sql_options.items() if value is not None}
        if options and form != "sql":
            raise InputError(f"--{min(options)} applies only to the form 'sql', not to {form!r}")
        return EXPORTS[form](self, **options)

    def export(
        self,
        form: str = "text",
        *,
        dialect: str | None = None,
        output: str | None = None,
        decision: str | None = None,
    ) -> str:
        """The tree as text, rules, dot, svg, json, python or sql. The keywords apply to sql, as in `show`."""
        lines = self.export_lines(form, dialect=dialect, output=output, decision=decision)
        return "".join(f"{line}\n" for line in lines)

    def __str__(self) -> str:
        return self.export().rstrip()

    def __repr__(self) -> str:
        return (
            f"<Tree for {self.schema.target!r}: {self.nodes} nodes, {self.errors} errors in {self.rows} rows>"
        )

    def _repr_svg_(self) -> str | None:
        return self.export("svg") if self.nodes <= _MAX_DRAWN_NODES else None
