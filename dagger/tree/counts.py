"""How the training rows' decisions fall into a tree's leaves."""

import numpy as np

from dagger.arrays import Longs, entries
from dagger.tree.nodes import Nodes


def _leaf_counts(nodes: Nodes, root: int) -> tuple[np.ndarray, np.ndarray, Longs]:
    """Under `root`, for each leaf and each decision in it: the leaf, the decision and its rows."""
    layer, leaves = np.array([root]), []
    while len(layer):
        leaves.append(layer[nodes.attribute[layer] < 0])
        layer = nodes.children[entries(nodes.child_start, layer)[0]]
    leaf = np.concatenate(leaves)
    positions, start = entries(nodes.count_start, leaf)
    return np.repeat(leaf, np.diff(start)), nodes.count_decision[positions], nodes.count_rows[positions]


def confusion(nodes: Nodes, decisions: int) -> dict[tuple[int, int], int]:
    """The rows for each (decision held, decision predicted) that has any."""
    leaf, held, rows = _leaf_counts(nodes, 0)
    cells, cell = np.unique(held.astype(np.int64) * decisions + nodes.decision[leaf], return_inverse=True)
    totals = np.zeros(len(cells), dtype=np.int64)
    np.add.at(totals, cell, rows)
    return {divmod(key, decisions): total for key, total in zip(cells.tolist(), totals.tolist(), strict=True)}


def decision_rows(nodes: Nodes, wanted: np.ndarray, decisions: int) -> Longs:
    """[wanted node, decision] the rows that hold it."""
    counts = np.zeros((len(wanted), decisions), dtype=np.int64)
    positions, start = entries(nodes.count_start, wanted)
    owner = np.repeat(np.arange(len(wanted)), np.diff(start))
    counts[owner, nodes.count_decision[positions]] = nodes.count_rows[positions]
    for at in np.flatnonzero(nodes.attribute[wanted] >= 0):
        _, held, rows = _leaf_counts(nodes, wanted[at])
        np.add.at(counts[at], held, rows)
    return counts
