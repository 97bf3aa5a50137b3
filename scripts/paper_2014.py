"""Rebuild Tables 5 to 9 of Azad and Moshkov (2014), and print each published figure beside ours.

    python scripts/paper_2014.py DATA [--out DIR]

DATA holds the UCI tables in uci/ and Mulan's in multilabel/; docs/papers.md says where to get them.
"""

import tomllib
from pathlib import Path

import click
import numpy as np
from published.beside import SavedGrids, beside

from dagger.cli.main import launch_command
from dagger.cluster.communicator import Communicator
from dagger.cluster.launch import get_communicator
from dagger.errors import InputError
from dagger.options import Budget, SearchOptions
from dagger.study.comparison import Comparison, compare
from dagger.study.comparison_report import write_comparison
from dagger.study.grid import Grid
from dagger.study.methods import GreedyMethod
from dagger.table.merge import merge_rows
from dagger.table.options import TableOptions
from dagger.table.read import read_table
from dagger.table.table import Table

PUBLISHED = tomllib.loads((Path(__file__).parent / "published" / "2014.toml").read_text(encoding="utf-8"))
APPROACHES = ("mvd", "mcd", "gd")
COLUMNS = [(measure, approach) for measure in ("depth", "avg_depth", "nodes") for approach in APPROACHES]
# For each folder of data, the number of the paper's table that describes it, and that of each heuristic's.
NUMBERS = {
    "multilabel": (5, {"misclassification": 6}),
    "uci": (7, {"boundary-subtables": 8, "misclassification": 9}),
}


def read(data: Path, group: str, entry: dict) -> Table:
    options = TableOptions(drop=entry.get("removed", ()), missing="mode", categorical="all")
    return read_table(data / group / entry["file"], options)


def characteristics(number: int, tables: dict[str, Table], entries: dict) -> Grid:
    rows = []
    for name, table in tables.items():
        merged, entry = merge_rows(table, "mvd"), entries[name]
        spectrum = np.bincount(np.diff(merged.decision_start), minlength=11)[1 : len(entry["spectrum"]) + 1]
        sizes = map(
            beside, (merged.rows, len(merged.schema.attributes)), map(str, entry["size"]), strict=True
        )
        ours, theirs = (" ".join(map(str, counts)) for counts in (spectrum, entry["spectrum"]))
        rows.append([name, *sizes, f"{ours} [{theirs}]" + " !" * (ours != theirs)])
    return Grid(f"Table {number}: the MVD tables", ("table", "rows", "attributes", "spectrum"), rows)


def trees(number: int, heuristic: str, comparison: Comparison, entries: dict) -> Grid:
    values = [
        [comparison.records[name, f"{heuristic}/{approach}"][measure] for measure, approach in COLUMNS]
        for name in comparison.tables
    ]
    published = [entries[name][heuristic].split() for name in comparison.tables]
    rows = [
        [name, *map(beside, ours, theirs, strict=True)]
        for name, ours, theirs in zip(comparison.tables, values, published, strict=True)
    ]
    # The published figures are rounded, so their mean may differ from ours though each agrees: no mark.
    both = (np.array(figures, float).mean(axis=0) for figures in (values, published))
    means = ["mean", *map("{:.2f} [{:.2f}]".format, *both, strict=True)]
    header = ("table", *(f"{measure} {approach.upper()}" for measure, approach in COLUMNS))
    return Grid(f"Table {number}: algorithm U with the heuristic {heuristic}", header, rows, [means])


def rebuild(data: Path, group: str, entries: dict, grids: SavedGrids) -> None:
    number, heuristics = NUMBERS[group]
    tables = {name: read(data, group, entry) for name, entry in entries.items()}
    methods = [GreedyMethod(heuristic, approach) for heuristic in heuristics for approach in APPROACHES]
    comparison = compare(
        lambda: tables, methods, SearchOptions(), Budget(), grids.folder / group, Communicator()
    )
    write_comparison(comparison, against="misclassification/mvd")
    grids.show(characteristics(number, tables, entries), f"table-{number}")
    for heuristic, table_number in heuristics.items():
        grids.show(trees(table_number, heuristic, comparison, entries), f"table-{table_number}")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), default="runs/paper-2014", show_default=True)
def main(data: Path, out: Path) -> None:
    get_communicator().call_on_root(lambda: rebuild_all(data, SavedGrids(out)))  # algorithm U needs one rank


def rebuild_all(data: Path, grids: SavedGrids) -> None:
    files = {group: {n: data / group / e["file"] for n, e in PUBLISHED[group].items()} for group in NUMBERS}
    missing = sorted({str(path) for paths in files.values() for path in paths.values() if not path.exists()})
    if not any(path.exists() for paths in files.values() for path in paths.values()):
        raise InputError(f"none of the paper's tables is in {data}; looked for {missing[0]} and others")

    for group in NUMBERS:
        entries = {name: entry for name, entry in PUBLISHED[group].items() if files[group][name].exists()}
        if entries:
            rebuild(data, group, entries, grids)
    grids.close(missing)


if __name__ == "__main__":
    launch_command(main, searches=True)
