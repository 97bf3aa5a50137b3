"""The tree that meets `--min-recall` where the usual default does not."""

from collections.abc import Mapping

import numpy as np

from dagger.tree.forest import Forest


def find_recall_tree(
    fronts: Mapping[str, Forest], node_count: int, decision: str, recall: float
) -> tuple[Forest, int] | None:
    """Of the first front that has trees with that recall, the one whose size is nearest `node_count`."""
    for front in fronts.values():
        for index in np.abs(front.measures.nodes - node_count).argsort(kind="stable").tolist():
            if front.tree(index).recalls()[decision] >= recall:
                return front, index
    return None
