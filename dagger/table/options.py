"""How to read a table. Each field is the command-line option of the same name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

from dagger.errors import InputError
from dagger.table.schema import MISSING_MARKS

APPROACHES = ("keep", "mvd", "mcd", "gd")
MISSING_RULES = ("auto", "mode", "category")
FORMATS = ("csv", "excel", "parquet", "feather", "arff", "keel", "rses", "cp4im")
DATE_ORDERS = ("dmy", "mdy")
DECIMAL_MARKS = (".", ",")
CASE_RULES = ("merge", "keep")
SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
# The options that apply to new rows. A tree stores the effect of the others.
PREDICTION_OPTIONS = (
    "drop", "missing_values", "case", "header", "header_rows", "skip_rows", "skip_footer", "format",
    "delimiter", "decimal", "date_order", "date_format", "century_start", "encoding", "sheet",
)  # fmt: skip
_CHOICES = {
    "decisions": APPROACHES, "missing": MISSING_RULES, "case": (None, *CASE_RULES),
    "format": (None, *FORMATS), "decimal": (None, *DECIMAL_MARKS), "date_order": (None, *DATE_ORDERS),
}  # fmt: skip
_MINIMUMS = {"bins": 2, "header_rows": 1, "skip_rows": 0, "skip_footer": 0, "century_start": 1000}

# Names or positions from 1, in a sequence or in one string with commas between.
Columns = str | int | Sequence[str | int]


def as_list(value: Columns | None) -> list[str | int]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


@dataclass(frozen=True)
class TableOptions:
    target: Columns = ()  # several columns give each row a set of decisions
    label_separator: str | None = None  # the target is a column of label lists
    categorical: Columns = ()  # or "all"
    numeric: Columns = ()
    ordered: Mapping[str, Sequence[str]] | Sequence[str] | str = ()  # {"COL": [...]} or ["COL=a,b,c"]
    drop: Columns = ()
    keep: Columns = ()
    missing: str = "auto"
    missing_values: str | Sequence[str] = ()  # more cells that mean "missing"
    weight: str | int | None = None
    class_weight: str | Mapping[str, float] | None = None  # costs: "balanced", "A=2.5,B=1" or {"A": 5}
    decisions: str = "keep"
    bins: int | None = None
    case: str | None = None  # "merge" or "keep" values that differ only by case; None refuses them

    header: bool | None = None  # None: as the format has it, and a first row that looks like data is refused
    header_rows: int | None = None  # the first names the columns; the others are skipped
    skip_rows: int | None = None
    skip_footer: int | None = None
    format: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    date_format: str | None = None  # for `datetime.strptime`
    century_start: int | None = None  # the earliest year that two digits stand for
    encoding: str = "utf-8"
    sheet: str | None = None
    labels: str | None = None  # Mulan's XML file, if it is not beside the table under the same name

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            flag, choices, minimum = f"--{name.replace('_', '-')}", _CHOICES.get(name), _MINIMUMS.get(name)
            if choices and value not in choices:
                raise InputError(f"{flag} is one of {', '.join(filter(None, choices))}, not {value!r}")
            if minimum is not None and value is not None:
                if not isinstance(value, Integral) or int(value) < minimum:
                    raise InputError(f"{flag} takes a whole number from {minimum} up; not {value!r}")
        if self.date_format is not None and not re.search("%[YyHI]", str(self.date_format)):
            raise InputError(f"--date-format is a strptime format such as %y/%m/%d; not {self.date_format!r}")
        if not isinstance(self.class_weight, str | Mapping | None):
            raise InputError(
                f"--class-weight is balanced, or a weight for each decision; not {self.class_weight!r}"
            )
        if self.label_separator == "":
            raise InputError("--label-separator cannot be empty")

    @cached_property
    def na_values(self) -> tuple[str, ...]:
        """The cells that mean missing in every column."""
        parts = (part.strip() for item in as_list(self.missing_values) for part in str(item).split(","))
        return tuple(dict.fromkeys((*MISSING_MARKS, *SPREADSHEET_ERRORS, *parts)))

    @property
    def date_formats(self) -> tuple[str, ...]:
        return (self.date_format,) if self.date_format else ()


DEFAULT_OPTIONS = TableOptions()
