"""The families that `--splits` can name. Each says which splits of an attribute a subtable may use.

A new one is an entry in SPLIT_FAMILIES: the options, the engine and its optimizations all follow from it.
"""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class SplitFamily:
    two_way: bool  # by a threshold or a subset of the values present; otherwise one branch per value
    slack: float = math.inf  # a two-way split's impurity is at most this many times its attribute's least

    @property
    def ranks_splits(self) -> bool:
        return self.two_way and self.slack < math.inf

    @property
    def has_every_two_way_split(self) -> bool:
        return self.two_way and not self.ranks_splits


SPLIT_FAMILIES = {
    "best-binary": SplitFamily(two_way=True, slack=1),
    "each-value": SplitFamily(two_way=False),
    "all-binary": SplitFamily(two_way=True),
}
