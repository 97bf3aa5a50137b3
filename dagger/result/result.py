"""What a search found: its fronts, a tree for every point, and the baselines."""

from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

from dagger.errors import InputError
from dagger.objectives import get_front_axes
from dagger.options import SearchOptions
from dagger.result.choice import glm_point, gm_point, lm_point, point_within
from dagger.result.cross_validation import CrossValidation
from dagger.result.recall import find_recall_tree
from dagger.tree.forest import Forest
from dagger.tree.tree import Tree
from dagger.wording import round_for_display

# A coordinate in result.json is one measure under its own name, but for these: {key: measure}.
_COORDINATES = {
    "lm": {"errors": "worst_errors", "rows": "worst_rows"},
    "avg_depth": {"avg_depth": "avg_depth", "path_length": "path_length"},
}


class Point(NamedTuple):
    """Where a tree is kept."""

    forest: Forest
    position: int

    def tree(self) -> Tree:
        return self.forest.tree(self.position)

    def record(self) -> dict[str, int | float]:
        return self.forest.measures.record(self.position, self.forest.schema.cost_unit)


@dataclass(frozen=True, eq=False)
class Result:
    fronts: dict[str, Forest]  # each by its first coordinate, ascending
    baselines: dict[str, Forest]  # one tree each
    exact: bool
    limits: list[str]  # what was cut, in sentences
    table: dict[str, Any]
    options: SearchOptions
    stats: dict[str, Any]
    identity: str
    _: KW_ONLY
    cross_validation: CrossValidation | None = None
    cv_stop_reason: str | None = None  # set if a limit or a signal stopped the cross-validation
    saved_default_name: str | None = None  # of a loaded result
    optimum: dict[str, Any] | None = None  # of `optimize`: "by", and the "count" of optimal trees
    versions: dict[str, str] = field(default_factory=dict)  # of a saved result: what made it
    proved_nodes: dict[str, int] = field(default_factory=dict)  # by front over nodes

    @cached_property
    def named(self) -> dict[str, Point]:
        """The chosen trees, then the baselines."""
        named = {}
        gm, lm = self.fronts.get("gm"), self.fronts.get("lm")
        main = gm or self.fronts.get("brier")
        if main and self.cross_validation:
            named["cv"] = Point(main, point_within("gm", main.measures, self.cross_validation.nodes) or 0)
        if gm:
            named["gm"] = Point(gm, gm_point(gm.measures))
        if lm:
            named["lm"] = Point(lm, lm_point(lm.measures))
        if gm and lm:
            named["glm"] = Point(lm, glm_point(lm.measures, int(named["gm"].record()["nodes"])))
        if main:
            named["best"] = Point(main, len(main) - 1)
        for name, front in self.fronts.items():
            if name not in ("gm", "lm", "greedy"):
                named[name] = Point(front, 0 if get_front_axes(name)[1] == "nodes" else len(front) - 1)
        if gm and (target := self.table.get("notes", {}).get("min_recall")):
            usual = named["best"] if self._is_limited else named.get("cv", named["gm"])
            if found := find_recall_tree(self.fronts, int(usual.record()["nodes"]), **target):
                named["recall"] = Point(*found)
        return named | {name: Point(forest, 0) for name, forest in self.baselines.items()}

    @property
    def _is_limited(self) -> bool:
        return self.options.max_nodes is not None or self.options.max_depth is not None

    @property
    def default_name(self) -> str:
        preferred = (
            self.saved_default_name,
            "recall",
            "optimal",
            "best" if self._is_limited else "cv",
            "gm",
            "lm",
        )
        return next(name for name in (*preferred, *self.named) if name is not None and name in self.named)

    @property
    def stop_reason(self) -> str | None:
        """Why the search or the cross-validation is unfinished; None for a finished run."""
        return self.stats.get("stopped") or self.cv_stop_reason

    @cached_property
    def trees(self) -> dict[str, Tree]:
        return {name: point.tree() for name, point in self.named.items()}

    def front(self, name: str) -> Forest:
        if name not in self.fronts:
            held = ", ".join(self.fronts) or f"no fronts, only the tree {', '.join(self.named)}"
            raise InputError(f"this result has no front {name!r}; it has {held}")
        return self.fronts[name]

    def points(self, front: str = "gm") -> list[dict[str, int | float]]:
        """A front's coordinates, as in result.json."""
        measures, (size, loss) = self.front(front).measures, get_front_axes(front)
        keys = _COORDINATES.get(size, {size: size}) | _COORDINATES.get(loss, {loss: loss})
        columns = (getattr(measures, measure).tolist() for measure in keys.values())
        points = [dict(zip(keys, point, strict=True)) for point in zip(*columns, strict=True)]
        if unit := self.front(front).schema.cost_unit:
            for point, units, rate in zip(points, measures.error_units.tolist(), measures.lm, strict=True):
                point |= {"lm": float(rate)} if loss == "lm" else {"cost": round_for_display(units * unit)}
        return points

    def tree(
        self,
        name: str | None = None,
        *,
        front: str | None = None,
        nodes: int | None = None,
        point: int | None = None,
    ) -> Tree:
        """A named tree; or a front's best with at most `nodes` nodes, or its `point`-th (from 1)."""
        if name is not None and (front, nodes, point) != (None, None, None):
            raise InputError("choose a tree by its name or by its position on a front, not both")
        if nodes is not None and point is not None:
            raise InputError("choose a tree by its nodes or by its point, not both")
        for option, given in (("nodes", nodes), ("point", point)):
            if given is not None and not isinstance(given, Integral):
                raise InputError(f"{option} takes a whole number; not {given!r}")
        if nodes is None and point is None:
            if front is not None:
                self.front(front)
            return self._get_named_tree(name or front or self.default_name)
        front = front or next(
            (key for key in ("gm", "lm", "brier", *self.fronts) if key in self.fronts), "gm"
        )
        forest = self.front(front)
        if nodes is not None:
            position = point_within(front, forest.measures, nodes)
            if position is None:
                least = forest.measures.nodes.min()
                raise InputError(
                    f"no tree of the {front} front has at most {nodes} nodes; the least is {least}"
                )
            return forest.tree(position)
        if point is None or not 1 <= point <= len(forest):
            raise InputError(f"the {front} front has points 1 to {len(forest)}, not {point}")
        return forest.tree(point - 1)

    def _get_named_tree(self, name: str) -> Tree:
        if name not in self.named:
            raise InputError(f"this result has no tree {name!r}; it has {', '.join(self.named)}")
        return self.named[name].tree()

    def __repr__(self) -> str:
        fronts = ", ".join(f"{name} ({len(front)} points)" for name, front in self.fronts.items())
        return f"<Result, {'exact' if self.exact else 'not exact'}: {fronts}>"
