"""Whole-array operations on shared nodes. They go a layer at a time, and never expand a tree."""

from collections.abc import Sequence

import numpy as np

from dagger.arrays import Ints, Longs, compute_offsets, entries
from dagger.tree.nodes import Nodes

PER_NODE = ("attribute", "below", "above", "decision", "rows", "errors")
RAGGED = {
    "child_start": ("children",),
    "route_start": ("route_code", "route_child"),
    "count_start": ("count_decision", "count_rows"),
}


def _distinct(indexes: np.ndarray) -> np.ndarray:
    ordered = np.sort(indexes)  # several times as fast as the hashing in np.unique
    return ordered[np.diff(ordered, prepend=-1) != 0]


def distinct_pairs(major: Longs, minor: Longs) -> tuple[Longs, Longs]:
    """One position of each distinct pair, in sorted order, and each position's place among those."""
    order = major.argsort()
    is_new = np.ones(len(order), np.bool_)
    majors, minors = major[order], minor[order]
    is_new[1:] = majors[1:] != majors[:-1]
    if ((minors[1:] != minors[:-1]) > is_new[1:]).any():  # seldom: the second sort is the slower
        order = order[np.lexsort((minors, majors))]
        is_new[1:] |= np.diff(minor[order]) != 0
    place = np.empty(len(order), np.int64)
    place[order] = is_new.cumsum() - 1
    return order[is_new], place


def inner_layers(nodes: Nodes) -> list[np.ndarray]:
    """The inner nodes in groups, each after the groups that hold its parents."""
    waiting = np.bincount(nodes.children, minlength=len(nodes.attribute))
    inner = nodes.attribute >= 0
    layers = []
    layer = np.flatnonzero((waiting == 0) & inner)
    while len(layer):
        layers.append(layer)
        children = nodes.children[entries(nodes.child_start, layer)[0]]
        np.subtract.at(waiting, children, 1)
        layer = _distinct(children[(waiting[children] == 0) & inner[children]])
    return layers


def reachable(nodes: Nodes, roots: np.ndarray) -> Longs:
    """The nodes of the trees at `roots`, ascending."""
    seen = np.zeros(len(nodes.attribute), dtype=np.bool_)
    layer = _distinct(roots)
    while len(layer):
        seen[layer] = True
        children = nodes.children[entries(nodes.child_start, layer)[0]]
        layer = _distinct(children[~seen[children]])
    return np.flatnonzero(seen)


def take(nodes: Nodes, kept: np.ndarray) -> Nodes:
    """These nodes, with their children numbered as before."""
    fields = {name: getattr(nodes, name)[kept] for name in PER_NODE}
    for start, names in RAGGED.items():
        positions, fields[start] = entries(getattr(nodes, start), kept)
        fields |= {name: getattr(nodes, name)[positions] for name in names}
    return Nodes(**fields, costs=None if nodes.costs is None else nodes.costs[kept])


def extract(nodes: Nodes, roots: np.ndarray) -> tuple[Nodes, Ints]:
    """The nodes that `roots` reach, in the same order, and the roots' places among them."""
    kept = reachable(nodes, roots)
    place = np.empty(len(nodes.attribute), dtype=np.int32)
    place[kept] = np.arange(len(kept))
    taken = take(nodes, kept)
    return taken._replace(children=place[taken.children]), place[roots]


def concatenate(parts: Sequence[Nodes], move: bool = True) -> tuple[Nodes, Ints]:
    """All the parts' nodes, and where each part's begin. To `move`, children count within a part."""
    offsets = compute_offsets(np.array([len(part.attribute) for part in parts]))[:-1].astype(np.int32)
    moved = [p._replace(children=p.children + at * move) for p, at in zip(parts, offsets, strict=True)]
    fields: dict[str, np.ndarray] = {}
    for name, arrays in zip(Nodes._fields, zip(*moved, strict=True), strict=True):
        if name in RAGGED:
            fields[name] = compute_offsets(np.concatenate([np.diff(start) for start in arrays]))
        elif arrays[0] is not None:
            fields[name] = np.concatenate(arrays)
    return Nodes(**fields), offsets
