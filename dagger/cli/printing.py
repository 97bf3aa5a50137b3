"""Writing a command's output."""

import sys
from collections.abc import Iterable

from dagger.errors import DaggerError
from dagger.wording import printable


def print_lines(lines: Iterable[str]) -> None:
    """Files and pipes get the text exactly, in UTF-8. A terminal gets control characters spelt out."""
    if sys.stdout.isatty():
        lines = map(printable, lines)
    try:
        sys.stdout.buffer.writelines(f"{line}\n".encode() for line in lines)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise  # click ends quietly, as after `| head`
    except OSError as error:
        raise DaggerError(f"cannot write to standard output: {error.strerror}") from error
