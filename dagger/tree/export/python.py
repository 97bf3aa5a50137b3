"""A tree as a Python module that needs only the standard library.

The table's text appears only through repr(). Dates and times are compared as ISO 8601 text.
"""

import math
from collections.abc import Iterator

from dagger.table.schema import Attribute
from dagger.tree.conditions import Condition, amount_text, holds_text, missing_is_lowest
from dagger.tree.export.python_readers import COMMON, READERS
from dagger.tree.export.spellings import get_categories, get_missing_markers
from dagger.tree.outline import Outline

_MAX_NESTING = 40  # Python allows 100 levels; deeper subtrees become functions of their own

_DOCSTRING = '"""A decision tree. Each public function takes a mapping from column names to cells."""'
_PUBLIC_FUNCTIONS = '''
def predict(row):
    """The predicted decision."""
    return _NODES[apply(row)][0]


def predict_proba(row):
    """For each decision, its share of the training rows of the deciding node."""
    _, row_count, counts = _NODES[apply(row)]
    return {decision: counts.get(decision, 0) / row_count for decision in DECISIONS}


def apply(row):
    """The id of the deciding node: a leaf, or an inner node that has no branch for the row's value."""
    x = {'''


def _get_reader(attribute: Attribute) -> str:
    return {"numeric": "number", "date": "date", "time": "time"}.get(attribute.cell_kind, "category")


def _format_amount(attribute: Attribute, amount: float) -> str:
    if attribute.cell_kind == "numeric":
        return "-math.inf" if amount == -math.inf else amount_text(attribute, amount)
    return repr("" if amount == -math.inf else amount_text(attribute, amount))


def _format_fill(attribute: Attribute) -> str:
    """A value that takes the branches that a missing cell takes."""
    if holds_text(attribute):
        return repr(attribute.value_text(attribute.fill))
    if missing_is_lowest(attribute):
        return _format_amount(attribute, -math.inf)
    if attribute.edges is None:
        return _format_amount(attribute, float(attribute.values[attribute.fill]))
    return _format_amount(attribute, attribute.edges[attribute.fill - 1] if attribute.fill else -math.inf)


def _format_reader_call(attribute: Attribute) -> str:
    arguments: dict[str, object] = {"markers": tuple(get_missing_markers(attribute))}
    if holds_text(attribute):
        arguments |= {"categories": tuple(get_categories(attribute)), "is_ordered": attribute.has_order}
    elif attribute.cell_kind == "numeric":
        arguments |= {"decimal_mark": attribute.decimal_mark == "," and ","}
    else:
        arguments |= {"formats": attribute.date_formats, "century_start": attribute.century_start}
    keywords = "".join(
        f", {key}={value!r}" for key, value in arguments.items() if value or key == "categories"
    )
    cell = f"_get_cell(row, {attribute.name!r})"
    return f"_read_{_get_reader(attribute)}({cell}, fill={_format_fill(attribute)}{keywords})"


def _format_condition(condition: Condition) -> str:
    attribute = condition.attribute
    cell = f"x[{attribute.name!r}]"
    if holds_text(attribute):
        names = condition.names()
        return f"{cell} == {names[0]!r}" if len(names) == 1 else f"{cell} in {tuple(names)!r}"
    tests = [
        f"{cell} {'==' if sign == '=' else sign} {_format_amount(attribute, amount)}"
        for sign, amount in condition.comparisons()
    ]
    if missing_is_lowest(attribute) and not (tests and attribute.edges is None):
        if not condition.takes_missing:
            tests.append(f"{cell} > {_format_fill(attribute)}")
        elif not tests:
            tests.append(f"{cell} == {_format_fill(attribute)}")
    return " and ".join(tests)


def _format_body(outline: Outline, root: int, deferred_roots: list[int]) -> Iterator[str]:
    """Every path returns, so there is no elif: a long chain of them is too deep for Python's compiler."""
    stack: list[tuple[int, int | str]] = [(1, root)]
    while stack:
        level, item = stack.pop()
        indent = "    " * level
        if isinstance(item, str):
            yield indent + item
        elif outline.is_leaf(item):
            yield f"{indent}return {item}  # {outline.decision(item)!r}"
        elif level > _MAX_NESTING:
            deferred_roots.append(item)
            yield f"{indent}return _apply_subtree_{item}(x)"
        else:
            branches = outline.branches(item)
            if outline.has_other_values(item):
                stack.append((level, f"return {item}  # any other value: {outline.decision(item)!r}"))
            else:
                stack.append((level, branches.pop()[1]))
            for condition, child in reversed(branches):
                stack += [(level + 1, child), (level, f"if {_format_condition(condition)}:")]


def _format_node_table(outline: Outline) -> Iterator[str]:
    decisions = outline.schema.decisions
    yield f"DECISIONS = {decisions!r}"
    yield "# By node id: the decision, the training rows, and those that hold each decision."
    yield "_NODES = {"
    for node, row_count in enumerate(outline.nodes.rows.tolist()):
        if outline.is_leaf(node) or outline.has_other_values(node):
            counts = {decisions[index]: count for index, count in outline.get_counts(node).items()}
            yield f"    {node}: {(outline.decision(node), row_count, counts)!r},"
    yield "}"


def format_python(outline: Outline) -> Iterator[str]:
    attributes = outline.tested_attributes()
    readers = [READERS[name] for name in READERS if name in map(_get_reader, attributes)]
    imports = {"import re", "import unicodedata"}.union(*(statements for statements, _ in readers))
    yield from (_DOCSTRING, "", *sorted(imports, key=lambda line: (line.startswith("from"), line)), "")
    yield from _format_node_table(outline)
    sources = dict.fromkeys(source for _, sources in readers for source in sources)
    yield from "\n".join(["", COMMON, *sources, _PUBLIC_FUNCTIONS]).split("\n")
    for attribute in attributes:
        yield f"        {attribute.name!r}: {_format_reader_call(attribute)},"
    yield "    }"
    roots = [0]
    for root in roots:  # _format_body appends to it
        if root:
            yield from ("", "", f"def _apply_subtree_{root}(x):")
        yield from _format_body(outline, root, roots)
