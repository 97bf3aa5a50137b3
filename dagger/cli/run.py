"""`run`: the main job."""

from pathlib import Path

import click

from dagger.cli.help import Command
from dagger.cli.main import STARTED
from dagger.cli.search_options import budget_options, run_options
from dagger.cli.searching import report_and_exit, run_search
from dagger.cli.settings import settings_option
from dagger.cli.table_options import table_options
from dagger.options import Budget, SearchOptions
from dagger.table.options import TableOptions
from dagger.table.table import Table


@click.command("run", cls=Command)
@click.argument("table", required=False, type=click.Path(path_type=Path))
@settings_option
@run_options
@budget_options
@table_options
@click.option(
    "--min-recall", metavar="CLASS=R", help="Find the class weight that gives this training recall."
)
def command(
    table: Path | None,
    options: SearchOptions,
    budget: Budget,
    out: Path | None,
    table_options: TableOptions,
    min_recall: str | None,
) -> None:
    """Find the fronts of tree size against error for TABLE, and a tree for every point.

    It works in runs/NAME-HASH unless --out says otherwise. Repeat the command to go on after a stop.
    """

    def read() -> Table:
        from dagger.table.example import balance_scale
        from dagger.table.read import read_table

        if table is not None:
            return read_table(table, table_options)
        click.echo("No table was given, so this is the built-in balance-scale example.", err=True)
        return balance_scale(table_options)

    def read_with_costs() -> Table:
        from dagger.study.min_recall import apply_min_recall

        return apply_min_recall(read(), str(min_recall), options, budget, STARTED)

    report_and_exit(*run_search(read if min_recall is None else read_with_costs, options, budget, out))
