"""A tree as one SQL CASE expression."""

import functools
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

from dagger.errors import ExportWarning, InputError
from dagger.tree.conditions import Condition
from dagger.tree.export.dialects import Dialect, get_dialect
from dagger.tree.export.sql_columns import make_column
from dagger.tree.export.sql_warnings import list_warnings
from dagger.tree.outline import Outline
from dagger.wording import listed, printable

OUTPUTS = ("decision", "probability", "leaf")
# SQL Server allows 10 nested CASEs, and reading a column takes up to 4. Deeper subtrees become flat rules.
_MAX_NESTING = 6
_MAX_CONJUNCTS = 200  # SQLite limits the depth of an expression


def _format_conjunction(tests: list[str]) -> str:
    while len(tests) > _MAX_CONJUNCTS:
        starts = range(0, len(tests), _MAX_CONJUNCTS)
        tests = [f"({' AND '.join(tests[start : start + _MAX_CONJUNCTS])})" for start in starts]
    return " AND ".join(tests)


def _make_result_formatter(
    outline: Outline, dialect: Dialect, output: str, decision: str | None
) -> Callable[[int], str]:
    """The function from a node to the literal that its rows get."""
    decisions = outline.schema.decisions
    if output not in OUTPUTS:
        raise InputError(f"output must be one of {', '.join(OUTPUTS)}; got {output!r}")
    if decision is not None and output != "probability":
        raise InputError("--decision applies only to --output probability")
    if decision is not None and decision not in decisions:
        raise InputError(f"--decision must be one of {printable(listed(decisions))}; got {decision!r}")
    if output == "decision":
        return lambda node: dialect.quote_string(outline.decision(node))
    if output == "leaf":
        return str

    def format_probability(node: int) -> str:
        index = outline.nodes.decision.item(node) if decision is None else decisions.index(decision)
        text = repr(outline.get_counts(node).get(index, 0) / outline.nodes.rows.item(node))
        return text if "e" in text else f"{text}e0"  # a float literal, not a decimal one

    return format_probability


def _format_clauses(
    outline: Outline,
    node: int,
    level: int,
    format_condition: Callable[[Condition], str],
    format_result: Callable[[int], str],
) -> Iterator[str]:
    """The WHEN and ELSE clauses of the subtree at `node`, in a CASE that is nested `level` deep."""
    indent = "  " * level
    if level == _MAX_NESTING:
        for conditions, end in outline.rules(node):
            if end != node and (outline.is_leaf(end) or outline.has_other_values(end)):
                premise = _format_conjunction(list(map(format_condition, conditions)))
                yield f"{indent}WHEN {premise} THEN {format_result(end)}"
    while level < _MAX_NESTING and not outline.is_leaf(node):
        branches = sorted(outline.branches(node), key=lambda branch: branch[0].takes_missing)
        has_other_values = outline.has_other_values(node)
        for condition, child in branches if has_other_values else branches[:-1]:
            if outline.is_leaf(child):
                yield f"{indent}WHEN {format_condition(condition)} THEN {format_result(child)}"
            else:
                yield f"{indent}WHEN {format_condition(condition)} THEN CASE"
                yield from _format_clauses(outline, child, level + 1, format_condition, format_result)
                yield f"{indent}END"
        if has_other_values:
            break
        node = branches[-1][1]  # the branch that takes NULL continues in the same CASE
    yield f"{indent}ELSE {format_result(node)}"


def format_sql(
    outline: Outline, dialect: str = "portable", output: str | None = None, decision: str | None = None
) -> Iterator[str]:
    """`output` "probability" is that of `decision`, which implies it, or else of the predicted decision.

    Issues an ExportWarning for each reason why a column may not be read as `predict` reads it.
    """
    output = output or ("decision" if decision is None else "probability")
    database = get_dialect(dialect)
    format_result = _make_result_formatter(outline, database, output, decision)
    columns = {attribute: make_column(attribute, database) for attribute in outline.tested_attributes()}
    for column in columns.values():
        for message in list_warnings(column, outline.schema):
            warnings.warn(message, ExportWarning, skip_file_prefixes=(str(Path(__file__).parents[1]),))
    format_condition = functools.cache(lambda each: columns[each.attribute].format_condition(each))
    lines = ["CASE"]
    if rejections := list(filter(None, (column.format_rejection() for column in columns.values()))):
        lines += ["  /* Cells that cannot be read */", *(f"  WHEN {each} THEN NULL" for each in rejections)]
        lines.append("  /* The tree */")
    if outline.is_leaf(0):
        lines.append(f"  WHEN 1 = 1 THEN {format_result(0)}")
    else:
        lines += _format_clauses(outline, 0, 1, format_condition, format_result)
    if any("\0" in line for line in lines):
        raise InputError(f"a name or value contains the NUL character, which {dialect} SQL cannot hold")
    return iter([*lines, "END"])
