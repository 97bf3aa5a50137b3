"""Confidence intervals of the decisions' shares, and attribute importances."""

import math

import numpy as np

from dagger.arrays import Floats, entries
from dagger.tree.graph import inner_layers
from dagger.tree.nodes import Nodes

Z_95 = 1.959963984540054  # the standard normal distribution's 0.975 quantile
_DECISION_BATCH_SIZE = 32  # bounds the memory of a dense [node, decision] array


def compute_interval(count: float, row_count: float) -> tuple[float, float]:
    """The 95% Wilson score interval of `count` / `row_count`. SciPy's takes a second to import."""
    center, denominator = count + Z_95**2 / 2, row_count + Z_95**2
    radius = Z_95 * math.sqrt(count * (row_count - count) / row_count + Z_95**2 / 4)
    low, high = (center - radius) / denominator, (center + radius) / denominator
    return low if count else 0.0, high if count < row_count else 1.0


def compute_gini_decreases(nodes: Nodes) -> Floats:
    """[node] its rows times its Gini index, minus the same for its children. 0 at a leaf."""
    layers = [(layer, *entries(nodes.child_start, layer)) for layer in reversed(inner_layers(nodes))]
    owners = np.repeat(np.arange(len(nodes.rows)), np.diff(nodes.count_start))
    decreases, decision_count = np.zeros(len(nodes.rows)), int(nodes.count_decision.max(initial=-1)) + 1
    for first in range(0, decision_count, _DECISION_BATCH_SIZE):
        counts = np.zeros((len(nodes.rows), min(_DECISION_BATCH_SIZE, decision_count - first)))
        in_batch = (nodes.count_decision >= first) & (nodes.count_decision < first + _DECISION_BATCH_SIZE)
        counts[owners[in_batch], nodes.count_decision[in_batch] - first] = nodes.count_rows[in_batch]
        for layer, edges, offsets in layers:
            children, parents = nodes.children[edges], np.repeat(layer, np.diff(offsets))
            counts[layer] = np.add.reduceat(counts[children], offsets[:-1])
            # The decrease equals the variance between the children, which rounding cannot make negative.
            gaps = counts[children] / nodes.rows[children, None] - counts[parents] / nodes.rows[parents, None]
            variances = nodes.rows[children] * np.square(gaps).sum(axis=1)
            decreases[layer] += np.add.reduceat(variances, offsets[:-1])
    return decreases


def compute_importances(nodes: Nodes, attribute_count: int) -> Floats:
    """[attribute] its share of the Gini decrease of the tree at node 0. All 0 if there is no decrease."""
    path_counts = np.eye(1, len(nodes.rows))[0]  # a shared node counts once for each path to it
    for layer in inner_layers(nodes):
        edges, offsets = entries(nodes.child_start, layer)
        np.add.at(path_counts, nodes.children[edges], np.repeat(path_counts[layer], np.diff(offsets)))
    decreases = path_counts * compute_gini_decreases(nodes)
    totals = np.bincount(nodes.attribute + 1, decreases, attribute_count + 1)[1:]
    return totals / (totals.sum() or 1)
