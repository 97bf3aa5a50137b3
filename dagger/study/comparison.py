"""Every method on every table. Each search and greedy tree is kept, so a study goes on where it stopped."""

import contextlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dagger.arrays import Floats
from dagger.cluster.communicator import Communicator
from dagger.errors import InputError
from dagger.greedy.algorithm_u import algorithm_u, bins_advice
from dagger.options import Budget, SearchOptions
from dagger.result.result import Result
from dagger.study.directory import (
    claim_study_directory,
    get_study_settings,
    hash_values,
    make_file_name,
    write_json,
)
from dagger.study.methods import GreedyMethod, Method, Record, SearchMethod
from dagger.study.searches import Search, run_searches, say, stop_if_asked
from dagger.table.describe import describe
from dagger.table.merge import merge_rows
from dagger.table.table import Table
from dagger.tree.measures import Measures

_SECONDS_TO_WRITE = 5.0  # the tables and diagrams


@dataclass(frozen=True)
class Comparison:
    folder: Path
    described: dict[str, dict[str, Any]]  # by table, as `describe` gives it
    methods: tuple[str, ...]
    records: dict[tuple[str, str], Record]  # by table and method
    fronts: dict[str, dict[str, Result]]  # by table, then by family
    searches: list[Result]

    @property
    def tables(self) -> tuple[str, ...]:
        return tuple(self.described)

    def scores(self, measure: str) -> Floats:
        """[table, method]"""
        return np.array([[self.records[t, m][measure] for m in self.methods] for t in self.tables], float)

    def among(self, methods: Sequence[str]) -> Comparison:
        return replace(self, methods=tuple(methods))


def compare(
    read_tables: Callable[[], Mapping[str, Table]],
    methods: Sequence[Method],
    limits: SearchOptions,
    budget: Budget,
    out: Path | None,
    communicator: Communicator,
    started: float | None = None,
) -> Comparison:
    """Collective. Rank 0 calls `read_tables`, for the tables by name. `limits` binds only the searches."""
    tables: list[Table] = []
    searching = {method: method.search(limits) for method in methods if isinstance(method, SearchMethod)}
    growing = [method for method in methods if isinstance(method, GreedyMethod)]

    def begin() -> tuple[Path, dict[str, dict[str, Any]], dict[tuple[str, str], Record]]:
        named = read_tables()
        tables.extend(named.values())
        described = {name: describe(table) for name, table in named.items()}
        digests = {name: each["hash"] for name, each in described.items()}
        identity = hash_values(get_study_settings(limits), digests, sorted(method.name for method in methods))
        folder = out or Path("runs", f"compare-{identity[:8]}")
        claim.enter_context(
            claim_study_directory(folder, {"command": "compare", **get_study_settings(limits)}, digests)
        )
        greedy = {}
        for name, table in named.items() if growing else ():
            say(f"{name}, algorithm U", *bins_advice(described[name]))
            for method in growing:
                greedy[name, method.name] = _greedy_record(name, table, digests[name], method, folder)
        return folder, described, greedy

    with contextlib.ExitStack() as claim:
        folder, described, records = communicator.call_on_root(begin)
        searches = {}
        for position, (name, description) in enumerate(described.items()):
            for method, options in searching.items():
                kind = method.family if method.picks_from_fronts else method.name
                identity = hash_values(description["hash"], get_study_settings(options))[:8]
                place = f"{make_file_name(name)}-{make_file_name(kind)}-{identity}"
                searches[name, options] = Search(
                    f"{name}, {kind}", position, options, folder / "runs" / place
                )
        found = run_searches([*searches.values()], tables, budget, communicator, started, _SECONDS_TO_WRITE)
    results = dict(zip(searches, found, strict=True))

    fronts: dict[str, dict[str, Result]] = {name: {} for name in described}
    for name in described:
        for method, options in searching.items():
            records[name, method.name] = method.record(results[name, options])
            if method.picks_from_fronts:
                fronts[name][method.family] = results[name, options]
    names = tuple(method.name for method in methods)
    return Comparison(folder, described, names, records, fronts, found)


def _greedy_record(name: str, table: Table, digest: str, method: GreedyMethod, folder: Path) -> Record:
    path = folder / "greedy" / f"{make_file_name(name)}-{hash_values(digest, method.name)}.json"
    with contextlib.suppress(OSError, ValueError, TypeError):  # what is missing or damaged is made again
        measures = Measures(
            **{key: np.array([value]) for key, value in dict(json.loads(path.read_bytes())).items()}
        )
        return measures.record(0) | {"exact": True}
    stop_if_asked()
    try:
        merged = table if method.approach == "keep" else merge_rows(table, method.approach)
        measures = algorithm_u(merged, method.heuristic, method.impurity).measures
    except InputError as error:
        reason = str(error).replace("--decisions", "--approaches")  # a study's name for that option
        raise InputError(f"{name}, {method.name}: {reason}") from error
    write_json(path, {key: column.item() for key, column in measures._asdict().items()})
    return measures.record(0) | {"exact": True}
