"""The options that pick one tree of a saved result."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from dagger.report.wording import exactness
from dagger.result.store import load_result

_PARAMETERS = (
    click.argument("folder", metavar="DIR", type=click.Path(path_type=Path)),
    click.option("--tree", "name", metavar="NAME", help="cv, gm, lm, glm, best, greedy, greedy-mvd, ..."),
    click.option("--front", metavar="NAME", help="The front to pick from: gm (default), lm, greedy, ..."),
    click.option(
        "--nodes", type=click.IntRange(min=1), metavar="K", help="Its best tree of at most K nodes."
    ),
    click.option(
        "--point", type=click.IntRange(min=1), metavar="I", help="Its I-th tree, as in result.json."
    ),
)


def chosen_tree(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds DIR and the choice of a tree to a command, which gets one argument, `tree`."""

    @functools.wraps(command)
    def with_tree(folder: Path, name: str | None, **values: Any) -> Any:
        result = load_result(folder)
        tree = result.tree(name, **{key: values.pop(key) for key in ("front", "nodes", "point")})
        if not result.exact:
            click.echo(exactness(result)[0], err=True)
        return command(tree=tree, **values)

    for parameter in reversed(_PARAMETERS):
        with_tree = parameter(with_tree)
    return with_tree
