"""Laying out text for a terminal."""

from collections.abc import Iterable


def aligned(table: list[list[str]]) -> list[str]:
    """The first column to the left, and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return [
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=True)]).rstrip()
        for name, *cells in table
    ]


def spaced(paragraphs: Iterable[list[str]]) -> list[str]:
    """With a blank line between those that are not empty."""
    return [line for paragraph in paragraphs if paragraph for line in ("", *paragraph)][1:]
