"""A table of results, written for a terminal, as CSV, as Markdown or as LaTeX. Users' text stays text."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dagger.files import write_atomically
from dagger.report.predictions import as_text
from dagger.report.terminal import aligned
from dagger.wording import printable


class Figure(NamedTuple):
    value: float | None  # CSV gets it unrounded
    text: str


Cell = str | Figure


class Grid(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    totals: Sequence[Sequence[Cell]] = ()  # the rows under a rule
    notes: Sequence[str] = ()  # not in CSV


def figure(value: float | None, form: str) -> Figure:
    return Figure(value, "" if value is None else format(value, form))


_LATEX = {
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    **{sign: "{" + sign + "}" for sign in "[]*`'"},  # after a line break, [ and * would be its arguments
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
}


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(str.maketrans(_LATEX)))


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$!#@:{}]|(?<=www)\.", r"\\\g<0>", printable(text))


def _texts(grid: Grid) -> list[list[str]]:
    rows = (grid.header, *grid.rows, *grid.totals)
    return [[cell if isinstance(cell, str) else cell.text for cell in row] for row in rows]


def terminal_lines(grid: Grid) -> list[str]:
    rows = [list(map(printable, row)) for row in _texts(grid)]
    return [printable(grid.title), *aligned(rows), *map(printable, grid.notes)]


def as_csv(grid: Grid) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [as_text(printable(cell)) if isinstance(cell, str) else cell.value for cell in row]
        for row in (grid.header, *grid.rows, *grid.totals)
    )
    return text.getvalue()


def as_markdown(grid: Grid) -> str:
    header, *rows = (f"| {' | '.join(map(markdown_text, row))} |" for row in _texts(grid))
    table = "\n".join([header, "|---|" + "---:|" * (len(grid.header) - 1), *rows])
    return "\n\n".join([f"**{markdown_text(grid.title)}**", table, *map(markdown_text, grid.notes)]) + "\n"


def _latex_heading(name: str) -> str:
    """The parts of a method's name are stacked, to keep its column narrow."""
    parts = list(map(latex_text, name.split("/")))
    return parts[0] if len(parts) == 1 else r"\shortstack[r]{" + r"\\".join(parts) + "}"


def as_latex(grid: Grid) -> str:
    names, *body = _texts(grid)
    cells = [map(_latex_heading, names), *(map(latex_text, row) for row in body)]
    header, *rows = (" & ".join(row) + r" \\" for row in cells)
    lines = [
        r"\begin{table}",
        r"\centering",
        r"\caption{" + latex_text(" ".join([f"{grid.title}.", *grid.notes])) + "}",
        r"\begin{tabular}{l" + "r" * (len(grid.header) - 1) + "}",
        *(r"\hline", header, r"\hline", *rows[: len(grid.rows)], r"\hline"),
        *([*rows[len(grid.rows) :], r"\hline"] if grid.totals else []),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def write_grid(grid: Grid, folder: Path, name: str) -> None:
    for suffix, render in (("csv", as_csv), ("md", as_markdown), ("tex", as_latex)):
        write_atomically(folder / f"{name}.{suffix}", render(grid).encode())
