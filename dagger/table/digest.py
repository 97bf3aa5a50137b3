"""A table's share of a run's identity."""

import json

import numpy as np
import xxhash

from dagger.table.store import schema_to_parts
from dagger.table.table import Table

_MEANING = ("name", "kind", "values", "fill", "edges")  # not how the file happened to spell them


def table_digest(table: Table) -> str:
    """A hash of the codes, their meaning, the decisions and the weights; not of the table's name."""
    schema, numbers = schema_to_parts(table.schema)
    attributes = [[each[key] for key in _MEANING] for each in schema["attributes"]]
    meaning = [attributes, schema["target"], schema["decisions"], table.codes.shape]
    digest = xxhash.xxh3_128(json.dumps(meaning, sort_keys=True).encode())
    for array in (*numbers.values(), table.codes, table.decision_start, table.decisions, table.weights):
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    if table.frequencies is not None:
        digest.update(table.frequencies.tobytes())
        digest.update(json.dumps([table.schema.cost_unit, table.notes.get("min_recall")]).encode())
    if table.unmerged:
        digest.update(table_digest(table.unmerged).encode())
    return digest.hexdigest()
