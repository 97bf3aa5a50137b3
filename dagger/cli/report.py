"""`report`: write a result's page and plots."""

from pathlib import Path

import click

from dagger.output.ownership import check_ownership
from dagger.report.page import REPORT_FILE, write_report
from dagger.report.plots import list_plot_files, write_plots
from dagger.result.store import load_result
from dagger.wording import printable


@click.command("report")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Write here instead.")
def command(folder: Path, out: Path | None) -> None:
    """Write report.html for the result in DIR, and its fronts as SVG and PNG."""
    result = load_result(folder)
    # No exclusive claim: a report may be written while its run continues.
    check_ownership(out or folder, [REPORT_FILE, *list_plot_files(result)])
    for path in (write_report(result, out or folder), *write_plots(result, out or folder)):
        click.echo(printable(str(path)))
