"""`compare`: several methods over several tables, with the papers' kinds of table and diagram."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product, starmap
from pathlib import Path
from typing import Any

import click

from dagger.cli.help import Command
from dagger.cli.main import STARTED
from dagger.cli.printing import print_lines
from dagger.cli.search_options import budget_options
from dagger.cli.table_options import table_options
from dagger.cluster.launch import get_communicator
from dagger.criteria.impurity import IMPURITIES
from dagger.errors import InputError
from dagger.options import FAMILIES, UNCERTAINTIES, Budget, SearchOptions, checked_choices
from dagger.study.methods import ALGORITHMS, GreedyMethod, Method, SearchMethod
from dagger.table.options import APPROACHES, TableOptions
from dagger.table.table import Table

_MINUTES = 10
# Each kind of method has one for every combination of these: (option, choices, default).
_LISTS: dict[Callable[..., Method], Sequence[tuple[str, Sequence[str], str]]] = {
    SearchMethod: (
        ("algorithms", ALGORITHMS, "gm,lm,glm"),
        ("splits", FAMILIES, "best-binary,each-value"),
        ("uncertainty", UNCERTAINTIES, "abs"),
    ),
    GreedyMethod: (
        ("heuristics", UNCERTAINTIES, "misclassification"),
        ("approaches", APPROACHES, "mvd,mcd,gd"),
        ("impurity", IMPURITIES, "weighted-sum"),
    ),
}


def _method_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for kind, lists in reversed(_LISTS.items()):
        for name, choices, default in reversed(lists):
            what = "Searches" if kind is SearchMethod else "Algorithm U"
            text = f"{what}: any of {', '.join(choices)} (default: {default})."
            command = click.option(f"--{name}", multiple=True, metavar="A,B", help=text)(command)
    return command


@click.command(
    "compare", cls=Command, epilog=f"All the searches share the time limit, which is {_MINUTES}m by default."
)
@click.argument("tables", metavar="TABLE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@_method_options
@click.option("--against", metavar="METHOD", help="What changes are measured from (default: the first).")
@click.option("--alpha", type=click.FloatRange(1e-6, 0.5), default=0.05, show_default=True,
              help="The tests' level of significance.")  # fmt: skip
@click.option("--max-depth", type=int, metavar="D", help="Searches: at most D splits on any path.")
@click.option("--max-nodes", type=int, metavar="K", help="Searches: at most K nodes, leaves included.")
@click.option("--min-leaf", type=int, default=1, metavar="N", help="Searches: at least N rows in each leaf.")
@budget_options
@table_options
def command(
    tables: tuple[Path, ...], against: str | None, alpha: float, max_depth: int | None, max_nodes: int | None,
    min_leaf: int, budget: Budget, out: Path | None, table_options: TableOptions, **lists: tuple[str, ...],
) -> None:  # fmt: skip
    """Run methods over tables, and write tables of results, rank tests and diagrams.

    The methods are every algorithm with every family of splits, such as gm/best-binary; or, if an option of
    algorithm U is given, every heuristic with every approach, such as gini/mvd. Give options of both kinds
    for both. Repeat the command to go on after a stop.
    """
    from dagger.study.comparison import compare
    from dagger.study.comparison_report import comparison_lines, write_comparison

    methods, communicator = _methods(lists), get_communicator()
    names = [method.name for method in methods]
    if against is not None and against not in names:
        raise InputError(f"--against takes one of this study's methods, {', '.join(names)}; not {against!r}")
    limits = SearchOptions(max_depth=max_depth, max_nodes=max_nodes, min_leaf=min_leaf)
    if limits != SearchOptions() and not any(isinstance(method, SearchMethod) for method in methods):
        raise InputError("--max-depth, --max-nodes and --min-leaf limit searches; algorithm U has no limits")
    budget = replace(budget, time_limit=budget.time_limit or 60 * _MINUTES)
    comparison = compare(
        lambda: _read(tables, table_options), methods, limits, budget, out, communicator, STARTED
    )

    def tell() -> None:
        rankings = write_comparison(comparison, against or names[0], alpha)
        print_lines(comparison_lines(comparison, rankings))

    communicator.call_on_root(tell)


def _methods(given: dict[str, tuple[str, ...]]) -> list[Method]:
    kinds = [kind for kind, lists in _LISTS.items() if any(given[name] for name, _, _ in lists)]
    methods: list[Method] = []
    for kind in kinds or [SearchMethod]:
        lists = (
            checked_choices(name, ",".join(given[name] or [default]), choices)
            for name, choices, default in _LISTS[kind]
        )
        methods += starmap(kind, product(*lists))
    return list({method.name: method for method in methods}.values())


def _read(paths: Sequence[Path], options: TableOptions) -> dict[str, Table]:
    """By name; or by path, where files share a name."""
    from dagger.table.read import read_table

    tables: dict[Path, Table] = {}
    for path in paths:
        if path.resolve() in map(Path.resolve, tables):
            raise InputError(f"{path} is given twice, and would count twice in the tests")
        try:
            tables[path] = read_table(path, options)
        except InputError as error:
            raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from error
    uses = Counter(table.name for table in tables.values())
    return {table.name if uses[table.name] == 1 else str(path): table for path, table in tables.items()}
