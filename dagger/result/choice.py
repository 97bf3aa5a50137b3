"""The GM, LM and GLM algorithms: which point of a front to take. Every choice is exact."""

from fractions import Fraction

import numpy as np

from dagger.arrays import Longs
from dagger.objectives import get_front_axes
from dagger.tree.measures import Measures

_ROUNDING = 1 + 1e-9


def _nearest_origin(nodes: Longs, errors: Longs, rows: Longs) -> int:
    """Floats only rule out the points that are clearly farther, or clearly not the highest."""

    def rate(at: int) -> Fraction:
        return Fraction(errors.item(at), rows.item(at))

    rates, most_nodes = errors / rows, int(nodes.max())
    highest = max(map(rate, np.flatnonzero(rates * _ROUNDING >= rates.max()).tolist())) or 1
    distances = (nodes / most_nodes) ** 2 + (rates / float(highest)) ** 2
    return min(
        np.flatnonzero(distances <= distances.min() * _ROUNDING).tolist(),
        key=lambda at: (Fraction(nodes.item(at), most_nodes) ** 2 + (rate(at) / highest) ** 2, nodes[at]),
    )


def gm_point(front: Measures) -> int:
    return _nearest_origin(front.nodes, front.error_units, np.ones_like(front.errors))


def lm_point(front: Measures) -> int:
    return _nearest_origin(front.nodes, front.worst_error_units, front.worst_row_units)


def glm_point(lm_front: Measures, gm_nodes: int) -> int:
    return int(np.argmin(np.abs(lm_front.nodes - gm_nodes)))  # the first of a tie has fewer nodes


def point_within(name: str, front: Measures, most_nodes: int) -> int | None:
    """The best point of the front called `name` that has at most so many nodes."""
    small = np.flatnonzero(front.nodes <= most_nodes)
    if not len(small):
        return None
    return int(small[0] if get_front_axes(name)[1] == "nodes" else small[-1])
