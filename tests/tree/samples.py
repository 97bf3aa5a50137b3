"""Tables and rows for the tests that run exported code."""

import math
import random

import numpy as np

from dagger.table.bins import discretise
from dagger.table.rows import Rows
from dagger.table.schema import Attribute, date_text
from dagger.tree.thresholds import thresholds
from tests.forests import noise_table

DAY = 86400.0


def make_mixed_table(seed):
    attributes = [
        Attribute("length", "numeric", np.array([-7.0, 0.1, 0.2, 1 / 3, 2.0, 1e20]), 3),
        Attribute("gappy", "numeric", np.array([-math.inf, -1.0, 4.0, 5.0, 8.0]), 0),
        Attribute("day", "date", DAY * np.array([-3, 18000, 18001, 18003, 18004.25]), 1),
        Attribute("gappy day", "date", DAY * np.array([-math.inf, 1, 2, 3, 9]), 0),
        Attribute("size", "ordered", ("small", "medium", "large", "huge"), 2),
        Attribute("colour", "categorical", ("?", "NA", "None", "red, dark", "red"), 0),
        Attribute("doors", "categorical", ("1", "2", "4"), 1),
    ]
    table = noise_table(attributes, ("yes", "no", "it's"), seed=seed)
    return discretise(table, 3) if seed % 3 == 0 else table


def list_probes(tree, attribute, index):
    """Cells, each with its entry in Rows.values: known, missing, unseen, and at and beside each threshold."""
    kind, values, edges = attribute.cell_kind, attribute.values, attribute.edges
    missing = None, attribute.fill if isinstance(values, tuple) else values[attribute.fill]
    if kind in ("ordered", "categorical"):
        known = [(value, code) for code, value in enumerate(values)]
        if values[0].isdigit():
            return [missing, *((int(value), code) for value, code in known), (3, -1)]
        unseen = [("never seen", -1)] * (kind == "categorical")
        return [missing, ("", missing[1]), (f" {values[1]} ", 1), *known, *unseen]
    cuts = thresholds(tree.schema, tree.arrays)[tree.arrays.attribute == index]
    amounts = [each for each in ([*values, *cuts] if edges is None else edges) if abs(each) < 1e300]
    steps = (-DAY / 2, -1, 0, 1, DAY / 2) if kind == "date" else (-1e-9, 0, 1e-9)
    amounts = [float(amount + step) for amount in amounts for step in steps]
    cells = map(date_text, amounts) if kind == "date" else amounts
    entries = amounts if edges is None else np.searchsorted(edges, amounts, side="right")
    return [missing] * 5 + list(zip(cells, entries, strict=True))


def run_python(tree, records, function="predict"):
    module = {}
    exec(tree.export("python"), module)
    return [module[function](record) for record in records]


def draw_records(tree, count):
    """Random records, and the same rows encoded for `Tree.predict`."""
    rng, attributes = random.Random(0), tree.schema.attributes
    probes = [list_probes(tree, attribute, index) for index, attribute in enumerate(attributes)]
    rows = [[rng.choice(each) for each in probes] for _ in range(count)]
    records = [{each.name: cell for each, (cell, _) in zip(attributes, row, strict=True)} for row in rows]
    return records, Rows(tree.schema, np.array([[entry for _, entry in row] for row in rows], float))
