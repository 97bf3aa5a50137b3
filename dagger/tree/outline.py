"""A tree's nodes in reading order, with the conditions that lead to them. Every export starts here."""

import functools
import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dagger.table.schema import Attribute, Schema
from dagger.tree.conditions import Condition, threshold_conditions, value_conditions
from dagger.tree.nodes import Nodes
from dagger.tree.statistics import compute_interval
from dagger.wording import counted, printable

MAX_LISTED_SHARES = 3


def _format_percentage(share: float) -> str:
    """A whole percentage, but 0 and 100 only if they are exact. Halves round up, as in page.js."""
    percentage = math.floor(100 * share + 0.5)
    if 0 < share < 1 and percentage in (0, 100):
        return f"{min(999, max(1, math.floor(1000 * share + 0.5))) / 10}"
    return str(percentage)


class Step(NamedTuple):
    node: int
    depth: int
    parent: int  # its position among the steps; -1 for the root
    condition: Condition | None  # None for the root


class Rule(NamedTuple):
    conditions: tuple[Condition, ...]
    node: int


class Outline:
    def __init__(self, schema: Schema, nodes: Nodes) -> None:
        self.schema, self.nodes = schema, nodes
        self._by_threshold = functools.cache(threshold_conditions)
        self._by_value = functools.cache(value_conditions)

    def is_leaf(self, node: int) -> bool:
        return self.nodes.attribute.item(node) < 0

    def has_other_values(self, node: int) -> bool:
        """Whether a row may meet none of its conditions, and get the node's own decision."""
        return not self.is_leaf(node) and self.nodes.below.item(node) < 0

    def children(self, node: int) -> list[int]:
        start = self.nodes.child_start
        return self.nodes.children[start.item(node) : start.item(node + 1)].tolist()

    def conditions(self, node: int) -> tuple[Condition, ...]:
        """One for each child. Equal splits give the same objects."""
        nodes = self.nodes
        if self.is_leaf(node):
            return ()
        attribute = self.schema.attributes[nodes.attribute.item(node)]
        if nodes.below.item(node) >= 0:
            return self._by_threshold(attribute, nodes.below.item(node), nodes.above.item(node))
        own = slice(nodes.route_start.item(node), nodes.route_start.item(node + 1))
        codes, children = nodes.route_code[own].tolist(), nodes.route_child[own].tolist()
        return self._by_value(attribute, tuple(codes), tuple(children))

    def branches(self, node: int) -> list[tuple[Condition, int]]:
        return list(zip(self.conditions(node), self.children(node), strict=True))

    def decision(self, node: int) -> str:
        return self.schema.decisions[self.nodes.decision.item(node)]

    @functools.cached_property
    def _inner_counts(self) -> dict[int, dict[int, int]]:
        counts: dict[int, dict[int, int]] = {}
        for node in np.flatnonzero(self.nodes.attribute >= 0)[::-1].tolist():  # children follow their parents
            total = Counter[int]()
            for child in self.children(node):
                total.update(self.get_counts(child) if self.is_leaf(child) else counts[child])
            counts[node] = dict(sorted(total.items()))
        return counts

    def get_counts(self, node: int) -> dict[int, int]:
        """The training rows of `node` that hold each decision, by ascending decision number."""
        if not self.is_leaf(node):
            return self._inner_counts[node]
        nodes = self.nodes
        span = slice(nodes.count_start.item(node), nodes.count_start.item(node + 1))
        return dict(zip(nodes.count_decision[span].tolist(), nodes.count_rows[span].tolist(), strict=True))

    def format_rows(self, node: int) -> str:
        """Its rows, and a leaf's errors or an inner node's decision."""
        rows = counted(self.nodes.rows.item(node), "row")
        if self.is_leaf(node):
            return f"{rows}, {counted(self.nodes.errors.item(node), 'error')}"
        label = "most often" if self.nodes.costs is None else "least cost"
        return f"{rows}, {label} {printable(self.decision(node))}"

    def format_share(self, node: int, decision: int) -> str:
        """The decision's share of the node's rows with its 95% confidence interval, as in 92% [85-96]."""
        count, row_count = self.get_counts(node).get(decision, 0), self.nodes.rows.item(node)
        low, high = map(_format_percentage, compute_interval(count, row_count))
        return f"{_format_percentage(count / row_count)}% [{low}-{high}]"

    def format_shares(self, node: int) -> list[str]:
        """The names and shares of the node's most common decisions."""
        names, common = self.schema.decisions, Counter(self.get_counts(node)).most_common(MAX_LISTED_SHARES)
        return [
            f"{printable(names[decision])} = {self.format_share(node, decision)}" for decision, _ in common
        ]

    def tested_attributes(self) -> list[Attribute]:
        return [self.schema.attributes[index] for index in np.unique(self.nodes.attribute) if index >= 0]

    def steps(self, max_depth: int | None = None) -> Iterator[Step]:
        """Each node before its children."""
        waiting, position = [Step(0, 0, -1, None)], 0
        while waiting:
            step = waiting.pop()
            yield step
            if step.depth != max_depth:
                for condition, child in reversed(self.branches(step.node)):
                    waiting.append(Step(child, step.depth + 1, position, condition))
            position += 1

    def rules(self, root: int = 0) -> Iterator[Rule]:
        """One for each node under `root`, in postorder. A condition replaces the looser one above it."""
        waiting: list[tuple[int, dict[tuple[Attribute, str], Condition], bool]] = [(root, {}, False)]
        while waiting:
            node, path, opened = waiting.pop()
            if opened or self.is_leaf(node):
                yield Rule(tuple(path.values()), node)
                continue
            waiting.append((node, path, True))
            for condition, child in reversed(self.branches(node)):
                waiting.append((child, path | {(condition.attribute, condition.operator): condition}, False))
