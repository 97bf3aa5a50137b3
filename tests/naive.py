"""The brute-force oracle: the definitions, in exact arithmetic, with no dominance and no bounds.

A tree is nested tuples. A leaf is `()`; a split is `(attribute, (codes of child 0, ...), (subtree, ...))`.
A child's codes are those present in it, ascending. At a threshold they are only the two neighbours,
`((below,), (above,))`, since a Forest keeps no more than those.

For every subtable, `Oracle.achievable` keeps every vector of costs that some tree has, with the first such
tree and the number of such trees. `SearchOptions.max_branches` is not modelled.
"""

import functools
import itertools
import math
import operator
import random
from collections import Counter
from decimal import Decimal, localcontext
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from dagger.options import SearchOptions
from dagger.table.schema import Attribute, Schema
from dagger.table.table import Table

TIE = 1 + Fraction(1, 10**13)

# How a cost of the children combines. "path" is the total path length over rows.
COMBINE = dict.fromkeys(("nodes", "errors", "leaves", "inner-nodes", "path", "brier"), operator.add)
COMBINE |= {"depth": max, "lm": max}


def random_table(seed, rows=None, attributes=None, values=4, decisions=None, sets=None, weighted=None,
                 ordered=None):  # fmt: skip
    """A small awkward table. Whatever is None is drawn from the seed; `ordered` is True, False or mixed."""
    draw = random.Random(seed)
    rows = rows or draw.choice([1, 2, 3, *range(4, 15), *range(8, 15)])
    attributes = attributes or draw.choice([1, 2, 3, 3, 4, 4])
    decisions = decisions or draw.choice([2, 2, 3, 3, 4])
    sets = draw.random() < 0.35 if sets is None else sets
    weighted = draw.random() < 0.35 if weighted is None else weighted

    columns = []
    for _ in range(attributes):
        if columns and draw.random() < 0.2:  # an equal or a complementary column
            sign = draw.choice([1, -1])
            columns.append([sign * value for value in draw.choice(columns)])
        else:
            size = 1 if draw.random() < 0.04 else draw.randint(2, values)
            columns.append([draw.randrange(size) for _ in range(rows)])
    labels = [
        draw.sample(range(decisions), draw.randint(1, max(1, decisions - 1)) if sets else 1)
        for _ in range(rows)
    ]
    repeats = draw.choice([0, 0.15, 0.35])
    for row in range(1, rows):
        if draw.random() < repeats:  # an equal row: a duplicate or, most likely, a conflict
            other = draw.randrange(row)
            for column in columns:
                column[row] = column[other]
            if draw.random() < 0.4:
                labels[row] = labels[other]
    weights = [draw.choice([1, 1, 2, 3, 5]) if weighted else 1 for _ in range(rows)]
    has_order = [draw.random() < 0.5 if ordered is None else ordered for _ in columns]
    return make_table(columns, labels, has_order, weights, name=f"random-{seed}")


def make_table(columns, labels, has_order=None, weights=None, name="table"):
    """A Table from a list of values per attribute and a list of decisions per row."""
    codes, attributes = [], []
    for position, column in enumerate(columns):
        values = sorted(set(column))
        code_of = {value: code for code, value in enumerate(values)}
        codes.append([code_of[value] for value in column])
        if has_order and has_order[position]:
            attributes.append(Attribute(f"x{position}", "numeric", np.arange(len(values), dtype=float), 0))
        else:
            names = tuple(f"v{code:03}" for code in range(len(values)))
            attributes.append(Attribute(f"x{position}", "categorical", names, 0))
    names = list(dict.fromkeys(label for row in labels for label in row))
    sets = [sorted(names.index(label) for label in row) for row in labels]
    return Table(
        name,
        Schema(tuple(attributes), "class", tuple(f"d{number}" for number in range(len(names)))),
        np.array(codes, dtype=np.int32).reshape(len(columns), len(labels)),
        np.cumsum([0, *map(len, sets)], dtype=np.int64),
        np.array([decision for row in sets for decision in row], dtype=np.int32),
        np.array(weights or [1] * len(labels), dtype=np.int64),
    )


class Split(NamedTuple):
    order: tuple  # (attribute, threshold or bit mask of child 0): ties go to the least
    codes: tuple
    parts: tuple  # each child's rows


class Trees(NamedTuple):
    """The trees of a subtable that have one vector of costs."""

    order: tuple  # of the first one: (the split's order, the children's nodes, the children's orders)
    first: tuple
    count: int


class Oracle:
    """A subtable is a tuple of row numbers."""

    def __init__(self, table, options=None):
        self.options = options or SearchOptions()
        self.codes = table.codes.tolist()
        self.weights = table.weights.tolist()
        self.frequencies = table.row_counts.tolist()
        self.has_order = [attribute.has_order for attribute in table.schema.attributes]
        self.sets = [
            frozenset(table.decisions[start:end].tolist())
            for start, end in itertools.pairwise(table.decision_start)
        ]
        self.all_rows = tuple(range(len(self.weights)))
        for name in ("size", "count_rows", "counts", "uncertainty", "least_errors", "splits", "achievable"):
            setattr(self, name, functools.cache(getattr(self, name)))

    def size(self, rows):
        return sum(self.weights[row] for row in rows)

    def count_rows(self, rows):
        return sum(self.frequencies[row] for row in rows)

    def counts(self, rows):
        counts = Counter()
        for row in rows:
            for decision in self.sets[row]:
                counts[decision] += self.weights[row]
        return counts

    def errors(self, rows):
        return self.size(rows) - max(self.counts(rows).values())

    def brier(self, rows):
        """The sum over rows of the squared distance between the row's decisions and the shares."""
        shares = {decision: Fraction(count, self.size(rows)) for decision, count in self.counts(rows).items()}
        return sum(
            self.weights[row] * ((decision in self.sets[row]) - share) ** 2
            for row in rows
            for decision, share in shares.items()
        )

    def least_errors(self, rows):
        groups = {}
        for row in rows:
            groups.setdefault(tuple(column[row] for column in self.codes), []).append(row)
        return sum(self.errors(tuple(group)) for group in groups.values())

    def boundary_subtables(self, rows):
        """The sets of rows that have no common decision, but would have one with any row left out."""

        def degenerate(some):
            return bool(frozenset.intersection(*(self.sets[row] for row in some)))

        largest = max(len(self.sets[row]) for row in rows) + 1  # each further row must remove a decision
        return sum(
            math.prod(self.weights[row] for row in some)
            for size in range(2, largest + 1)
            for some in itertools.combinations(rows, size)
            if not degenerate(some) and all(map(degenerate, itertools.combinations(some, size - 1)))
        )

    def uncertainty(self, name, rows):
        if not self.errors(rows):
            return 0
        if name == "misclassification":
            return self.errors(rows)
        if name == "boundary-subtables":
            return self.boundary_subtables(rows)
        shares = [Fraction(count, self.size(rows)) for count in self.counts(rows).values()]
        if name == "abs":
            return math.prod(1 - share for share in shares)
        if name == "gini":
            return sum(share * (1 - share) for share in shares)
        assert name == "entropy"
        return -sum(share * logarithm(share) for share in shares)

    def impurity(self, split, uncertainty, impurity="weighted-sum"):
        weighted = impurity.startswith("weighted-")
        terms = [self.uncertainty(uncertainty, p) * (self.size(p) if weighted else 1) for p in split.parts]
        return {"sum": sum, "max": max}[impurity.removeprefix("weighted-")](terms)

    def best(self, splits, uncertainty, impurity="weighted-sum"):
        scores = [self.impurity(split, uncertainty, impurity) for split in splits]
        limit = min(scores, default=0) * TIE
        return [split for split, score in zip(splits, scores, strict=True) if score <= limit]

    def attribute_splits(self, rows, attribute):
        """Every split of the family's form, before the best are picked."""
        column = self.codes[attribute]
        present = tuple(sorted({column[row] for row in rows}))

        def split(number, groups, codes=None):
            parts = tuple(tuple(row for row in rows if column[row] in group) for group in groups)
            return Split((attribute, number), codes or groups, parts)

        if len(present) < 2:
            return []
        if self.options.splits == "each-value":
            return [split(0, tuple((code,) for code in present))]
        if self.has_order[attribute]:
            return [
                split(cut, (present[:cut], present[cut:]), ((present[cut - 1],), (present[cut],)))
                for cut in range(1, len(present))
            ]
        return [
            split(mask, tuple(tuple(c for i, c in enumerate(present) if mask >> i & 1 == b) for b in (1, 0)))
            for mask in range(1, 2 ** (len(present) - 1))
        ]

    def splits(self, rows):
        """The family's splits of a subtable, in the order that breaks ties."""
        found = []
        for attribute in range(len(self.codes) if self.errors(rows) else 0):
            splits = self.attribute_splits(rows, attribute)
            splits = [
                split for split in splits if min(map(self.count_rows, split.parts)) >= self.options.min_leaf
            ]
            found += self.in_family(splits)
        return found

    def in_family(self, splits):
        """Of one attribute's."""
        return self.best(splits, self.options.uncertainty) if self.options.splits == "best-binary" else splits

    def greedy_splits(self, rows, uncertainty=None, impurity="weighted-sum"):
        default = "misclassification" if self.options.splits == "each-value" else self.options.uncertainty
        return self.best(self.splits(rows), uncertainty or default, impurity)[:1]

    def unfinished_splits(self, rows):
        return self.splits(rows) if self.errors(rows) > self.least_errors(rows) else []

    def achievable(self, rows, depth, costs, splits_of):
        """{vector of costs: Trees} over all trees of at most this depth. `costs` starts with "nodes"."""
        size, errors = self.size(rows), self.errors(rows)
        # Fractions with denominators below 2**64 keep their order and their ties when scaled like this.
        leaf = {"nodes": 1, "leaves": 1, "errors": errors, "lm": (errors << 128) // size}
        leaf |= {"brier": self.brier(rows)} if "brier" in costs else {}
        inner = {"nodes": 1, "inner-nodes": 1, "path": size, "depth": 1}
        combine = [COMBINE[cost] for cost in costs]
        own_costs = [inner.get(cost, 0) for cost in costs]

        found = {tuple(leaf.get(cost, 0) for cost in costs): Trees((), (), 1)}
        for split in splits_of(rows) if depth > 0 else ():
            children = {(0,) * len(costs): Trees(((), ()), (), 1)}
            for part in split.parts:
                earlier, children = children, {}
                subtrees = self.achievable(part, depth - 1, costs, splits_of)
                for (left, before), (right, child) in itertools.product(earlier.items(), subtrees.items()):
                    order = ((*before.order[0], right[0]), (*before.order[1], child.order))
                    vector = tuple(map(operator.call, combine, left, right, strict=True))
                    add(children, vector, order, (*before.first, child.first), before.count * child.count)
            for vector, trees in children.items():
                vector = tuple(map(operator.add, vector, own_costs, strict=True))
                tree = (split.order[0], split.codes, trees.first)
                add(found, vector, (split.order, *trees.order), tree, trees.count)
        return found

    def whole_trees(self, costs, splits_of=None):
        """[(vector of `costs`, Trees)] for the whole table, within the limits."""
        depth = math.inf if self.options.max_depth is None else self.options.max_depth
        most = math.inf if self.options.max_nodes is None else self.options.max_nodes
        found = self.achievable(self.all_rows, depth, ("nodes", *costs), splits_of or self.splits)
        return [(vector[1:], trees) for vector, trees in found.items() if vector[0] <= most]

    def front(self, rate, splits_of=None):
        costs = ("nodes", "brier", "errors") if rate == "brier" else ("nodes", "errors", "lm")
        found = dict(self.whole_trees(costs, splits_of))
        if rate == "lm":
            found = {(nodes, lm, errors): trees for (nodes, errors, lm), trees in found.items()}
        points = pareto(vector[:2] for vector in found)
        return [found[min(vector for vector in found if vector[:2] == point)].first for point in points]

    def grow(self, rows, depth, splits_of):
        for split in splits_of(rows) if depth > 0 else ():
            subtrees = tuple(self.grow(part, depth - 1, splits_of) for part in split.parts)
            return (split.order[0], split.codes, subtrees)
        return ()

    def route(self, rows, attribute, codes):
        """Each child's rows."""
        column = self.codes[attribute]
        if self.has_order[attribute] and len(codes) == 2:
            (below,), (above,) = codes
            codes = (range(below + 1), range(above, max(column) + 1))
        parts = [tuple(row for row in rows if column[row] in group) for group in codes]
        assert all(parts), "a child has no rows"
        assert sorted(itertools.chain(*parts)) == list(rows), "the children do not partition the rows"
        return parts


def add(found, vector, order, tree, count):
    if known := found.get(vector):
        count += known.count
        if known.order < order:
            order, tree = known.order, known.first
    found[vector] = Trees(order, tree, count)


@functools.cache
def logarithm(share):
    with localcontext(prec=50):
        return Fraction((Decimal(share.numerator) / share.denominator).ln())


def pareto(points):
    points = set(points)
    return sorted(p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points))


def fronts(table, options):
    """The fronts named in `options.fronts`, each by ascending first coordinate.

    "gm", "lm" and "brier" are lists of trees. The others are lists of points: "depth-errors" (depth, errors),
    "avg-depth-errors" (total path length, errors) and "depth-nodes" (depth, nodes) at the least error.
    """
    oracle = Oracle(table, options)

    def front(name):
        if name in ("gm", "lm", "brier"):
            return oracle.front(name)
        if name == "depth-nodes":
            vectors = [vector for vector, _ in oracle.whole_trees(("errors", "depth", "nodes"))]
            least = min(vectors)[0]
            return pareto(vector[1:] for vector in vectors if vector[0] == least)
        first = {"depth-errors": "depth", "avg-depth-errors": "path"}[name]
        return pareto(vector for vector, _ in oracle.whole_trees((first, "errors")))

    return {name: front(name) for name in options.fronts}


def optimum(table, options):
    """(the least values of `options.by` in turn, the number of trees that have them).

    The trees are those with the least error that the family and limits reach. A subtable whose errors are
    already the sum over its groups of equal rows is a leaf. "avg-depth" is a Fraction.
    """
    oracle = Oracle(table, options)
    costs = ["path" if cost == "avg-depth" else cost for cost in options.by]
    found = oracle.whole_trees(("errors", *costs), oracle.unfinished_splits)
    least = min(vector for vector, _ in found)
    values = [Fraction(v, table.rows) if c == "path" else v for c, v in zip(costs, least[1:], strict=True)]
    return tuple(values), sum(trees.count for vector, trees in found if vector == least)


def greedy(table, options):
    """The family's greedy tree, grown within `max_depth` and `min_leaf`. `max_nodes` limits its prunings."""
    oracle = Oracle(table, options)
    depth = math.inf if options.max_depth is None else options.max_depth
    return oracle.grow(oracle.all_rows, depth, oracle.greedy_splits)


def greedy_prunings(table, options):
    """The trees of the GM front of the greedy tree's prunings."""
    oracle = Oracle(table, options)
    return oracle.front("gm", oracle.greedy_splits)


def algorithm_u(table, heuristic="misclassification", impurity="weighted-sum"):
    oracle = Oracle(table, SearchOptions(splits="each-value"))
    return oracle.grow(
        oracle.all_rows, math.inf, lambda rows: oracle.greedy_splits(rows, heuristic, impurity)
    )


class Measures(NamedTuple):
    nodes: int
    leaves: int
    errors: int
    lm: Fraction
    depth: int
    path: int  # the total path length over rows


def measure(table, tree):
    """The measures of a tree of nested tuples, from routing the rows."""
    oracle = Oracle(table)

    def visit(tree, rows):
        if not tree:
            return Measures(1, 1, oracle.errors(rows), Fraction(oracle.errors(rows), oracle.size(rows)), 0, 0)
        attribute, codes, subtrees = tree
        children = map(visit, subtrees, oracle.route(rows, attribute, codes), strict=True)
        nodes, leaves, errors, lm, depth, path = zip(*children, strict=True)
        total_path = oracle.size(rows) + sum(path)
        return Measures(1 + sum(nodes), sum(leaves), sum(errors), max(lm), 1 + max(depth), total_path)

    return visit(tree, oracle.all_rows)


def owned(start, values, node):
    return values[start[node] : start[node + 1]].tolist()


def routes_of(nodes, node):
    codes = owned(nodes.route_start, nodes.route_code, node)
    return list(zip(codes, owned(nodes.route_start, nodes.route_child, node), strict=True))


def codes_of(nodes, node):
    if nodes.below[node] >= 0:
        return (int(nodes.below[node]),), (int(nodes.above[node]),)
    routes = routes_of(nodes, node)
    children = range(len(owned(nodes.child_start, nodes.children, node)))
    return tuple(tuple(code for code, taker in routes if taker == child) for child in children)


def shape(forest, i=0):
    """Tree i of a Forest as nested tuples."""
    nodes = forest.nodes

    def visit(node):
        if nodes.attribute[node] < 0:
            return ()
        children = owned(nodes.child_start, nodes.children, node)
        return int(nodes.attribute[node]), codes_of(nodes, node), tuple(map(visit, children))

    return visit(forest.roots[i])


def check_tree(table, forest, i=0):
    """Route every row through tree i of a Forest and assert every field of Nodes. Returns its Measures."""
    oracle, nodes = Oracle(table), forest.nodes
    longs = ("rows", "errors", "child_start", "route_start", "count_start", "count_rows")
    *arrays, (_, costs) = nodes._asdict().items()
    assert costs is None
    for name, array in arrays:
        assert array.dtype == (np.int64 if name in longs else np.int32), name
    for name in ("below", "above", "decision", "rows", "errors"):
        assert len(getattr(nodes, name)) == len(nodes.attribute), name
    for start, *arrays in (
        (nodes.child_start, nodes.children),
        (nodes.route_start, nodes.route_code, nodes.route_child),
        (nodes.count_start, nodes.count_decision, nodes.count_rows),
    ):
        assert len(start) == len(nodes.attribute) + 1 and start[0] == 0
        assert all(len(array) == start[-1] for array in arrays)

    def visit(node, rows):
        counts = oracle.counts(rows)
        assert nodes.rows[node] == oracle.size(rows)
        assert nodes.errors[node] == oracle.errors(rows)
        assert nodes.decision[node] == min(counts, key=lambda decision: (-counts[decision], decision))
        children = owned(nodes.child_start, nodes.children, node)
        routes, neighbours = routes_of(nodes, node), (nodes.below[node], nodes.above[node])
        decisions = owned(nodes.count_start, nodes.count_decision, node)
        stored = list(zip(decisions, owned(nodes.count_start, nodes.count_rows, node), strict=True))
        attribute = nodes.attribute[node]
        if attribute == -1:
            assert (children, routes, neighbours) == ([], [], (-1, -1))
            assert stored == sorted(counts.items())
            return
        assert attribute >= 0 and not stored and len(children) >= 2 and min(children) > node
        assert oracle.errors(rows), "a subtable with no errors is split"
        column = oracle.codes[attribute]
        parts = oracle.route(rows, attribute, codes_of(nodes, node))
        if routes:
            assert neighbours == (-1, -1)
            assert routes == sorted({(column[row], child) for child, p in enumerate(parts) for row in p})
            assert not oracle.has_order[attribute] or len(routes) == len(children), "a subset of numbers"
        else:
            assert oracle.has_order[attribute], "a threshold on categories"
            assert neighbours == (max(column[row] for row in parts[0]), min(column[row] for row in parts[1]))
        for child, part in zip(children, parts, strict=True):
            visit(child, part)

    visit(forest.roots[i], oracle.all_rows)
    return measure(table, shape(forest, i))
