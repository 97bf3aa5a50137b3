"""What a table's integer codes mean. A tree keeps its schema, to print itself and to read new rows."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import numpy as np

from dagger.arrays import Floats

Kind = Literal["numeric", "date", "time", "ordered", "categorical"]  # "time" is a time of day

MISSING_MARKS = ("", "?", "<null>")  # in any column, once spaces are stripped
NOT_A_NUMBER = ("NA", "NaN", "na", "nan", "NAN", "Nan")  # missing, among numbers and dates
PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
MISSING_NAME = "?"  # the value that `--missing category` adds
EPOCH = datetime(1970, 1, 1)
_MOST_DISCRETE_VALUES = 20


@dataclass(frozen=True, eq=False)
class Attribute:
    """One column. A code is a position in `values`. No row need have an ordered or the missing value."""

    name: str
    kind: Kind
    # Numbers, dates (seconds since 1970) and times (seconds since midnight), ascending, with -inf first if
    # missing is a value of its own; ordered values in their order; categories in sort order.
    values: Floats | tuple[str, ...]
    fill: int  # the code that a missing cell gets
    # After `--bins`, the kind is "ordered" and `values` names the bins, but cells are still numbers or
    # dates, as `binned_from` says: x has code b where edges[b - 1] <= x < edges[b].
    edges: Floats | None = None
    binned_from: Kind | None = None
    date_order: str | None = None  # "dmy" or "mdy", if the table's dates were written with the year last
    also_missing: tuple[str, ...] = ()  # cells that options made missing, besides MISSING_MARKS

    # How the training source wrote the column. None of it is part of a run's identity.
    raw_name: str | None = None  # the header cell before whitespace and Unicode normalization, if it differs
    # "." or ","; the other one groups thousands. None if the source had typed numbers or showed neither.
    decimal_mark: str | None = None
    # Whether some number was text that `float` rejects or misreads: 1,5 or 1.250,50 or $5 or 12%.
    has_formatted_numbers: bool = False
    # `datetime.strptime` formats of the date or time cells that were not ISO 8601, which is always accepted.
    date_formats: tuple[str, ...] = ()
    century_start: int | None = None  # %y is a year from this one to 99 years later; None if there is no %y

    @property
    def source_name(self) -> str:
        """The column's name exactly as the training source had it."""
        return self.name if self.raw_name is None else self.raw_name

    @property
    def cell_kind(self) -> Kind:
        """What its cells hold: binned attributes still hold numbers or dates."""
        return self.binned_from or self.kind

    @property
    def has_order(self) -> bool:
        """Whether it is split by thresholds rather than by subsets."""
        return self.kind != "categorical"

    @property
    def is_continuous(self) -> bool:
        """Whether it is a measurement, for which one branch per value makes no sense."""
        if isinstance(self.values, tuple):
            return False
        numbers = self.values[np.isfinite(self.values)]
        return len(numbers) > _MOST_DISCRETE_VALUES or (len(numbers) > 2 and bool((numbers % 1).any()))

    def value_text(self, code: int) -> str:
        if isinstance(self.values, tuple):
            return self.values[code]
        return format_value(float(self.values[code]), self.kind)


@dataclass(frozen=True, eq=False)
class Schema:
    attributes: tuple[Attribute, ...]
    target: str
    decisions: tuple[str, ...]  # by number; ties go to the lowest
    # Every column of the source in order, used or not, so that a table with no header can be matched.
    columns: tuple[str, ...] = ()
    target_columns: tuple[str, ...] = ()
    label_separator: str | None = None  # set if the target is one column of label lists
    weight_column: str | None = None
    cost_unit: float | None = None  # every cost is a whole multiple of it; None without costs

    @property
    def takes_plain_numbers(self) -> bool:
        """Whether every attribute is a number that stands for itself, and is missing only as NaN."""
        return all(each.kind == "numeric" and not each.also_missing for each in self.attributes)


def not_a_number_marks(values: Collection[str], ordered: bool) -> list[str]:
    """The spellings of NA that mean missing beside these values, none of which is itself a mark.

    Among categories NA may be North America, unless all are numbers. An order lists every value that there
    is, so one number is enough.
    """
    numbers = [bool(PLAIN_NUMBER.fullmatch(value)) for value in values]
    if not any(numbers) or not (ordered or all(numbers)):
        return []
    own = {value.lower() for value in values}
    return [mark for mark in NOT_A_NUMBER if mark.lower() not in own]


def number_text(number: float) -> str:
    """The shortest text that reads back as exactly this number."""
    if number == -math.inf:
        return MISSING_NAME
    return repr(float(number) + 0.0).removesuffix(".0")


def date_text(seconds: float) -> str:
    """ISO 8601, with the time only if it is not midnight."""
    if seconds == -math.inf:
        return MISSING_NAME
    return (EPOCH + timedelta(seconds=seconds)).isoformat(" ").removesuffix(" 00:00:00")


def format_value(value: float, kind: Kind | None) -> str:
    """The text of a number, a date or a time of day (HH:MM:SS), according to `kind`."""
    if kind == "time" and value != -math.inf:
        return (EPOCH + timedelta(seconds=value)).time().isoformat()
    return date_text(value) if kind == "date" else number_text(value)
