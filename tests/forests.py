"""Trees and results made without the engine, for testing what is done with them afterwards."""

import random

import numpy as np

from dagger.arrays import compute_offsets
from dagger.options import SearchOptions
from dagger.result.result import Result
from dagger.table.describe import describe
from dagger.table.schema import Attribute, Schema
from dagger.table.table import Table
from dagger.tree.forest import Forest, join
from dagger.tree.nodes import Nodes

HOSTILE = (
    "</script><script>window.hit=1</script>", "<img src=x onerror=window.hit=1>", "'); DROP TABLE t; --",
    'a"b\\', "=1+SUM(A1)", "\x1b[2Jred", "two\x07bells", "{0} $x &amp; \\N", '"""+1/0+"""', "日本\u202e*/",
)  # fmt: skip


def table_of(attributes, codes, labels, decisions, target="class"):
    columns = (*(each.name for each in attributes), target)
    schema = Schema(tuple(attributes), target, tuple(decisions), columns, (target,))
    rows = len(labels)
    codes, labels = np.array(codes, np.int32), np.array(labels, np.int32)
    return Table("made", schema, codes, np.arange(rows + 1), labels, np.ones(rows, np.int64))


def noise_table(attributes, decisions, rows=120, seed=0, target="class"):
    draw = np.random.default_rng(seed)
    codes = [draw.integers(len(each.values), size=rows) for each in attributes]
    return table_of(attributes, codes, draw.integers(len(decisions), size=rows), decisions, target)


def hostile_table():
    attributes = [Attribute(name, "categorical", tuple(sorted(HOSTILE)), 0) for name in HOSTILE[::2]]
    attributes += [Attribute(name, "numeric", np.array([-1.0, 2.0, 5.0]), 1) for name in HOSTILE[1::2]]
    return noise_table(attributes, HOSTILE, target=HOSTILE[0] + HOSTILE[5])


def grow(table, choose):
    """A forest of one tree, breadth first. `choose(rows, nodes so far)` gives None for a leaf, or an
    attribute, the codes that each child takes, and whether that is a threshold."""
    held = np.zeros((len(table.weights), len(table.schema.decisions)), np.int64)
    held[table.decision_rows(), table.decisions] = table.weights[table.decision_rows()]
    made = {name: [] for name in Nodes._fields if name != "costs"}
    subtables = [np.arange(len(table.weights))]
    for rows in subtables:
        counts, size = held[rows].sum(axis=0), table.weights[rows].sum()
        split = choose(rows, len(subtables)) if counts.max() < size else None
        attribute, groups, is_threshold = split or (-1, [], False)
        routes = sorted((code, child) for child, group in enumerate(groups) for code in group)
        routes = [] if is_threshold else routes
        present = [] if split else np.flatnonzero(counts)
        below, above = (groups[0][-1], groups[1][0]) if is_threshold else (-1, -1)
        own = [attribute], [below], [above], [counts.argmax()], [size], [size - counts.max()]
        own += [len(groups)], range(len(subtables), len(subtables) + len(groups))
        own += [len(routes)], [code for code, _ in routes], [child for _, child in routes]
        own += [len(present)], present, counts[present]
        for column, values in zip(made.values(), own, strict=True):
            column.extend(values)
        subtables += [rows[np.isin(table.codes[attribute, rows], group)] for group in groups]
    arrays = {name: np.array(values, np.int64 if name.endswith(("rows", "errors")) else np.int32)
              for name, values in made.items()}  # fmt: skip
    arrays |= {name: compute_offsets(values) for name, values in arrays.items() if name.endswith("_start")}
    return Forest(table.schema, Nodes(**arrays), np.zeros(1, np.int32))


def random_tree(table, seed, most_nodes=10**9, each_value=0.25):
    """Random splits of every kind. With one seed, a smaller tree is a pruning of a larger."""
    draw = random.Random(seed)

    def choose(rows, nodes):
        varying = [index for index, codes in enumerate(table.codes[:, rows]) if codes.min() < codes.max()]
        if not varying or nodes + 2 > most_nodes:
            return None
        attribute = draw.choice(varying)
        codes = np.unique(table.codes[attribute, rows]).tolist()
        if draw.random() < each_value:
            return attribute, [[code] for code in codes], False
        has_order = table.schema.attributes[attribute].has_order
        if not has_order:
            draw.shuffle(codes)
        cut = draw.randrange(1, len(codes))
        return attribute, [codes[:cut], codes[cut:]], has_order

    return grow(table, choose)


def chain_tree(depth):
    """A table with alternating decisions along one number, and the tree that peels off a row at a time."""
    attribute = Attribute("x", "numeric", np.arange(depth + 1.0), 0)
    table = table_of([attribute], [range(depth + 1)], np.arange(depth + 1) % 2, ("even", "odd"))
    return table, grow(table, lambda rows, _: (0, [rows[:-1], rows[-1:]], True))


def result_of(table, sizes=(1, 5, 21, 61), front=None, **changes):
    """A result whose "fronts" are random trees of these sizes, or else the forest `front`."""
    front = front or join([random_tree(table, 1, size, each_value=0) for size in sizes])
    greedy = join([random_tree(table, 2, size, each_value=0) for size in (1, 3, 9, 31)])
    fields = {
        "fronts": {"gm": front, "lm": front.select(range(len(front))), "greedy": greedy},
        "baselines": {"greedy": greedy.select([3]), "greedy-mvd": random_tree(table, 3, 31, each_value=1)},
        "exact": True,
        "limits": [],
        "table": describe(table),
        "options": SearchOptions(),
        "stats": {"ranks": 2, "subtables": 10, "seconds": {"solve": 0.5}, "stopped": None},
        "identity": "0123abcd",
    }
    return Result(**fields | changes)


def plain_table(rows=120):
    attributes = [
        Attribute("width", "numeric", np.array([0.1, 0.2, 0.7, 1.5, 3.0, 4.0, 9.0]), 2),
        Attribute("colour", "categorical", ("blue", "green", "red", "white", "yellow"), 1),
        Attribute("size", "ordered", ("small", "medium", "large", "huge"), 1),
        Attribute("count", "numeric", np.arange(15.0), 7),
    ]
    return noise_table(attributes, ("keep", "mend", "scrap"), rows)
