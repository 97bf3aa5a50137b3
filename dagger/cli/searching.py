"""What `run`, `optimize` and `resume` share: starting a search on the launch's ranks, and reporting it."""

from collections.abc import Callable
from pathlib import Path

import click

from dagger.cli.main import STARTED
from dagger.cli.printing import print_lines
from dagger.cluster.launch import get_communicator
from dagger.driver.limits import INTERRUPTIONS
from dagger.errors import RESUME_ME, DaggerError
from dagger.options import Budget, SearchOptions
from dagger.result.result import Result
from dagger.table.table import Table


def run_search(
    read_table: Callable[[], Table], options: SearchOptions, budget: Budget, out: Path | None
) -> tuple[Result, Path]:
    """Return the result and its directory. Only rank 0 calls `read_table`."""
    from dagger.driver.identity import get_default_directory
    from dagger.table.describe import describe

    communicator, table, description = get_communicator(), None, None

    def read_input() -> Path:
        nonlocal table, description
        table = read_table()
        description = describe(table)
        return out or get_default_directory(description, options)

    directory = communicator.call_on_root(read_input)

    from dagger.driver.solve import solve_table

    result = solve_table(
        table,
        options,
        budget,
        directory,
        communicator,
        verbose=True,
        started=STARTED,
        description=description,
    )
    return result, directory


def report_and_exit(
    result: Result, directory: Path, get_lines: Callable[[], list[str]] | None = None
) -> None:
    """Write the report, print the summary or `get_lines()`, and exit."""

    def report_result() -> None:
        from dagger.report.page import refresh_report
        from dagger.report.summary import summary_lines

        try:
            refresh_report(result, directory)
        except DaggerError as error:  # the result is saved, and a job script still needs the exit status
            click.echo(f"Warning: {error}", err=True)
        print_lines(get_lines() if get_lines else summary_lines(result, directory))

    get_communicator().call_on_root(report_result)
    click.get_current_context().exit(RESUME_ME if result.stop_reason in INTERRUPTIONS else 0)
