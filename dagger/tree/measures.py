"""The sizes and error rates of trees."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from dagger.arrays import Floats, Longs, entries
from dagger.tree.brier import compute_leaf_losses, get_brier_scale
from dagger.tree.graph import inner_layers
from dagger.tree.nodes import Nodes
from dagger.wording import round_for_display

_FLOATS_ARE_EXACT = 2**26  # different fractions with smaller denominators are different floats


class Measures(NamedTuple):
    """One entry for each tree."""

    nodes: Longs
    leaves: Longs
    errors: Longs
    rows: Longs
    depth: Longs
    path_length: Longs  # summed over rows
    worst_errors: Longs  # of the leaf with the highest error rate; of several, the one with most rows
    worst_rows: Longs
    # The same four as `errors`, `rows` and the worst leaf's, in cost units. Without costs, a row is a unit.
    error_units: Longs
    row_units: Longs
    worst_error_units: Longs
    worst_row_units: Longs
    brier_units: Longs  # see `tree.brier`
    brier: Floats  # the mean over rows

    @property
    def inner_nodes(self) -> Longs:
        return self.nodes - self.leaves

    @property
    def gm(self) -> Floats:
        return self.error_units / self.row_units

    @property
    def lm(self) -> Floats:
        return self.worst_error_units / self.worst_row_units

    @property
    def avg_depth(self) -> Floats:
        return self.path_length / self.rows

    def named(self, name: str) -> np.ndarray:
        """The measure that an objective or `--by` calls this. An additive loss is in the search's units."""
        losses = {"errors": self.error_units, "brier": self.brier_units}
        return losses[name] if name in losses else getattr(self, name.replace("-", "_"))

    def take(self, trees: np.ndarray) -> Measures:
        return Measures(*(column[trees] for column in self))

    def record(self, tree: int, cost_unit: float | None = None) -> dict[str, int | float]:
        """One tree's measures as JSON values."""
        one = Measures(*(column[tree].item() for column in self))
        names = ("nodes", "errors", "gm", "lm", "depth", "avg_depth", "leaves", "rows")
        cost = {"cost": round_for_display(self.error_units.item(tree) * cost_unit)} if cost_unit else {}
        return {name: getattr(one, name) for name in names} | cost


def _by_error_rate(errors: Longs, rows: Longs) -> Longs:
    if rows.max(initial=0) < _FLOATS_ARE_EXACT:
        return np.lexsort((rows, errors / rows))
    pairs = list(zip(errors.tolist(), rows.tolist(), strict=True))
    rank = {pair: at for at, pair in enumerate(sorted(set(pairs), key=lambda p: (Fraction(*p), p[1])))}
    return np.argsort([rank[pair] for pair in pairs])


def measure(nodes: Nodes, roots: np.ndarray) -> Measures:
    is_leaf = nodes.attribute < 0
    ranked = np.flatnonzero(is_leaf)
    node_error_units, row_units = (nodes.errors, nodes.rows) if nodes.costs is None else nodes.costs.T
    ranked = ranked[_by_error_rate(node_error_units[ranked], row_units[ranked])]
    size = np.ones(len(is_leaf), dtype=np.int64)
    leaves = is_leaf.astype(np.int64)
    errors, error_units = nodes.errors * leaves, node_error_units * leaves
    brier_scale = get_brier_scale(int(nodes.rows.max(initial=1)))
    brier_units = compute_leaf_losses(nodes, brier_scale)
    path_length = nodes.rows * (1 - leaves)
    depth, worst = np.zeros_like(size), np.zeros_like(size)
    worst[ranked] = np.arange(len(ranked))
    for layer in reversed(inner_layers(nodes)):
        positions, start = entries(nodes.child_start, layer)
        children, first = nodes.children[positions].astype(np.intp), start[:-1]
        for total in (size, leaves, errors, error_units, brier_units, path_length):
            total[layer] += np.add.reduceat(total[children], first)
        depth[layer] = np.maximum.reduceat(depth[children], first) + 1
        worst[layer] = np.maximum.reduceat(worst[children], first)
    worst_leaf = ranked[worst[roots]]
    return Measures(
        nodes=size[roots],
        leaves=leaves[roots],
        errors=errors[roots],
        rows=nodes.rows[roots],
        depth=depth[roots],
        path_length=path_length[roots],
        worst_errors=nodes.errors[worst_leaf],
        worst_rows=nodes.rows[worst_leaf],
        error_units=error_units[roots],
        row_units=row_units[roots],
        worst_error_units=node_error_units[worst_leaf],
        worst_row_units=row_units[worst_leaf],
        brier_units=brier_units[roots],
        brier=brier_units[roots] / brier_scale / nodes.rows[roots],
    )
