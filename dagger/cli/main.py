"""The command line: find the command, run it, turn failures into one message and an exit status."""

import contextlib
import importlib
import io
import os
import sys
import time
import traceback
from typing import TYPE_CHECKING

import click

from dagger import __version__
from dagger.cli.help import write_terms
from dagger.cluster import launch, signals
from dagger.errors import RESUME_ME, DaggerError, InputError

if TYPE_CHECKING:
    from dagger.cluster.communicator import Communicator

STARTED = time.monotonic()  # a launch's time limit counts from here

# Each is a module of this package with a click `command`, imported only when it is used.
COMMANDS = (
    "run", "resume", "status", "greedy", "optimize", "inspect",
    "show", "predict", "report", "evaluate", "compare",
)  # fmt: skip
_SEARCH_COMMANDS = ("run", "resume", "optimize", "evaluate", "compare")  # all ranks take part in these


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"dagger.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_terms(formatter)


@click.group(cls=Commands)
@click.version_option(__version__)
@click.pass_context
def commands(context: click.Context) -> None:
    """Find the smallest, most accurate decision trees of a table."""
    if (name := context.invoked_subcommand) not in _SEARCH_COMMANDS and launch.is_mpi_launch():
        raise InputError(
            f"`{name}` runs in a single process, so every rank would repeat it; start it without mpirun"
        )


def _run_command(command: click.Command, communicator: Communicator | None, is_root: bool) -> int:
    """Return the exit status. A failure on all ranks is reported once, by rank 0."""
    try:
        with communicator.abort_on_partial_failure() if communicator else contextlib.nullcontext():
            return command(standalone_mode=False) or 0
    except click.ClickException as error:
        if is_root:
            error.show()
        return error.exit_code
    except DaggerError as error:
        if is_root:
            click.echo(f"Error: {error}", err=True)
        return error.status
    except MemoryError as error:
        if is_root:
            click.echo(f"Error: out of memory ({str(error) or 'allocation failed'})", err=True)
        return 1
    except click.Abort:
        return 130


def _exit_during_startup() -> None:
    if launch.is_root_process():
        # sys.stderr is not reentrant, and this runs in a signal handler.
        os.write(2, b"\nA signal stopped the launch before its search began. Repeat the command to go on.\n")
        launch.abort_launch(RESUME_ME)
        os._exit(RESUME_ME)


def launch_command(command: click.Command, searches: bool) -> None:
    """Run `command` on this launch's ranks, and exit. If it `searches`, signals request a checkpoint."""
    if searches:
        signals.install_handlers(_exit_during_startup)
        # No search multiplies matrices, and idle BLAS threads would spin on the other ranks' cores.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from dagger.cluster.resources import has_address_space_limit

        if has_address_space_limit():  # Arrow's default allocator would reserve 1 GiB of it
            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    is_collective = searches or launch.is_mpi_launch()
    try:
        # Before anything else can fail: a launcher kills all ranks if one exits without initializing MPI.
        communicator = launch.try_get_communicator() if is_collective else None
        is_root = not is_collective or launch.is_root_process()
        with contextlib.redirect_stdout(sys.stdout if is_root else io.StringIO()):
            status = _run_command(command, communicator, is_root)
    except Exception:
        traceback.print_exc()
        launch.abort_launch(1)
        status = 1
    signals.ignore_signals()
    sys.exit(launch.reduce_exit_status(status) if is_collective else status)


def main() -> None:
    launch_command(commands, searches=len(sys.argv) > 1 and sys.argv[1] in _SEARCH_COMMANDS)
