"""`evaluate`: the error of a front's trees on rows that they were not built from."""

import json
from dataclasses import replace
from pathlib import Path

import click

from dagger.cli.help import Command
from dagger.cli.main import STARTED
from dagger.cli.printing import print_lines
from dagger.cli.search_options import budget_options, search_options
from dagger.cli.table_options import table_options
from dagger.cluster.launch import get_communicator
from dagger.errors import InputError
from dagger.options import Budget, SearchOptions
from dagger.table.options import TableOptions

_DEFAULT_FOLD_COUNT, _DEFAULT_SECONDS = 5, 60


@click.command(
    "evaluate",
    cls=Command,
    epilog=f"All the folds share the time limit, which is {_DEFAULT_SECONDS} s by default.",
)
@click.argument("table", type=click.Path(path_type=Path))
@click.option(
    "--folds", type=click.IntRange(min=2), metavar="K", help=f"How many (default: {_DEFAULT_FOLD_COUNT})."
)
@click.option("--seed", type=click.IntRange(min=0), metavar="N", help="Assigns rows to folds (default: 0).")
@click.option("--test", type=click.Path(path_type=Path), metavar="TABLE", help="Held-out rows, not folds.")
@click.option("--cart/--no-cart", default=True, help="Whether to compare with CART (needs scikit-learn).")
@click.option("--cv/--no-cv", "with_cv", default=True, help="Whether to score the default tree, cv, as well.")
@click.option("--json", "as_json", is_flag=True, help="Print every figure as one JSON object.")
@search_options
@budget_options
@table_options
def command(
    table: Path, folds: int | None, seed: int | None, test: Path | None, cart: bool, with_cv: bool,
    as_json: bool, options: SearchOptions, budget: Budget, out: Path | None, table_options: TableOptions,
) -> None:  # fmt: skip
    """Cross-validate every size of tree for TABLE, beside CART, and recommend one.

    Repeat the command to go on after a stop.
    """
    from dagger.study.evaluation import Design, evaluate
    from dagger.study.evaluation_report import format_evaluation, serialize_evaluation, write_evaluation

    if test is not None and (folds, seed) != (None, None):
        raise InputError("--test replaces cross-validation; leave out --folds and --seed")
    design, communicator = (
        Design(folds or _DEFAULT_FOLD_COUNT, seed or 0, test, cart, with_cv),
        get_communicator(),
    )
    budget = replace(budget, time_limit=budget.time_limit or _DEFAULT_SECONDS)
    evaluation = evaluate(table, table_options, options, design, budget, out, communicator, STARTED)

    def report_evaluation() -> None:
        write_evaluation(evaluation)
        print_lines(
            [json.dumps(serialize_evaluation(evaluation))] if as_json else format_evaluation(evaluation)
        )

    communicator.call_on_root(report_evaluation)
