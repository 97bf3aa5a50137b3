"""The options of every command that searches."""

from pathlib import Path
from typing import Any

import click

from dagger.cli.bundles import Decorator, bundled
from dagger.options import FAMILIES, FRONTS, UNCERTAINTIES, Budget, SearchOptions


class Raw(click.ParamType):
    """Passed on as given, for the options' own class to check. A settings file may give lists and numbers."""

    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return int(value) if isinstance(value, str) and value.isdecimal() and len(value) < 20 else value


def _option(name: str, metavar: str, help: str) -> Decorator:
    return click.option(name, type=Raw(), metavar=metavar, help=help)


_TREES = (
    click.option(
        "--splits", type=click.Choice(FAMILIES), help="The family of splits (default: best-binary)."
    ),
    click.option("--uncertainty", type=click.Choice(UNCERTAINTIES), help="What ranks splits (default: abs)."),
    _option("--max-depth", "D", "Only trees with at most D splits on any path."),
    _option("--min-leaf", "N", "Only trees with at least N rows in each leaf."),
    _option("--max-branches", "K", "One beam pass, over each subtable's K best splits."),
)
_FRONTS = (
    _option("--max-nodes", "K", "Only trees with at most K nodes, leaves included."),
    _option("--fronts", "A,B", f"Any of {', '.join(FRONTS)} (default: gm,lm)."),
)
_CV = click.option(
    "--cv/--no-cv", default=None, help="Whether to size the default tree by cross-validation (default: yes)."
)
_LIMITS = (
    _option("--time-limit", "TIME", "For this launch: seconds, 90m, 4h or [D-]HH:MM:SS."),
    _option("--memory-limit", "SIZE", "For each node, such as 8G (default: most of what is free)."),
    _option("--checkpoint-every", "SECONDS", "The time between checkpoints (default: 300)."),
)
_OUT = click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="The folder to work in.")

# Each gives the command its options as one argument: `options`, or `budget`. `out` is passed as it is.
tree_options = bundled(SearchOptions, "options", _TREES)
search_options = bundled(SearchOptions, "options", (*_TREES, *_FRONTS))
run_options = bundled(SearchOptions, "options", (*_TREES, *_FRONTS, _CV))
limit_options = bundled(Budget, "budget", _LIMITS)
budget_options = bundled(Budget, "budget", (_OUT, *_LIMITS))
