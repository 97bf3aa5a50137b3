"""The fronts that `--fronts` can ask for. Each trades a tree's size against its loss.

A new one is an entry in OBJECTIVES: the engine, result.json and the plots all follow from it.
"""

from dataclasses import dataclass

# How children combine: sizes and losses are sums; the loss is a maximum; the size is a maximum.
ADDITIVE, MAX_LOSS, MAX_SIZE = range(3)

# What a split adds to each measure: for itself, for each child, and for each row. A leaf adds nothing.
SPLIT_COSTS = {
    "depth": (1, 0, 0),
    "avg-depth": (0, 0, 1),
    "nodes": (0, 1, 0),
    "leaves": (-1, 1, 0),
    "inner-nodes": (1, 0, 0),
}


@dataclass(frozen=True)
class Objective:
    kind: int
    size: str | None  # a key of SPLIT_COSTS; None for a front of one point
    then: str | None = None  # a key of SPLIT_COSTS: the secondary loss, between trees with equal errors
    # Tie-breakers between the trees at a point, in order: "errors", "lm" or keys of SPLIT_COSTS.
    ties: tuple[str, ...] = ()
    only_least_error: bool = False
    leaf_loss: str = "errors"  # or "brier"

    @property
    def loss(self) -> str:
        return "lm" if self.kind == MAX_LOSS else self.then or self.leaf_loss


OBJECTIVES = {
    "gm": Objective(ADDITIVE, "nodes", ties=("lm",)),
    "lm": Objective(MAX_LOSS, "nodes", ties=("errors",)),
    "brier": Objective(ADDITIVE, "nodes", ties=("errors",), leaf_loss="brier"),
    "depth-errors": Objective(MAX_SIZE, "depth", ties=("nodes",)),
    "avg-depth-errors": Objective(ADDITIVE, "avg-depth", ties=("nodes",)),
    "depth-nodes": Objective(MAX_SIZE, "depth", then="nodes", only_least_error=True),
}


def build_lexicographic_objective(costs: tuple[str, ...]) -> Objective:
    """The objective of `optimize`: among the trees with the least errors, minimise `costs` in order."""
    first, *others = costs
    if first == "avg-depth":  # a front over path lengths would be as long as the table
        return Objective(MAX_SIZE, None, first, tuple(others), only_least_error=True)
    return Objective(
        MAX_SIZE if first == "depth" else ADDITIVE, first, None, tuple(others), only_least_error=True
    )


def get_front_axes(front: str) -> tuple[str, str]:
    """The measure names of a front's size and loss. The greedy and optimal trees use those of GM."""
    objective = OBJECTIVES.get(front, OBJECTIVES["gm"])
    return str(objective.size).replace("-", "_"), objective.loss.replace("-", "_")
