"""The file that holds every tree of a result: a NumPy .npz of plain arrays and one JSON index."""

import io
import json
from typing import Any

import numpy as np

from dagger.arrays import compute_offsets
from dagger.table.schema import Schema
from dagger.table.store import schema_from_parts, schema_to_parts
from dagger.tree.forest import Forest
from dagger.tree.graph import RAGGED
from dagger.tree.nodes import Nodes

FORMAT = 2
READABLE_FORMATS = (1, 2)  # format 1 lacks the attributes' source names and parsing state, and costs
_LONG_FIELDS = ("rows", "errors", "count_rows", "costs")

Groups = dict[str, dict[str, Forest]]  # "fronts" and "baselines", each by name


def _narrowed(array: np.ndarray) -> np.ndarray:
    """Counts and codes (-1 or more) in the smallest signed type that holds them."""
    return array.astype(np.min_scalar_type(-1 - int(array.max(initial=0))))


def pack_forests(groups: Groups) -> bytes:
    arrays: dict[str, Any] = {}
    schemas: list[Schema] = []
    index: dict[str, Any] = {"format": FORMAT, "schemas": [], "forests": []}
    for group, forests in groups.items():
        for name, forest in forests.items():
            if forest.schema not in schemas:
                description, values = schema_to_parts(forest.schema)
                arrays |= {f"schemas/{len(schemas)}/{key}": array for key, array in values.items()}
                index["schemas"].append(description)
                schemas.append(forest.schema)
            index["forests"].append({"group": group, "name": name, "schema": schemas.index(forest.schema)})
            for field, array in (forest.nodes._asdict() | {"roots": forest.roots}).items():
                if array is not None:
                    stored = np.diff(array) if field in RAGGED else array
                    arrays[f"{group}/{name}/{field}"] = _narrowed(stored)
    buffer = io.BytesIO()
    np.savez(buffer, index=np.frombuffer(json.dumps(index).encode(), dtype=np.uint8), **arrays)
    return buffer.getvalue()


def _under(file: Any, prefix: str) -> dict[str, np.ndarray]:
    return {key.removeprefix(prefix): file[key] for key in file.files if key.startswith(prefix)}


def _widened(field: str, array: np.ndarray) -> Any:
    if field in RAGGED:
        return compute_offsets(array)
    return array.astype(np.int64 if field in _LONG_FIELDS else np.int32)


def unpack_forests(data: bytes) -> Groups:
    """The forests of `pack_forests`. Raises ValueError or KeyError for any other file."""
    groups: Groups = {"fronts": {}, "baselines": {}}
    with np.load(io.BytesIO(data), allow_pickle=False) as file:
        index = json.loads(file["index"].tobytes())
        if index["format"] not in READABLE_FORMATS:
            raise ValueError(f"the trees are in format {index['format']}, not {FORMAT}")
        schemas = [
            schema_from_parts(description, _under(file, f"schemas/{number}/"))
            for number, description in enumerate(index["schemas"])
        ]
        for entry in index["forests"]:
            stored = _under(file, f"{entry['group']}/{entry['name']}/")
            fields = (field for field in Nodes._fields if field in stored or field != "costs")
            nodes = Nodes(*(_widened(field, stored[field]) for field in fields))
            forest = Forest(schemas[entry["schema"]], nodes, _widened("roots", stored["roots"]))
            _check(forest)
            groups[entry["group"]][entry["name"]] = forest
    return groups


def _check(forest: Forest) -> None:
    """Prediction follows these arrays without bounds checks, so a file must not lead it astray."""
    nodes, count = forest.nodes, len(forest.nodes.attribute)
    branches = np.diff(nodes.child_start)
    sound = (
        all(len(getattr(nodes, start)) == count + 1 for start in RAGGED)
        and all(len(getattr(nodes, name)) == getattr(nodes, s)[-1] for s in RAGGED for name in RAGGED[s])
        and np.all((branches >= 2) == (nodes.attribute >= 0))
        and np.all(nodes.children > np.repeat(np.arange(count), branches))
        and np.all(nodes.children < count)
        and np.all(nodes.route_child >= 0)
        and np.all(nodes.route_child < np.repeat(branches, np.diff(nodes.route_start)))
        and np.all(nodes.attribute < len(forest.schema.attributes))
        and np.all((nodes.decision >= 0) & (nodes.decision < len(forest.schema.decisions)))
        and np.all((forest.roots >= 0) & (forest.roots < count))
    )
    if not sound:
        raise ValueError("its nodes do not form trees")
