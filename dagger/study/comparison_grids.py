"""The papers' kinds of table, from a comparison."""

from collections.abc import Sequence

import numpy as np

from dagger.arrays import Floats
from dagger.study.comparison import Comparison
from dagger.study.grid import Cell, Figure, Grid, figure
from dagger.study.ranking import Ranking
from dagger.wording import listed

# Each measure's title, and the decimals of one tree's value.
MEASURES = {
    "nodes": ("Nodes", 0),
    "gm": ("Global misclassification rate (GM)", 4),
    "lm": ("Local misclassification rate (LM)", 4),
    "depth": ("Depth", 0),
    "avg_depth": ("Average depth", 3),
}


def every_tree(comparison: Comparison) -> Grid:
    """One line for each table and method."""
    counts = ("rows", "errors", "leaves")
    rows: list[list[Cell]] = []
    for table in comparison.tables:
        for method in comparison.methods:
            record = comparison.records[table, method]
            figures = [figure(record[name], f".{decimals}f") for name, (_, decimals) in MEASURES.items()]
            figures += [figure(record[name], "d") for name in counts]
            rows.append([table, method, *figures, "yes" if record["exact"] else "no"])
    return Grid("Every tree", ("table", "method", *MEASURES, *counts, "exact"), rows)


def by_table(comparison: Comparison, measure: str) -> Grid:
    return _grid(comparison, MEASURES[measure][0], comparison.scores(measure), measure, "")


def change_by_table(comparison: Comparison, measure: str, against: str) -> Grid:
    """Each method's value less that of the method `against`."""
    scores, reference = comparison.scores(measure), comparison.methods.index(against)
    others = comparison.among([method for method in comparison.methods if method != against])
    changes = np.delete(scores - scores[:, [reference]], reference, axis=1)
    title = f"{MEASURES[measure][0]}, change against {against}"
    grid = _grid(others, title, changes, measure, "+", against)
    base = scores[:, reference].mean()
    percents = [float(100 * change / base) if base else None for change in changes.mean(axis=0)]
    last: list[Cell] = ["change of the mean (%)", *(figure(percent, "+.1f") for percent in percents)]
    return grid._replace(totals=[*grid.totals, last + [""] * (len(grid.header) - len(last))])


def _grid(comparison: Comparison, title: str, values: Floats, measure: str, sign: str, *also: str) -> Grid:
    """A column names the inexact searches, of these methods or `also`, so that no format loses them."""
    decimals = MEASURES[measure][1]
    methods = (*also, *comparison.methods)
    inexact = ([m for m in methods if not comparison.records[t, m]["exact"]] for t in comparison.tables)
    cut = ["all" if len(some) == len(methods) else " ".join(some) for some in inexact]
    rows: list[list[Cell]] = [
        [table, *(figure(value if decimals else round(value), f"{sign}.{decimals}f") for value in row)]
        for table, row in zip(comparison.tables, values.tolist(), strict=True)
    ]
    form = f".{decimals or 2}f"
    totals: list[list[Cell]] = [["mean", *(figure(mean, sign + form) for mean in values.mean(0).tolist())]]
    if len(rows) > 1:
        totals.append(["standard deviation", *(figure(s, form) for s in values.std(0, ddof=1).tolist())])
    header = ["table", *comparison.methods]
    if any(cut):
        header.append("not exact")
        rows = [[*row, names] for row, names in zip(rows, cut, strict=True)]
        totals = [[*row, ""] for row in totals]
    return Grid(title, header, rows, totals)


def mean_ranks(methods: Sequence[str], rankings: dict[str, Ranking]) -> Grid:
    """Each measure's ranks, and its tests."""
    tests = list(rankings.values())
    rows: list[list[Cell]] = [
        [method, *(figure(test.mean_ranks[position], ".3f") for test in tests)]
        for position, method in enumerate(methods)
    ]
    totals: list[list[str | Figure]] = [
        ["Friedman statistic", *(figure(test.statistic, ".3f") for test in tests)],
        ["p-value", *(figure(test.p_value, ".3g") for test in tests)],
        ["critical difference", *(figure(test.critical_difference, ".3f") for test in tests)],
    ]
    notes = [_verdict(methods, measure, test) for measure, test in rankings.items()]
    return Grid("Mean ranks (1 is best)", ("method", *rankings), rows, totals, notes)


def _verdict(methods: Sequence[str], measure: str, test: Ranking) -> str:
    best, *others = test.order()
    if beaten := [methods[other] for other in others if test.differ(best, other)]:
        return f"In {measure}, {methods[best]} is better at level {test.alpha:g} than {listed(beaten)}."
    return f"In {measure}, no two methods differ at level {test.alpha:g}."
