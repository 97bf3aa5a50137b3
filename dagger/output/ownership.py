"""Telling dagger's output files from a user's files of the same names.

Files are recognized by content, so directories that were copied or written by an earlier release qualify.
"""

import json
import os
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from dagger.errors import InputError
from dagger.svg import PNG_SIGNATURE
from dagger.wording import listed, printable

MANIFEST_FILE = "checkpoint/manifest.json"
_MANIFESTS = (MANIFEST_FILE, "checkpoint/manifest-copy.json")
RESULT_FILES = ("result.json", "report.html")
RUN_FILES = (*RESULT_FILES, "status.json", "checkpoint/table.h5", *_MANIFESTS)

_SIGNATURE_BYTES = 2**16
_REPORT_SIGNATURE = rb"<!doctype html>.*default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-"
_SVG_SIGNATURE = rb'<svg [^>]* fill="#1d2430" role="img"'
_PNG_SIGNATURE = rb"\x89PNG.*(%b|Matplotlib)" % PNG_SIGNATURE  # up to 0.1.3, Matplotlib wrote them
_TABLE_SIGNATURE = rb"\x89HDF(?=.*header)(?=.*decision_start)"


def _has_signature(path: Path, signature: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return re.match(signature, file.read(_SIGNATURE_BYTES), re.DOTALL) is not None


def _read_json_keys(path: Path) -> set[str] | None:
    """None if `path` is missing or is not valid JSON."""
    try:
        value = json.loads(path.read_bytes())
    except FileNotFoundError, NotADirectoryError, ValueError:
        return None
    return set(value) if isinstance(value, dict) else set()


def _is_checkpoint(directory: Path) -> bool:
    """Any one intact file identifies the others, so that a corrupt one can still be restored."""
    manifest_keys = (_read_json_keys(directory / Path(name).name) or set() for name in _MANIFESTS)
    has_manifest = any({"identity", "passes", "hash"} <= keys for keys in manifest_keys)
    return has_manifest or _has_signature(directory / "table.h5", _TABLE_SIGNATURE)


def _has_run_data(directory: Path) -> bool:
    return any(directory.glob(f"trees-{'[0-9a-f]' * 16}.npz")) or _is_checkpoint(directory / "checkpoint")


def _is_result(path: Path) -> bool:
    keys = _read_json_keys(path)
    return _has_run_data(path.parent) if keys is None else bool(keys & {"tree_file", "default_tree"})


def _is_status(path: Path) -> bool:
    """The file is written without fsync, so a crash can leave it empty or zeroed."""
    if {"running", "host", "pid", "ranks", "phase"} <= (_read_json_keys(path) or set()):
        return True
    return _has_signature(path, rb"\0*\Z") and _has_run_data(path.parent)


_RECOGNIZERS: dict[str, Callable[[Path], bool]] = {
    "result.json": _is_result,
    "status.json": _is_status,
    "report.html": lambda path: _has_signature(path, _REPORT_SIGNATURE),
    "checkpoint/*": lambda path: _is_checkpoint(path.parent),
    "front-*.svg": lambda path: _has_signature(path, _SVG_SIGNATURE),
    "front-*.png": lambda path: (
        _has_signature(path, _PNG_SIGNATURE) and _has_signature(path.with_suffix(".svg"), _SVG_SIGNATURE)
    ),
}


def _is_own_file(directory: Path, name: str) -> bool:
    return any(
        fnmatchcase(name, pattern) and test(directory / name) for pattern, test in _RECOGNIZERS.items()
    )


def check_ownership(
    directory: Path, names: Iterable[str], is_own_file: Callable[[Path, str], bool] = _is_own_file
) -> None:
    """Raise InputError if writing the files `names` in `directory` would replace a file of the user's."""
    try:
        existing = [name for name in names if os.path.lexists(directory / name)]
        foreign = [
            name for name in existing if not ((directory / name).is_file() and is_own_file(directory, name))
        ]
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error
    if foreign:
        raise InputError(
            printable(f"refusing to overwrite {listed(foreign)} in {directory}: not written by dagger. ")
            + "Move such files away, or choose another output directory"
        )
