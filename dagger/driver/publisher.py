"""Between the searches and the saved result: trees and proofs go out, and upper bounds come in."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dagger.arrays import Longs
from dagger.driver.forecast import Forecast
from dagger.driver.incumbent import Incumbent
from dagger.driver.monitor import RunMonitor
from dagger.driver.progress import Progress
from dagger.driver.trees import build_forests, encode_front
from dagger.engine.reconstruction.trees import FrontTrees, get_root_points, reconstruct_trees
from dagger.engine.search.stages import StagedSearch
from dagger.table.schema import Schema


class Publisher:
    """Every method but `report_progress` is collective. Only rank 0 has `incumbent` and `schema`."""

    def __init__(
        self, search: StagedSearch, incumbent: Incumbent | None, schema: Schema | None, monitor: RunMonitor,
        progress: Progress, collect_stats: Callable[[], dict[str, Any]],
    ) -> None:  # fmt: skip
        self._search, self._incumbent, self._schema, self._monitor = search, incumbent, schema, monitor
        self._progress, self._collect_stats = progress, collect_stats
        self._communicator = monitor.communicator
        self._incumbent_fronts: list[Longs] = []  # encoded; empty unless the search is using cutoffs
        self._is_frozen, self.save_seconds = False, 0.0

    def seed_root(self) -> None:
        """Make the incumbent's losses upper bounds of the exact search's root."""
        search, incumbent = self._search, self._incumbent
        if search.sweep.strategy.uses_cutoffs and not self._is_frozen:
            fronts = (
                [
                    encode_front(search, index, incumbent.result.fronts[name])
                    for index, name in enumerate(search.names)
                ]
                if incumbent
                else []
            )
            self._incumbent_fronts = self._communicator.broadcast(fronts)
            for index, front in enumerate(self._incumbent_fronts):
                search.tighten_root(index, np.zeros(1, np.int64), front)

    def _list_unpublished_points(self, objective_index: int) -> Longs:
        """The proved points that are better than the incumbent's."""
        points = get_root_points(self._search, objective_index)
        proved_size = self._search.get_proved_size(objective_index)
        points = points[points[:, 0] <= (np.inf if proved_size is None else proved_size)]
        return points[points[:, 1] < self._incumbent_fronts[objective_index].take(points[:, 0], mode="clip")]

    def publish_proved_trees(self) -> Iterator[None]:
        trees = {}
        for index, name in enumerate(self._search.names if self._incumbent_fronts else ()):
            points = self._list_unpublished_points(index)
            if len(points) and (found := (yield from reconstruct_trees(self._search, index, points, False))):
                trees[name] = found
        self.publish_trees(trees)

    def publish_trees(self, trees: dict[str, FrontTrees]) -> None:
        if self._incumbent and self._schema:
            self._incumbent.add_trees(
                build_forests(trees, self._schema), self._search.sweep.problem.objectives
            )
            self._progress.update(best=self._incumbent.describe())
        self.seed_root()
        self.save(only_if_cheap=True)

    def update_proof(self) -> None:
        """A size counts as proved once the incumbent has the optimal tree of every size up to it."""
        search, proved_nodes = self._search, {}
        is_incomplete = self._communicator.allreduce_max(int(search.sweep.expander.is_incomplete.max()))[0]
        for index, name in enumerate(search.names if self._incumbent_fronts else ()):
            if search.sweep.objectives[index].size == "nodes":
                proved_size, unpublished = search.get_proved_size(index), self._list_unpublished_points(index)
                size = search.get_last_size() if proved_size is None else proved_size
                size = int(unpublished[0, 0]) - 1 if len(unpublished) else size
                proved_nodes[name] = 1 if is_incomplete else search.sweep.problem.convert_size_to_nodes(size)
        if self._incumbent:
            earlier = self._incumbent.result.proved_nodes  # proved before any split was left out
            proved_nodes = {name: max(count, earlier.get(name, 1)) for name, count in proved_nodes.items()}
            self._incumbent.update(proved_nodes=self._incumbent.result.proved_nodes | proved_nodes)
            self._progress.update(proved_nodes=self._incumbent.result.proved_nodes)

    def freeze_proof(self) -> None:
        """Before the exact search's nodes are released."""
        self.update_proof()
        self._incumbent_fronts, self._is_frozen = [], True

    def report_progress(self, forecast: Forecast | None) -> None:
        search, next_stage = self._search, None
        if forecast and search.sweep.objectives[0].size == "nodes":
            nodes = search.sweep.problem.convert_size_to_nodes(
                min(search.size_limit, int(search.max_sizes[0]))
            )
            next_stage = {"nodes": nodes, "seconds": round(forecast.next_stage_seconds, 1)}
        self._progress.update(next_stage=next_stage)

    def save(self, only_if_cheap: bool = False) -> None:
        self.update_proof()
        stats, started, incumbent = self._collect_stats(), time.monotonic(), self._incumbent
        if incumbent:
            incumbent.update(stats=stats)
        self._communicator.call_on_root(lambda: incumbent.save(only_if_cheap) if incumbent else None)
        self._monitor.finish_seconds = 2 * incumbent.save_seconds if incumbent else 0.0
        self.save_seconds += time.monotonic() - started
