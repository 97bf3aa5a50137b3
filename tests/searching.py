"""Random searches, and what to compare of their results."""

import random

import numpy as np

from dagger.driver.solve import solve_table
from dagger.engine.subtables import unique_rows
from dagger.options import FAMILIES, UNCERTAINTIES, SearchOptions
from dagger.table.build import table_from_codes
from tests import naive


def solve(table, options, **more):
    return solve_table(table, options, baselines=False, **more)


def random_options(seed, **fixed):
    draw = random.Random(seed)
    drawn = {
        "splits": draw.choice(FAMILIES),
        "fronts": draw.choice([("gm", "lm"), ("gm", "lm"), ("gm",), ("gm",), ("lm",)]),
        "uncertainty": draw.choice(["abs", *UNCERTAINTIES]),
        "max_depth": draw.choice([None, None, None, 0, 1, 2, 2, 3, 3, 4]),
        "max_nodes": draw.choice([None] * 8 + [1, 2, 3, 4, 5, 7, 8, 11, 15]),
        "min_leaf": draw.choice([1, 1, 1, 1, 2, 3]),
    }
    return SearchOptions(**drawn | fixed)


def force_key_collisions(monkeypatch):
    """Leave the first half of a fingerprint, which is its subtable's key, with a few values only."""
    generate = unique_rows.generate_fingerprints
    monkeypatch.setattr(
        unique_rows, "generate_fingerprints", lambda count: generate(count) & [0, 7 << 27, -1, -1]
    )


def trees(forest):
    return [naive.shape(forest, at) for at in range(len(forest))]


def all_trees(result):
    return {name: trees(front) for name, front in result.fronts.items()}


def noisy_table(seed, rows, values, decisions=2, ordered=(), sets=False, heaviest=1):
    """Two attributes decide, but for a quarter of the rows. `values` has an entry for each attribute."""
    draw = np.random.default_rng(seed)
    codes = np.array([draw.integers(0, count, rows) for count in values])
    ruled = (codes[0] * decisions // values[0] + (codes[-1] > values[-1] // 3)) % decisions
    labels = np.where(draw.random(rows) < 0.25, draw.integers(0, decisions, rows), ruled).tolist()
    if sets:
        labels = [{label, *draw.integers(0, decisions, draw.integers(0, 3)).tolist()} for label in labels]
    return table_from_codes(codes, labels, ordered, draw.integers(1, heaviest + 1, rows))


def nearly_ruled_table(seed, rows, values, decisions=2, flips=2, sets=False, heaviest=1):
    """A random tree of depth four decides, but for a few rows."""
    draw = np.random.default_rng(seed)
    codes, node = np.array([draw.integers(0, count, rows) for count in values]), np.ones(rows, int)
    for _ in range(4):
        attribute = draw.integers(0, len(values), 32)[node]
        node = 2 * node + codes[attribute, np.arange(rows)] % 2
    labels = draw.integers(0, decisions, 32)[node]
    labels[:flips] = (labels[:flips] + 1) % decisions
    if sets:
        labels = [
            {label, *draw.integers(0, decisions, draw.integers(0, 2)).tolist()} for label in labels.tolist()
        ]
    return table_from_codes(codes, labels, (), draw.integers(1, heaviest + 1, rows))
