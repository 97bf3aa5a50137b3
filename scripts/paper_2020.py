"""Rebuild the study of Azad (2020), binary against each-value splits, and print its figures beside ours.

    mpirun -n 2 python scripts/paper_2020.py DATA [--out DIR]

DATA holds the tables as CSV; docs/papers.md says where to get them. Repeat the command to go on after a stop.
"""

import tomllib
from pathlib import Path

import click
import numpy as np
from published.beside import SavedGrids, beside

from dagger.cli.main import launch_command
from dagger.cli.search_options import budget_options
from dagger.cluster.launch import get_communicator
from dagger.errors import InputError
from dagger.options import Budget, SearchOptions
from dagger.study.comparison import Comparison, compare
from dagger.study.comparison_grids import MEASURES, by_table, change_by_table
from dagger.study.comparison_report import write_comparison
from dagger.study.diagrams import write_critical_difference
from dagger.study.grid import Grid, figure
from dagger.study.methods import SearchMethod
from dagger.study.ranking import rank_methods
from dagger.table.options import TableOptions
from dagger.table.read import read_table

PUBLISHED = tomllib.loads((Path(__file__).parent / "published" / "2020.toml").read_text(encoding="utf-8"))
TABLES = (
    "balance-scale", "breast-cancer", "car", "hayes-roth", "house-votes-84", "iris", "lenses", "lymphography",
    "nursery", "shuttle-landing-control", "soybean-small", "spect-test", "tic-tac-toe", "zoo",
)  # fmt: skip
NUMERIC = ("iris",)  # the other tables' numbers are codes for categories
ALGORITHMS = ("gm", "lm", "glm")
FAMILIES = ("best-binary", "each-value")
FIGURES = {"nodes": 5, "gm": 6, "lm": 7}  # the paper's critical-difference diagrams for each measure


def pair(comparison: Comparison, algorithm: str) -> Comparison:
    return comparison.among([f"{algorithm}/{family}" for family in FAMILIES])


def side_by_side(title: str, columns: dict[str, Grid]) -> Grid:
    """The first column of figures from each grid."""

    def lines(part: str) -> list:
        return [
            [same[0][0], *(row[1] for row in same)]
            for same in zip(*(getattr(grid, part) for grid in columns.values()), strict=True)
        ]

    return Grid(title, ("table", *columns), lines("rows"), lines("totals"))


def table_3(comparison: Comparison) -> Grid:
    described = comparison.described
    rows = [[name, figure(t["rows"], "d"), figure(t["attributes"], "d")] for name, t in described.items()]
    return Grid("Table 3: the data sets", ("table", "rows", "attributes"), rows)


def table_4(comparison: Comparison) -> Grid:
    columns = {
        f"{algorithm.upper()}: {measure}": by_table(pair(comparison, algorithm), measure)
        for algorithm in ALGORITHMS
        for measure in FIGURES
    }
    return side_by_side("Table 4: the three algorithms with binary splits", columns)


def table_5(comparison: Comparison) -> Grid:
    columns = {
        f"{name.upper()}: {measure}": change_by_table(pair(comparison, name), measure, f"{name}/each-value")
        for name in ALGORITHMS
        for measure in FIGURES
    }
    return side_by_side("Table 5: binary less each-value splits", columns)


def quoted_figures(comparison: Comparison) -> Grid:
    def line(table: str, method: str) -> list:
        chosen = comparison.tables if table == "mean" else [table]
        ours = np.mean(
            [[comparison.records[t, method][measure] for measure in FIGURES] for t in chosen], axis=0
        )
        return [
            f"{table}, {method}",
            *map(beside, ours.tolist(), PUBLISHED[table][method].split(), strict=True),
        ]

    rows = [line(t, method) for t in comparison.tables if t in PUBLISHED for method in PUBLISHED[t]]
    means = [line("mean", method) for method in PUBLISHED["mean"]]
    note = f"Our means are over these {len(comparison.tables)} tables, which may not be the paper's 14."
    return Grid("Section 4: the figures that the text quotes", ("tree", *FIGURES), rows, means, [note])


def diagrams(comparison: Comparison) -> Grid:
    rows = []
    for measure, number in FIGURES.items():
        for algorithm, letter in zip(ALGORITHMS, "abc", strict=True):
            two = pair(comparison, algorithm)
            ranking = rank_methods(two.scores(measure))
            title = f"{MEASURES[measure][0]}, {algorithm.upper()} algorithm"
            write_critical_difference(two.methods, ranking, title, two.folder / f"figure-{number}{letter}")
            ours, theirs = ranking.differ(0, 1), algorithm in PUBLISHED["significant"][measure]
            verdict = f"{'yes' if ours else 'no'} [{'yes' if theirs else 'no'}]" + " !" * (ours != theirs)
            figures = (*ranking.mean_ranks, ranking.critical_difference, ranking.p_value)
            name = f"{number}{letter}: {measure}, {algorithm.upper()} algorithm"
            rows.append([name, *(figure(value, ".3f") for value in figures), verdict])
    header = ("figure", *FAMILIES, "critical difference", "Friedman p", "significant")
    return Grid("Figures 5 to 7: mean ranks, and whether they differ at level 0.05", header, rows)


def report(comparison: Comparison, missing: list[str]) -> None:
    write_comparison(comparison, against="gm/each-value")
    grids = SavedGrids(comparison.folder)
    cut = sorted({table for (table, _), record in comparison.records.items() if not record["exact"]})
    warning = [f"Not exact for {', '.join(cut)}: repeat the command to go on."] if cut else []
    grids.show(table_3(comparison), "table-3")
    parts = {"table-4": table_4, "table-5": table_5, "section-4": quoted_figures}
    for name, make in (parts | {"figures-5-to-7": diagrams} if len(comparison.tables) > 1 else parts).items():
        grid = make(comparison)
        grids.show(grid._replace(notes=[*grid.notes, *warning]), name)
    click.echo("Figure 4, the fronts of each table, is in fronts/.")
    grids.close(missing)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@budget_options
def main(data: Path, budget: Budget, out: Path | None) -> None:
    communicator = get_communicator()
    files = {name: data / f"{name}.csv" for name in TABLES}
    present = {name: path for name, path in files.items() if path.exists()}
    if not present:
        raise InputError(f"none of the paper's tables is in {data}; looked for {files['car']} and others")

    def read_tables() -> dict:
        return {
            name: read_table(path, TableOptions(missing="mode", categorical=() if name in NUMERIC else "all"))
            for name, path in present.items()
        }

    methods = [SearchMethod(algorithm, family) for algorithm in ALGORITHMS for family in FAMILIES]
    comparison = compare(
        read_tables, methods, SearchOptions(), budget, out or Path("runs/paper-2020"), communicator
    )
    missing = [str(path) for name, path in files.items() if name not in present]
    communicator.call_on_root(lambda: report(comparison, missing))


if __name__ == "__main__":
    launch_command(main, searches=True)
