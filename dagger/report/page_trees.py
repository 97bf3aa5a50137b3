"""The trees that a report holds, as JSON values. Subtrees stay shared, and the page's size is bounded."""

from typing import Any

import numpy as np

from dagger.arrays import Longs
from dagger.report.charts import MAX_POINTS, sample_indices
from dagger.tree.forest import Forest
from dagger.tree.graph import reachable
from dagger.tree.outline import Outline
from dagger.tree.statistics import compute_gini_decreases
from dagger.wording import printable

_COLUMNS = (
    "attribute",
    "decision",
    "rows",
    "errors",
    "child_start",
    "children",
    "count_start",
    "count_decision",
    "count_rows",
)
_MOST_NODES = 20_000  # of one tree: wording its splits is the slowest part of a page
_MEASURES = (
    "nodes", "errors", "rows", "depth", "path_length", "worst_errors", "worst_rows",
    "error_units", "row_units", "worst_error_units", "worst_row_units",
)  # fmt: skip


class PageConditions:
    """The page's conditions in words. Its forests share most splits, and each is worded once."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.branch_labels: list[str] = []
        self.kinds: list[int] = []  # a rule keeps only the last condition of each kind, as in Outline.rules
        self._kinds: dict[object, int] = {}
        self._splits: dict[object, range] = {}

    def of_branches(self, forest: Forest) -> list[int]:
        """[branch] its condition's index in `texts`."""
        nodes, outline = forest.nodes, Outline(forest.schema, forest.nodes)
        inner = np.flatnonzero(nodes.attribute >= 0)
        routes = np.column_stack([nodes.route_code, nodes.route_child]).astype(np.int32).tobytes()
        start = 8 * nodes.route_start
        columns = (
            nodes.attribute[inner],
            nodes.below[inner],
            nodes.above[inner],
            start[inner],
            start[inner + 1],
        )
        places: list[int] = []
        for node, attribute, below, above, first, end in zip(
            inner.tolist(), *(column.tolist() for column in columns), strict=True
        ):
            split = (forest.schema, attribute, below, above, routes[first:end])
            if split not in self._splits:
                self._splits[split] = self._add(outline, node)
            places += self._splits[split]
        return places

    def _add(self, outline: Outline, node: int) -> range:
        first = len(self.texts)
        for each in outline.conditions(node):
            self.texts.append(each.text)
            self.branch_labels.append(each.branch_label)
            self.kinds.append(self._kinds.setdefault((each.attribute, each.operator), len(self._kinds)))
        return range(first, len(self.texts))


def _entries(forest: Forest, trees: Longs) -> int:
    """The nodes, routes and counts that these trees need between them."""
    nodes = forest.nodes
    used = reachable(nodes, forest.roots[trees])
    ragged = (start[used + 1] - start[used] for start in (nodes.route_start, nodes.count_start))
    return len(used) + sum(int(lengths.sum()) for lengths in ragged)


def _trees_that_fit(forest: Forest, named: Longs, room: int) -> Longs:
    """The named trees, and as many as fit of the others, spread along the front."""
    small = np.flatnonzero(forest.measures.nodes <= min(room // 2, _MOST_NODES))
    named = np.intersect1d(named, small)
    while len(named) and _entries(forest, named) > room:
        named = np.delete(named, forest.measures.nodes[named].argmax())
    candidates = np.intersect1d(sample_indices(len(forest)), small)
    most = MAX_POINTS
    while most:
        trees = np.union1d(named, candidates[sample_indices(len(candidates), most)])
        if _entries(forest, trees) <= room:
            return trees
        most = min(most, len(candidates)) // 2
    return named


def page_forest(forest: Forest, named: list[int], room: int, conditions: PageConditions) -> dict[str, Any]:
    """`roots` is -1 for a point whose tree did not fit into `room` entries."""
    requested = np.array(named, dtype=np.int64)
    points, held = (
        np.union1d(sample_indices(len(forest)), requested),
        _trees_that_fit(forest, requested, room),
    )
    kept = forest.select(held)
    roots = np.full(len(points), -1)
    roots[np.searchsorted(points, held)] = kept.roots
    return {
        "size": len(forest),
        "has_costs": forest.nodes.costs is not None,
        "positions": points.tolist(),
        "roots": roots.tolist(),
        "measures": {name: getattr(forest.measures, name)[points].tolist() for name in _MEASURES},
        "decisions": list(map(printable, forest.schema.decisions)),
        "attributes": [printable(attribute.name) for attribute in forest.schema.attributes],
        "gini_decrease": compute_gini_decreases(kept.nodes).round(6).tolist(),
        "branch_condition": conditions.of_branches(kept),
        **{name: getattr(kept.nodes, name).tolist() for name in _COLUMNS},
    }
