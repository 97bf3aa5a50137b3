"""`greedy`: algorithm U's tree for a table."""

import json
from pathlib import Path
from typing import Any

import click

from dagger.cli.help import Command
from dagger.cli.printing import print_lines
from dagger.cli.table_options import table_options
from dagger.criteria.impurity import IMPURITIES
from dagger.errors import InputError
from dagger.greedy.algorithm_u import algorithm_u, bins_advice
from dagger.options import UNCERTAINTIES, SearchOptions
from dagger.output.claim import claim_directory
from dagger.result.result import Result
from dagger.result.store import RESULT_FILE, read_record, save_result
from dagger.table.describe import describe, describe_lines
from dagger.table.options import TableOptions
from dagger.table.read import read_table
from dagger.tree.export.text import format_top_levels
from dagger.tree.forest import Forest
from dagger.tree.tree import EXPORTS, Tree
from dagger.wording import counted, printable


@click.command("greedy", cls=Command)
@click.argument("table", type=click.Path(path_type=Path))
@click.option("--heuristic", type=click.Choice(UNCERTAINTIES), default="misclassification", show_default=True,
              help="The uncertainty of a subtable.")  # fmt: skip
@click.option("--impurity", type=click.Choice(IMPURITIES), default="weighted-sum", show_default=True,
              help="How the children's uncertainties make a split's score.")  # fmt: skip
@click.option("--json", "as_json", is_flag=True, help="Print the tree's measures as one JSON object.")
@click.option(
    "--as", "form", type=click.Choice(list(EXPORTS)), help="Print only the whole tree, in this form."
)
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Save it for show and predict.")
@table_options
def command(
    table: Path, heuristic: str, impurity: str, as_json: bool, form: str | None, out: Path | None,
    table_options: TableOptions,
) -> None:  # fmt: skip
    """Build one greedy tree for TABLE, with a branch for each value (algorithm U)."""
    if as_json and form:
        raise InputError("--json prints the tree's measures and --as the tree itself; give one of them")
    encoded = read_table(table, table_options)
    forest = algorithm_u(encoded, heuristic, impurity)
    description, method = describe(encoded), f"{heuristic}, {impurity}"
    if out is not None:
        with claim_directory(out, [RESULT_FILE]):
            _save(forest, description, method, out)
    for warning in bins_advice(description):
        click.echo(printable(warning), err=True)
    if as_json:
        settings = {"heuristic": heuristic, "impurity": impurity, "decisions": table_options.decisions}
        click.echo(json.dumps(forest.measures.record(0) | settings))
    elif form:
        print_lines(forest.tree(0).export_lines(form))
    else:
        print_lines([*describe_lines(description), "", *_summary(forest.tree(0), method)])


def _summary(tree: Tree, method: str) -> list[str]:
    lines = format_top_levels(tree.outline())
    if len(lines) < tree.nodes:
        lines.append(f"These are the top {len(lines)} nodes; --as text prints them all.")
    measures = f"{counted(tree.nodes, 'node')}, {counted(tree.errors, 'error')}, depth {tree.depth:,}"
    return [f"Algorithm U ({method}): {measures}, average depth {tree.avg_depth:.3f}", *lines]


def _save(forest: Forest, description: dict[str, Any], method: str, out: Path) -> None:
    identity = f"{description['hash']}, {method}"
    if (out / RESULT_FILE).exists():
        taken = read_record(out).get("identity") != identity
    else:
        taken = any(out.glob("[!.]*"))
    if taken:
        raise InputError(f"{out} holds something other than this tree; choose another --out")
    limits = [f"This is the greedy tree of algorithm U ({method}); nothing was searched."]
    options = SearchOptions(splits="each-value", fronts=())
    save_result(Result({}, {"greedy": forest}, False, limits, description, options, {}, identity), out)
