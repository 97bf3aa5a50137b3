"""Small pieces of messages and summaries."""

import shlex
from collections.abc import Iterable

MOST_LISTED = 8


def listed(items: Iterable[str], most: int = MOST_LISTED) -> str:
    every = list(items)
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if len(every) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """With control characters spelt out, so that a table's text cannot drive the terminal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def quoted(text: str) -> str:
    """A cell or a name inside a message, cut short if it is long."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def argument(name: str) -> str:
    """A column's name as it is typed after an option."""
    return shlex.quote(name)


def size_text(size: float) -> str:
    """Bytes, in the units that `--memory-limit` takes."""
    return f"{size / 2**30:,.1f}G" if size >= 2**30 else f"{size / 2**20:,.0f}M"


def duration_text(seconds: float) -> str:
    whole = int(seconds)
    return f"{seconds:.0f} s" if whole < 100 else f"{whole // 3600}:{whole // 60 % 60:02}:{whole % 60:02}"


def round_for_display(value: float) -> float:
    """To 12 significant digits, which hides the rounding error of a product; an int if that is whole."""
    rounded = float(f"{value:.12g}")
    return int(rounded) if rounded.is_integer() and rounded < 2**53 else rounded
