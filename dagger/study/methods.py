"""The methods that a comparison runs: an algorithm on a split family, or algorithm U on a merged table."""

from dataclasses import dataclass, replace
from typing import Any

from dagger.families import SPLIT_FAMILIES
from dagger.options import COSTS, SearchOptions
from dagger.result.result import Result

Record = dict[str, Any]  # a tree's measures, and whether it is "exact"

_PICKS = ("gm", "lm", "glm", "best")
ALGORITHMS = (*_PICKS, "greedy", *(f"least-{cost}" for cost in COSTS))


@dataclass(frozen=True)
class SearchMethod:
    algorithm: str
    splits: str
    uncertainty: str = "abs"

    @property
    def family(self) -> str:
        return self.splits if self._ranking == "abs" else f"{self.splits}/{self._ranking}"

    @property
    def _ranking(self) -> str:
        """Only a greedy tree and a family such as best-binary depend on how binary splits are ranked."""
        family = SPLIT_FAMILIES[self.splits]
        ranks = family.ranks_splits or (family.two_way and self.algorithm == "greedy")
        return self.uncertainty if ranks else "abs"

    @property
    def name(self) -> str:
        return f"{self.algorithm}/{self.family}"

    @property
    def picks_from_fronts(self) -> bool:
        """Such algorithms share one search for each family."""
        return self.algorithm in _PICKS

    def search(self, limits: SearchOptions) -> SearchOptions:
        options = replace(limits, splits=self.splits, uncertainty=self._ranking)
        if self.algorithm == "greedy":  # every search begins with it, so the narrowest will do
            return replace(options, fronts=("gm",), max_branches=1)
        if self.picks_from_fronts:
            return replace(options, fronts=("gm", "lm"))
        return replace(options, fronts=(), by=(self.algorithm.removeprefix("least-"),))

    def record(self, result: Result) -> Record:
        """Its tree's measures, from the result of its search."""
        if self.algorithm == "greedy":
            grown = result.fronts["greedy"].measures
            return grown.record(-1) | {"exact": "greedy" in result.baselines}
        point = result.named[self.algorithm if self.picks_from_fronts else "optimal"]
        return point.record() | {"exact": result.exact}


@dataclass(frozen=True)
class GreedyMethod:
    heuristic: str
    approach: str
    impurity: str = "weighted-sum"

    @property
    def name(self) -> str:
        name = f"{self.heuristic}/{self.approach}"
        return name if self.impurity == "weighted-sum" else f"{name}/{self.impurity}"


Method = SearchMethod | GreedyMethod
