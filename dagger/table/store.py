"""Schemas and tables as JSON values plus named numeric arrays, so that saving them needs no pickle."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dagger.table.schema import Attribute, Schema
from dagger.table.table import Table

Parts = tuple[dict[str, Any], dict[str, NDArray]]

_TABLE_ARRAYS = {"codes": np.int32, "decision_start": np.int64, "decisions": np.int32, "weights": np.int64}
_UNMERGED = "unmerged_"

# The keys of the file formats. Each is read into the field of its name: a renamed field needs a migration.
_SCHEMA_KEYS = (
    "target", "decisions", "columns", "target_columns", "label_separator", "weight_column",
    "cost_unit",  # since 0.2.0
)  # fmt: skip
_ATTRIBUTE_KEYS = (
    "name", "kind", "values", "fill", "edges", "binned_from", "date_order", "also_missing",
    "raw_name", "decimal_mark", "has_formatted_numbers", "date_formats", "century_start",  # since 0.2.0
)  # fmt: skip


def schema_to_parts(schema: Schema) -> Parts:
    """All the attributes' numbers share one array: a wide table would otherwise need thousands."""
    numbers = [np.zeros(0)]
    end = 0

    def encode_value(value: Any) -> Any:
        nonlocal end
        if isinstance(value, np.ndarray):
            numbers.append(value)
            end += len(value)
            return {"start": end - len(value), "end": end}
        return list(value) if isinstance(value, tuple) else value

    def encode_fields(instance: Schema | Attribute, keys: tuple[str, ...]) -> dict[str, Any]:
        return {key: encode_value(getattr(instance, key)) for key in keys}

    attributes = [encode_fields(attribute, _ATTRIBUTE_KEYS) for attribute in schema.attributes]
    header = {"attributes": attributes, **encode_fields(schema, _SCHEMA_KEYS)}
    return header, {"attribute_numbers": np.concatenate(numbers)}


def schema_from_parts(header: Mapping[str, Any], arrays: Mapping[str, NDArray]) -> Schema:
    """A key that an earlier format lacks takes its field's default."""
    numbers = np.asarray(arrays["attribute_numbers"], np.float64)

    def decode_value(value: Any) -> Any:
        if isinstance(value, dict):
            return numbers[value["start"] : value["end"]]
        return tuple(value) if isinstance(value, list) else value

    def decode_fields(record: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
        return {key: decode_value(record[key]) for key in keys if key in record}

    attributes = (Attribute(**decode_fields(record, _ATTRIBUTE_KEYS)) for record in header["attributes"])
    return Schema(tuple(attributes), **decode_fields(header, _SCHEMA_KEYS))


def table_to_parts(table: Table) -> Parts:
    schema, arrays = schema_to_parts(table.schema)
    arrays |= {name: getattr(table, name) for name in _TABLE_ARRAYS}
    if table.frequencies is not None:
        arrays["frequencies"] = table.frequencies
    header: dict[str, Any] = {"name": table.name, "schema": schema, "notes": table.notes}
    if table.unmerged:
        header["unmerged"], unmerged = table_to_parts(table.unmerged)
        arrays |= {_UNMERGED + name: array for name, array in unmerged.items()}
    return header, arrays


def table_from_parts(header: Mapping[str, Any], arrays: Mapping[str, NDArray]) -> Table:
    own: dict[str, Any] = {
        name: np.require(arrays[name], kind, ["C", "W"]) for name, kind in _TABLE_ARRAYS.items()
    }
    if "frequencies" in arrays:
        own["frequencies"] = np.require(arrays["frequencies"], np.int64, ["C", "W"])
    if "unmerged" in header:
        inner = {name.removeprefix(_UNMERGED): arrays[name] for name in arrays if name.startswith(_UNMERGED)}
        own["unmerged"] = table_from_parts(header["unmerged"], inner)
    return Table(header["name"], schema_from_parts(header["schema"], arrays), notes=header["notes"], **own)
