"""The Brier loss of leaves, as integers.

A leaf of n rows, c of which hold a decision, has the loss Σ c(n - c) / n. That sum is its numerator. The loss
is scaled and rounded up, so rounding never makes a split better than its parent as a leaf.
"""

import math

import numpy as np

from dagger.arrays import Longs
from dagger.tree.nodes import Nodes

_MAX_SCALED_ROWS = 2**46  # leaves room for 2**16 decisions in each row


def get_brier_scale(row_count: int) -> int:
    """A multiple of as many small leaf sizes as fit, so that their losses are exact."""
    limit, multiple, size = max(_MAX_SCALED_ROWS // row_count, 1), 1, 2
    while size <= row_count and math.lcm(multiple, size) <= limit:
        multiple, size = math.lcm(multiple, size), size + 1
    return limit // multiple * multiple


def scale_brier[Count: (int, Longs)](numerator: Count, row_count: Count, scale: int) -> Count:
    """Also compiled into the kernels."""
    return numerator // row_count * scale + (numerator % row_count * scale + row_count - 1) // row_count


def compute_leaf_losses(nodes: Nodes, scale: int) -> Longs:
    """[node] 0 at an inner node."""
    owners = np.repeat(np.arange(len(nodes.rows)), np.diff(nodes.count_start))
    numerators = np.zeros(len(nodes.rows), np.int64)
    np.add.at(numerators, owners, nodes.count_rows * (nodes.rows[owners] - nodes.count_rows))
    return scale_brier(numerators, nodes.rows, scale)
