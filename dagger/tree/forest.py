"""Many trees over one table, sharing their subtrees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dagger.arrays import Ints
from dagger.table.rows import Rows
from dagger.table.schema import Schema
from dagger.tree.graph import concatenate, extract
from dagger.tree.measures import Measures, measure
from dagger.tree.nodes import Nodes
from dagger.tree.routing import reach, routes_of
from dagger.tree.tree import Tree


@dataclass(frozen=True, eq=False)
class Forest:
    schema: Schema
    nodes: Nodes
    roots: Ints  # [tree]
    # Kept so that predicting again and again does not extract and prepare the tree each time.
    _last_tree: dict[int, Tree] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.roots)

    def __iter__(self) -> Iterator[Tree]:
        return map(self.tree, range(len(self)))

    def __getitem__(self, index: int) -> Tree:
        return self.tree(index)

    def __repr__(self) -> str:
        return f"<Forest of {len(self)} trees for {self.schema.target!r}>"

    @cached_property
    def measures(self) -> Measures:
        return measure(self.nodes, self.roots)

    def tree(self, index: int) -> Tree:
        last = self._last_tree.get(index) or Tree(self.schema, extract(self.nodes, self.roots[[index]])[0])
        self._last_tree.clear()
        self._last_tree[index] = last
        return last

    def select(self, indexes: Sequence[int] | np.ndarray) -> Forest:
        """These trees in this order, without the nodes that only other trees use."""
        return Forest(self.schema, *extract(self.nodes, self.roots[np.asarray(indexes, dtype=np.intp)]))

    def decide(self, rows: Rows) -> Iterator[Ints]:
        """For each tree in turn, [row] the predicted decision's number."""
        routes = routes_of(self.schema, self.nodes)
        for root, depth in zip(self.roots.tolist(), self.measures.depth.tolist(), strict=True):
            yield self.nodes.decision.take(reach(routes, root, depth, rows.values))


def join(forests: Sequence[Forest]) -> Forest:
    """All the trees of forests over the same table, in order."""
    nodes, offsets = concatenate([forest.nodes for forest in forests])
    roots = [forest.roots + offset for forest, offset in zip(forests, offsets, strict=True)]
    return Forest(forests[0].schema, nodes, np.concatenate(roots))
