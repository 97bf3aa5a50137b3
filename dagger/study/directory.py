"""A study's output directory: its name, its claim, and the record of the files written to it."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import xxhash

from dagger.errors import InputError
from dagger.files import write_atomically
from dagger.options import SearchOptions
from dagger.output.claim import claim_directory
from dagger.output.ownership import check_ownership

STUDY_FILE = "study.json"
_MAX_NAME_LENGTH = 40


def hash_values(*values: Any) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(values, sort_keys=True).encode())


def get_study_settings(options: SearchOptions) -> dict[str, Any]:
    """The options that identify a study. No study takes `cv`, and study.json has never held it."""
    return {name: value for name, value in asdict(options).items() if name != "cv"}


def make_file_name(table_name: str) -> str:
    return re.sub(r"[^\w-]+", "-", table_name).strip("-")[:_MAX_NAME_LENGTH] or "table"


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, json.dumps(value, indent=1).encode() + b"\n")


def _read_study(directory: Path) -> dict[str, Any] | None:
    path = directory / STUDY_FILE
    try:
        study = json.loads(path.read_bytes())
        return study | {"settings": study["settings"], "tables": dict(study["tables"])}
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or was not written by dagger; choose another --out") from error


@contextmanager
def claim_study_directory(
    directory: Path, settings: dict[str, Any], tables: dict[str, str]
) -> Iterator[None]:
    """Claim a new or empty `directory`, or that of the same study.

    `tables` maps names to hashes. Tables may be added or removed between launches, but none may change.
    """
    with claim_directory(directory):
        if study := _read_study(directory):
            matches = {
                tables[name] == study["tables"][name] for name in tables.keys() & study["tables"].keys()
            }
            if hash_values(study["settings"]) != hash_values(settings) or matches != {True}:
                raise InputError(
                    f"{directory} holds a study with other tables or options; choose another --out"
                )
        elif any(directory.glob("[!.]*")):
            raise InputError(f"{directory} has files in it that are not a study's; choose another --out")
        write_json(
            directory / STUDY_FILE, (study or {"outputs": {}}) | {"settings": settings, "tables": tables}
        )
        yield


@contextmanager
def replace_study_outputs(directory: Path, names: Sequence[str]) -> Iterator[None]:
    """Claim `directory` to write any of the files `names`, and remove the outputs of earlier launches.

    "outputs" in study.json maps each file written to its hash. It is absent while the files are being
    written, and in directories of version 0.1.3; every file in `names` then counts as the study's.
    """

    def hash_files(candidates: Sequence[str]) -> dict[str, str]:
        existing = (name for name in candidates if (directory / name).is_file())
        return {name: xxhash.xxh3_64_hexdigest((directory / name).read_bytes()) for name in existing}

    with claim_directory(directory):
        if (study := _read_study(directory)) is None:
            raise InputError(f"{directory / STUDY_FILE} was removed during the study")
        recorded = study.pop("outputs", None)
        recorded = hash_files(names) if recorded is None else recorded
        unmodified = dict(hash_files(list(recorded)).items() & recorded.items())
        check_ownership(directory, names, lambda _, name: name in unmodified)
        write_json(directory / STUDY_FILE, study)
        for name in unmodified:
            if (directory / name).resolve().is_relative_to(directory.resolve()):
                (directory / name).unlink()
        try:
            yield
        finally:
            write_json(directory / STUDY_FILE, study | {"outputs": hash_files(names)})
