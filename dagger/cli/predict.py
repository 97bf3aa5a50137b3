"""`predict`: a table with a tree's decision for each row."""

from pathlib import Path

import click

from dagger.cli.help import Command
from dagger.cli.printing import print_lines
from dagger.cli.table_options import prediction_options
from dagger.cli.tree_choice import chosen_tree
from dagger.report.predictions import prediction_lines
from dagger.table.apply import read_rows
from dagger.table.options import TableOptions
from dagger.tree.tree import Tree
from dagger.wording import printable


@click.command("predict", cls=Command)
@chosen_tree
@click.argument("table", type=click.Path(path_type=Path))
@click.option("--probabilities", is_flag=True, help="Add each decision's share of the leaf's rows.")
@click.option("--raw", is_flag=True, help="Leave cells that a spreadsheet would run as formulas as they are.")
@prediction_options
def command(tree: Tree, table: Path, probabilities: bool, raw: bool, table_options: TableOptions) -> None:
    """Print TABLE as CSV, with a last column `prediction` from a tree of the result in DIR."""
    rows = read_rows(table, tree.schema, table_options)
    for message in (
        *rows.source.notes,
        *(f"Warning: {warning}" for warning in tree.get_unseen_warnings(rows)),
    ):
        click.echo(printable(message), err=True)
    print_lines(prediction_lines(tree, rows, probabilities=probabilities, raw=raw))
