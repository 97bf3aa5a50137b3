"""A run's identity: the hash of its encoded table and of the options that affect the result."""

import dataclasses
import json
import re
from pathlib import Path
from typing import Any

import xxhash

from dagger.options import SearchOptions, flag

_MAX_NAME_LENGTH = 60


def serialize_options(options: SearchOptions) -> dict[str, Any]:
    return json.loads(json.dumps(dataclasses.asdict(options)))


def compute_identity(description: dict[str, Any], options: SearchOptions) -> str:
    # Options at their defaults are left out, so that adding an option changes no identity.
    defaults = serialize_options(SearchOptions())
    non_default = {
        name: value for name, value in serialize_options(options).items() if value != defaults[name]
    }
    return xxhash.xxh3_128_hexdigest(json.dumps([description["hash"], non_default], sort_keys=True).encode())


def get_default_directory(description: dict[str, Any], options: SearchOptions) -> Path:
    name = re.sub(r"[^\w.-]+", "-", description["name"]).strip(".-")[:_MAX_NAME_LENGTH] or "table"
    return Path("runs") / f"{name}-{compute_identity(description, options)[:8]}"


def _format_option(value: Any) -> str:
    return "not given" if value in (None, []) else ",".join(value) if isinstance(value, list) else str(value)


def describe_differences(
    options: dict[str, Any], table: dict[str, Any], saved_options: dict[str, Any], saved_table: dict[str, Any]
) -> str:
    """The tables are descriptions; `saved_table` is empty if the saved run has no result yet."""
    saved_options = serialize_options(SearchOptions()) | saved_options  # an earlier version had fewer
    differences = [
        f"{flag(name)} is {_format_option(saved_options.get(name))} there and {_format_option(value)} here"
        for name, value in options.items()
        if saved_options.get(name) != value
    ]
    if saved_table.get("hash", table["hash"]) != table["hash"] or not differences:
        keys = [
            key
            for key in ("name", "target", "rows", "attributes")
            if saved_table.get(key, table[key]) != table[key]
        ]
        details = ", ".join(f"{key} {saved_table[key]} there and {table[key]} here" for key in keys)
        differences.append(f"the table differs ({details or 'in its cells, or in the options that read it'})")
    if "class_weight" in saved_table.get("notes", ()):
        differences.append("there, class weights are copies of rows, as in 0.1; `resume` continues that run")
    return "; ".join(differences)
