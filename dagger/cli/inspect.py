"""`inspect`: how a table is read."""

import json

import click

from dagger.cli.help import Command
from dagger.cli.table_options import table_options
from dagger.table.options import TableOptions


@click.command("inspect", cls=Command)
@click.argument("table")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@table_options
def command(table: str, as_json: bool, table_options: TableOptions) -> None:
    """Show how TABLE is read: its types, missing values, conflicting rows and least possible error."""
    from dagger.table.read import read_table
    from dagger.table.survey import survey, survey_lines

    found = survey(read_table(table, table_options))
    click.echo(json.dumps(found, indent=2) if as_json else "\n".join(survey_lines(found)))
