"""The options of every command that reads a table."""

from typing import Any

import click

from dagger.cli.bundles import Decorator, bundled
from dagger.table.options import (
    APPROACHES,
    CASE_RULES,
    DATE_ORDERS,
    DECIMAL_MARKS,
    FORMATS,
    MISSING_RULES,
    PREDICTION_OPTIONS,
    TableOptions,
)


def _declare(flag: str, **settings: Any) -> tuple[str, Decorator]:
    """The option's field in TableOptions, and its decorator."""
    return flag.partition("/")[0].removeprefix("--").replace("-", "_"), click.option(flag, **settings)


def _declare_list(flag: str, metavar: str, help: str) -> tuple[str, Decorator]:
    return _declare(flag, multiple=True, metavar=metavar, help=help)


_OPTIONS = (
    _declare_list(
        "--target", "NAME|POSITION", "The decision column (default: the last), or several: A,B or A..B."
    ),
    _declare("--label-separator", metavar="TEXT", help="The target holds lists of labels, split at this."),
    _declare_list("--categorical", "A,B|all", "Split these columns by subsets, even if they hold numbers."),
    _declare_list("--numeric", "A,B", "Read these columns as numbers; other cells in them become missing."),
    _declare_list(
        "--ordered", "COL=a,b,c", "Split a column by thresholds in this order. Repeat for each column."
    ),
    _declare_list("--drop", "A,B", "Leave these columns out."),
    _declare_list("--keep", "A,B", "Keep these columns, though they look like identifiers."),
    _declare(
        "--missing",
        type=click.Choice(MISSING_RULES),
        help="Fill missing cells with the median or mode (auto), the mode, or a value of their own.",
    ),
    _declare_list("--missing-values", "A,B", "More cells that mean missing, such as -999."),
    _declare("--weight", metavar="COL", help="A column of whole numbers: how many times each row counts."),
    _declare("--class-weight", metavar="balanced|A=2.5,B=1", help="The cost of an error on each decision."),
    _declare(
        "--decisions",
        type=click.Choice(APPROACHES),
        help="Keep equal rows (default), or merge them with all their decisions (mvd), "
        "the most common (mcd) or a code for the set (gd).",
    ),
    _declare("--bins", type=int, metavar="N", help="Cut numbers and dates into N bins, by quantiles."),
    _declare("--case", type=click.Choice(CASE_RULES), help="For values that differ only by case."),
    _declare("--header/--no-header", default=None, help="Whether the first row names the columns."),
    _declare("--skip-rows", type=int, metavar="N", help="The number of lines above the table."),
    _declare("--skip-footer", type=int, metavar="N", help="The number of lines below the table."),
    _declare("--header-rows", type=int, metavar="N", help="The header's rows; the first names the columns."),
    _declare("--format", type=click.Choice(FORMATS), help="Default: by the file's name and first lines."),
    _declare("--delimiter", metavar="CHAR|tab|space", help="What separates cells."),
    _declare("--decimal", type=click.Choice(DECIMAL_MARKS), help="The decimal mark, as in 1.5 or 1,5."),
    _declare("--date-order", type=click.Choice(DATE_ORDERS), help="How to read 01/02/2024."),
    _declare("--date-format", metavar="FORMAT", help="How dates are written, for strptime: %y/%m/%d."),
    _declare(
        "--century-start", type=int, metavar="YEAR", help="The earliest year that two digits stand for."
    ),
    _declare("--encoding", metavar="NAME", help="Of a text file: utf-8 (default), cp1252, utf-16, ..."),
    _declare("--sheet", metavar="NAME", help="The sheet of a workbook."),
    _declare("--labels", metavar="XML", help="Mulan's list of labels (default: TABLE's name with .xml)."),
)

table_options = bundled(TableOptions, "table_options", [option for _, option in _OPTIONS])
prediction_options = bundled(
    TableOptions, "table_options", [option for name, option in _OPTIONS if name in PREDICTION_OPTIONS]
)
