"""`show`: print one tree of a result."""

import warnings

import click

from dagger.cli.help import Command
from dagger.cli.printing import print_lines
from dagger.cli.tree_choice import chosen_tree
from dagger.errors import ExportWarning
from dagger.tree.export.dialects import DIALECTS
from dagger.tree.export.sql import OUTPUTS
from dagger.tree.tree import EXPORTS, Tree


@click.command("show", cls=Command)
@chosen_tree
@click.option("--as", "form", type=click.Choice(list(EXPORTS)), default="text", help="Default: text.")
@click.option(
    "--dialect",
    type=click.Choice(list(DIALECTS), case_sensitive=False),
    help="SQL: the database. The default, portable, runs on SQLite, PostgreSQL and DuckDB.",
)
@click.option(
    "--output",
    type=click.Choice(OUTPUTS),
    help="SQL: what the expression returns: the decision (default), its probability, or the leaf's id.",
)
@click.option("--decision", metavar="NAME", help="SQL: return the probability of this decision instead.")
def command(tree: Tree, form: str, **options: str | None) -> None:
    """Print a tree of the result in DIR, to read, draw or run."""
    with warnings.catch_warnings(record=True, action="always", category=ExportWarning) as caught:
        lines = tree.export_lines(form, **options)
    print_lines(lines)
    for warning in caught or ():
        click.echo(f"Warning: {warning.message}", err=True)
