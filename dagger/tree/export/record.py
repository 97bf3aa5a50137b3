"""A tree as JSON. Its nodes are a list, since parsers refuse deep nesting."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from dagger.table.schema import Attribute
from dagger.tree.conditions import Condition, amount_text, holds_text
from dagger.tree.outline import Outline
from dagger.tree.statistics import compute_importances, compute_interval


def _amount(attribute: Attribute, amount: float) -> float | str:
    return amount_text(attribute, amount) if attribute.cell_kind != "numeric" else amount


def _branch(condition: Condition, child: int) -> dict[str, Any]:
    attribute = condition.attribute
    branch: dict[str, Any] = {
        "node": child,
        "condition": condition.text,
        "missing": bool(condition.takes_missing),
    }
    if holds_text(attribute):
        return branch | {"values": condition.names()}
    return branch | {
        "compare": {sign: _amount(attribute, amount) for sign, amount in condition.comparisons()}
    }


def _node(outline: Outline, node: int) -> dict[str, Any]:
    nodes = outline.nodes
    record = {"id": node, "decision": outline.decision(node)}
    record |= {"rows": nodes.rows.item(node), "errors": nodes.errors.item(node)}
    if outline.is_leaf(node):
        counts = {outline.schema.decisions[index]: count for index, count in outline.get_counts(node).items()}
        intervals = {name: compute_interval(count, nodes.rows.item(node)) for name, count in counts.items()}
        return record | {"counts": counts, "intervals": intervals}
    attribute = outline.conditions(node)[0].attribute
    branches = [_branch(*branch) for branch in outline.branches(node)]
    return record | {"attribute": attribute.name, "kind": attribute.cell_kind, "branches": branches}


def format_json(outline: Outline, measures: Mapping[str, float]) -> Iterator[str]:
    schema, count = outline.schema, len(outline.nodes.attribute)
    yield "{"
    for key, value in {
        "format": 1,
        "target": schema.target,
        "decisions": schema.decisions,
        **measures,
    }.items():
        yield f'  "{key}": {json.dumps(value)},'
    fills = {each.name: each.value_text(each.fill) for each in outline.tested_attributes()}
    yield f'  "fills": {json.dumps(fills)},'
    shares = compute_importances(outline.nodes, len(schema.attributes)).tolist()
    importances = {each.name: share for each, share in zip(schema.attributes, shares, strict=True) if share}
    yield f'  "importances": {json.dumps(importances)},'
    yield '  "tree": ['
    for node in range(count):
        yield f"    {json.dumps(_node(outline, node))}{',' if node < count - 1 else ''}"
    yield "  ]"
    yield "}"
