"""What a branch asks of a row, in the table's own values."""

import json
import math
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from dagger.table.schema import Attribute, format_value
from dagger.tree.thresholds import threshold
from dagger.wording import printable


def holds_text(attribute: Attribute) -> bool:
    return attribute.cell_kind in ("categorical", "ordered")


def amount_text(attribute: Attribute, amount: float) -> str:
    return format_value(amount, attribute.cell_kind)


def missing_is_lowest(attribute: Attribute) -> bool:
    """Whether missing is a value of its own, below every number or date."""
    if attribute.edges is not None:
        return bool(attribute.edges[0] == -sys.float_info.max)
    return not isinstance(attribute.values, tuple) and bool(attribute.values[0] == -math.inf)


@dataclass(frozen=True, eq=False)
class Condition:
    attribute: Attribute
    operator: Literal["<", ">=", "in"]
    threshold: float = math.nan  # of "<" and ">=": a code if the attribute's values are names
    codes: tuple[int, ...] = ()  # of "in"

    @property
    def takes_missing(self) -> bool:
        fill, values = self.attribute.fill, self.attribute.values
        if self.operator == "in":
            return fill in self.codes
        return ((fill if isinstance(values, tuple) else values[fill]) < self.threshold) == (
            self.operator == "<"
        )

    def names(self) -> list[str]:
        """The cells that meet it, for an attribute that holds text."""
        codes: tuple[int, ...] | range = self.codes
        if self.operator != "in":
            cut = int(self.threshold)
            codes = range(cut) if self.operator == "<" else range(cut, len(self.attribute.values))
        return [self.attribute.value_text(code) for code in codes]

    def comparisons(self) -> list[tuple[str, float]]:
        """What a number or date must meet. With none, it takes just the missing cells, or all others."""
        edges = self.attribute.edges
        if edges is None and self.operator != "in":
            return [(self.operator, self.threshold)]
        if edges is None:
            value = float(self.attribute.values[self.codes[0]])  # numbers are never split into subsets
            return [("=", value)] if value > -math.inf else []
        bounds: list[tuple[str, int]] = (
            [(">=", self.codes[0] - 1), ("<", self.codes[0])]
            if self.operator == "in"
            else [(self.operator, int(self.threshold) - 1)]
        )
        first = int(missing_is_lowest(self.attribute))
        return [(sign, float(edges[edge])) for sign, edge in bounds if first <= edge < len(edges)]

    @cached_property
    def text(self) -> str:
        text = self._describe(f"{self.attribute.name} ")
        is_compound = not holds_text(self.attribute) and text.endswith(" or missing")
        return printable(f"({text})" if is_compound else text)

    @property
    def branch_label(self) -> str:
        """`text` without the attribute's name."""
        return printable(self._describe(""))

    def _describe(self, subject: str) -> str:
        attribute = self.attribute
        if holds_text(attribute):
            if self.operator != "in":
                last = _quoted(attribute.value_text(int(self.threshold) - 1))
                return f"{subject}{'<=' if self.operator == '<' else '>'} {last}"
            names = list(map(_quoted, self.names()))
            return f"{subject}= {names[0]}" if len(names) == 1 else f"{subject}in {{{', '.join(names)}}}"
        includes_missing = missing_is_lowest(attribute) and self.takes_missing
        comparisons = self.comparisons()
        if not comparisons:
            return f"{subject}is {'missing' if includes_missing else 'not missing'}"
        text = " and ".join(f"{subject}{sign} {amount_text(attribute, each)}" for sign, each in comparisons)
        return f"{text} or missing" if includes_missing else text


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False) if not value or set(value) & set(',{}"') else value


def threshold_conditions(attribute: Attribute, below: int, above: int) -> tuple[Condition, ...]:
    cut = threshold(attribute, below, above)
    return Condition(attribute, "<", cut), Condition(attribute, ">=", cut)


def value_conditions(
    attribute: Attribute, codes: tuple[int, ...], children: tuple[int, ...]
) -> tuple[Condition, ...]:
    taken: list[list[int]] = [[] for _ in range(max(children) + 1)]
    for code, child in zip(codes, children, strict=True):
        taken[child].append(code)
    return tuple(Condition(attribute, "in", codes=tuple(each)) for each in taken)
