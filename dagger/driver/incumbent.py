"""The best trees found so far. Rank 0 keeps them, and they only ever improve."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dagger.objectives import MAX_LOSS, Objective
from dagger.result.result import Result
from dagger.result.store import save_result
from dagger.tree.forest import Forest, join
from dagger.wording import counted

_SHOWN_NODE_COUNTS = (7, 15, 31, 63)
_MAX_SAVING_FRACTION = 0.05


def select_pareto_front(forest: Forest, objective: Objective) -> Forest:
    measures = forest.measures
    losses = [measures.lm if objective.kind == MAX_LOSS else measures.named(objective.leaf_loss)]
    losses += [measures.named(objective.then)] if objective.then else []
    size = measures.named(objective.size) if objective.size else np.zeros(len(forest), int)
    loss = np.unique(np.column_stack(losses), axis=0, return_inverse=True)[1].reshape(-1)
    order = np.lexsort((*(measures.named(tie) for tie in reversed(objective.ties)), loss, size))
    kept = order[np.diff(np.minimum.accumulate(loss[order]), prepend=len(forest)) < 0]
    if objective.only_least_error:
        kept = kept[measures.error_units[kept] == measures.error_units.min()]
    return forest.select(kept)


class Incumbent:
    def __init__(self, result: Result, directory: Path | None) -> None:
        self.result, self._directory, self._saved_result = result, directory, result
        self.save_seconds = self._save_time = 0.0

    def update(self, **fields: Any) -> None:
        self.result = replace(self.result, **fields)

    def add_trees(self, forests: dict[str, Forest], objectives: dict[str, Objective]) -> None:
        fronts = dict(self.result.fronts)
        for name in filter(forests.__contains__, objectives):
            forest = forests[name]
            fronts[name] = (
                select_pareto_front(join([fronts[name], forest]), objectives[name])
                if name in fronts
                else forest
            )
        self.update(fronts=fronts)

    def describe(self) -> str:
        """A few points of the first front; for `optimize`, the costs that it minimises."""
        name, front = next(iter(self.result.fronts.items()))
        nodes, errors = front.measures.nodes, front.measures.errors
        if by := self.result.options.by:
            costs = ", ".join(f"{cost} {round(front.measures.named(cost)[0].item(), 4):,}" for cost in by)
            return f"best: {costs}, with {counted(int(errors[0]), 'error')}"
        shown = {
            len(front) - 1,
            *(nodes.searchsorted(_SHOWN_NODE_COUNTS, "right") - 1 if name == "gm" else ()),
        }
        first, *others = sorted(shown)
        rest = "".join(f", {errors[index]:,} at {nodes[index]:,}" for index in others)
        return f"best: {counted(int(errors[first]), 'error')} at {counted(int(nodes[first]), 'node')}{rest}"

    def save(self, only_if_cheap: bool = False) -> None:
        started = time.monotonic()
        is_costly = self.save_seconds > _MAX_SAVING_FRACTION * (started - self._save_time)
        if self._directory is None or self._saved_result is self.result or (only_if_cheap and is_costly):
            return
        save_result(self.result, self._directory)
        self._saved_result, self._save_time = self.result, time.monotonic()
        self.save_seconds = self._save_time - started
