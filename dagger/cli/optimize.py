"""`optimize`: the best of the trees that make the fewest errors."""

import json
from pathlib import Path
from typing import Any

import click

from dagger.cli.help import Command
from dagger.cli.search_options import budget_options, tree_options
from dagger.cli.searching import report_and_exit, run_search
from dagger.cli.table_options import table_options
from dagger.options import COSTS, Budget, SearchOptions
from dagger.result.result import Result
from dagger.result.store import json_count
from dagger.table.options import TableOptions
from dagger.table.table import Table


@click.command("optimize", cls=Command)
@click.argument("table", type=click.Path(path_type=Path))
@click.option("--by", required=True, metavar="A,B", help=f"What to minimise, in turn: {', '.join(COSTS)}.")
@click.option("--json", "as_json", is_flag=True, help="Print the tree's measures as one JSON object.")
@tree_options
@budget_options
@table_options
def command(
    table: Path,
    as_json: bool,
    options: SearchOptions,
    budget: Budget,
    out: Path | None,
    table_options: TableOptions,
) -> None:
    """Of the trees for TABLE with the least possible error, find the best, and count those as good."""

    def read() -> Table:
        from dagger.table.read import read_table

        return read_table(table, table_options)

    result, folder = run_search(read, options, budget, out)
    report_and_exit(result, folder, (lambda: [json.dumps(_record(result, folder))]) if as_json else None)


def _record(result: Result, folder: Path) -> dict[str, Any]:
    assert result.optimum
    greedy = result.named.get("greedy")
    return result.named["optimal"].record() | {
        "by": result.optimum["by"],
        "count": json_count(result.optimum["count"]),
        "exact": result.exact,
        "limits": result.limits,
        "greedy": greedy and greedy.record(),
        "folder": str(folder),
    }
