"""`resume`: going on with a run that was stopped."""

from pathlib import Path

import click

from dagger.cli.help import Command
from dagger.cli.main import STARTED
from dagger.cli.search_options import limit_options
from dagger.cli.searching import report_and_exit
from dagger.cluster.launch import get_communicator
from dagger.options import Budget


@click.command("resume", cls=Command)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@limit_options
def command(folder: Path, budget: Budget) -> None:
    """Go on with the run in DIR, on any number of ranks. The input file is not needed."""
    from dagger.driver.solve import resume_run

    report_and_exit(resume_run(folder, budget, get_communicator(), verbose=True, started=STARTED), folder)
