"""Where a threshold lies between two neighbouring values."""

import math
from decimal import ROUND_CEILING, Context, Decimal

import numpy as np

from dagger.arrays import Floats
from dagger.table.schema import Attribute, Schema
from dagger.tree.nodes import Nodes

_WIDE = Context(prec=60, rounding=ROUND_CEILING)
_MICROSECOND = Decimal("0.000001")


def threshold(attribute: Attribute, below: int, above: int) -> float:
    """The t of `x < t`, midway between two codes' values. For an ordered attribute, x and t are codes."""
    if isinstance(attribute.values, tuple):
        return float((below + above + 1) // 2)
    lower, upper = float(attribute.values[below]), float(attribute.values[above])
    if not math.isfinite(lower):
        return upper
    # Midway between the numbers as they are written: 0.15 for 0.1 and 0.2, where floats give
    # 0.15000000000000002. Decimals do not overflow either.
    middle = _WIDE.divide(_WIDE.add(Decimal(repr(lower)), Decimal(repr(upper))), 2)
    if attribute.kind in ("date", "time"):
        middle = _WIDE.quantize(middle, _MICROSECOND)  # dates print no finer
    return float(middle) if lower < float(middle) < upper else upper


def thresholds(schema: Schema, nodes: Nodes) -> Floats:
    """[node] its threshold, or NaN if it has none."""
    found = np.full(len(nodes.attribute), np.nan)
    cut = np.flatnonzero(nodes.below >= 0)
    keys = list(
        zip(*(part[cut].tolist() for part in (nodes.attribute, nodes.below, nodes.above)), strict=True)
    )
    known = {key: threshold(schema.attributes[key[0]], key[1], key[2]) for key in set(keys)}
    found[cut] = [known[key] for key in keys]
    return found
