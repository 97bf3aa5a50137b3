"""Exports of 21-node trees on public tables: agreement with `predict`, and the picture's fit on a slide."""

import csv
import warnings
from pathlib import Path
from xml.etree import ElementTree

import duckdb

import dagger
from dagger.errors import ExportWarning
from scripts.benchmarks.common import target

TABLES = (
    "applied/telco", "applied/german-credit", "applied/mammography", "uci/adult", "uci/magic", "uci/wdbc",
    "uci/yeast", "uci/letter", "uci/mushroom", "clean/car", "clean/nursery", "numeric/bean",
)  # fmt: skip
SLIDE_SIZE, MIN_SLIDE_SCALE = (1280, 720), 0.85  # at which the text is still 10 pixels high


def count_mismatches(tree, path: Path) -> int:
    """Over the Python export, and two dialects in DuckDB with inferred types and with text columns."""
    module: dict = {}
    exec(tree.export("python"), module)
    with path.open(newline="", encoding="utf-8") as file:
        outputs = [list(map(module["predict"], csv.DictReader(file)))]
    for dialect in ("portable", "duckdb"):
        query = (
            f"SELECT {tree.export('sql', dialect=dialect)} FROM read_csv(?, header = true, all_varchar = ?)"
        )
        for as_text in (False, True):
            outputs.append([value for (value,) in duckdb.execute(query, [str(path), as_text]).fetchall()])
    expected = tree.predict(path)
    return sum(int((expected != output).sum()) for output in outputs)


def main(shared: Path) -> bool:
    warnings.simplefilter("ignore", ExportWarning)
    print(f"{'table':24}{'nodes':>6}{'depth':>6}{'mismatches':>11}{'slide scale':>12}")
    mismatch_counts, scales = [], []
    for name in TABLES:
        path = shared / "data" / f"{name}.csv"
        tree = dagger.solve(path, max_nodes=21, fronts="gm", time_limit=3).tree("best")
        picture = ElementTree.fromstring(tree.export("svg"))
        sizes = (float(picture.get(key)) for key in ("width", "height"))
        scales.append(min(1, *(limit / size for limit, size in zip(SLIDE_SIZE, sizes, strict=True))))
        mismatch_counts.append(count_mismatches(tree, path))
        print(f"{name:24}{tree.nodes:6}{tree.depth:6}{mismatch_counts[-1]:11}{scales[-1]:12.2f}")
    agrees = target("every export agrees with predict on every row", not any(mismatch_counts))
    fits = target(
        f"every picture fits a slide at a scale of {MIN_SLIDE_SCALE}", min(scales) >= MIN_SLIDE_SCALE
    )
    return agrees and fits
