"""The list of a checkpoint's files. Replacing it is what commits a checkpoint."""

import contextlib
import json
import re
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import xxhash

from dagger import __version__
from dagger.errors import InputError
from dagger.files import write_atomically

FORMAT = 3
CHECKPOINT_FOLDER = "checkpoint"
TABLE_FILE = "table.h5"
_MANIFEST_FILES = ("manifest.json", "manifest-copy.json")
_OWN_FILE_NAME = re.compile(
    r"\.?(table|manifest|manifest-copy|\w+-\d+-[0-9a-f]{8}-\d+-(bounds|nodes|edges))\.(h5|json)(\..*partial)?"
)

FileEntry = list[Any]  # a file's name, size and hash


@dataclass
class SavedSearch:
    beam_budget: int = 0
    incomplete: list[int] = field(default_factory=list)  # see `Expander.is_incomplete`
    files: list[FileEntry] = field(default_factory=list)
    # The shards of an earlier format stay listed until the first checkpoint replaces them.
    shard_format: int = FORMAT
    is_bounded: bool = False  # format 2: its records hold two bounds

    def to_record(self) -> dict[str, Any]:
        record = {"beam_budget": self.beam_budget, "incomplete": self.incomplete, "files": self.files}
        return record | {"shard_format": self.shard_format, "bounded": self.is_bounded}

    @classmethod
    def from_record(cls, record: dict[str, Any], version: int) -> SavedSearch:
        if version < 3:  # edges are not kept: the search lists splits again where it needs them
            files = [entry for generation in record["nodes"] for entry in generation]
            return cls(0, record["incomplete"], files, version, record["plan"].get("bounded", False))
        return cls(
            *(record[key] for key in ("beam_budget", "incomplete", "files", "shard_format", "bounded"))
        )


@dataclass
class Manifest:
    identity: str
    options: dict[str, Any]
    table: FileEntry
    searches: dict[str, SavedSearch] = field(default_factory=dict)
    time: float = 0.0

    def list_files(self) -> list[FileEntry]:
        return [self.table, *(entry for saved in self.searches.values() for entry in saved.files)]


def _compute_hash(content: dict[str, Any]) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(content, sort_keys=True).encode())


def commit(directory: Path, manifest: Manifest) -> None:
    manifest.time = time.time()
    content = {
        "format": FORMAT,
        "identity": manifest.identity,
        "options": manifest.options,
        "table": manifest.table,
        "passes": {name: saved.to_record() for name, saved in manifest.searches.items()},
        "time": manifest.time,
    }
    text = json.dumps(content | {"hash": _compute_hash(content)}).encode()
    for name in _MANIFEST_FILES:
        write_atomically(directory / name, text)
    remove_unlisted(directory, manifest)


def remove_unlisted(directory: Path, manifest: Manifest | None) -> None:
    """With no manifest, the whole checkpoint is removed. Files that are not dagger's stay."""
    kept = {*_MANIFEST_FILES, *(entry[0] for entry in manifest.list_files())} if manifest else set()
    with contextlib.suppress(OSError):
        for path in sorted(directory.iterdir(), key=lambda path: path.name not in _MANIFEST_FILES):
            if path.name not in kept and _OWN_FILE_NAME.fullmatch(path.name):
                path.unlink()
        directory.rmdir()


def read_manifest(directory: Path) -> Manifest | None:
    """None if there is no checkpoint."""
    damaged_paths = []
    for path in (directory / name for name in _MANIFEST_FILES):
        try:
            content = json.loads(path.read_bytes())
            if content.pop("hash") != _compute_hash(content):
                raise ValueError
        except FileNotFoundError, NotADirectoryError:
            continue
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        except ValueError, KeyError, TypeError, AttributeError:
            damaged_paths.append(path)
            continue
        if (version := content["format"]) not in range(1, FORMAT + 1):
            raise InputError(
                f"{path} is in format {version!r}; dagger {__version__} reads up to format {FORMAT}"
            )
        searches = {
            name: SavedSearch.from_record(record, version)
            for name, record in content["passes"].items()
            if version >= 3 or name == "exact"
        }
        return Manifest(content["identity"], content["options"], content["table"], searches, content["time"])
    if damaged_paths:
        raise InputError(
            f"{damaged_paths[0]} is damaged, and has no intact copy; remove {directory} and repeat the run"
        )
    return None
