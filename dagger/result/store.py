"""A result in a folder: result.json, and the tree file that it names.

The tree file is named after its content and written first, so replacing result.json switches both at once.
"""

import contextlib
import dataclasses
import json
import platform
import sys
import zipfile
from decimal import Decimal
from pathlib import Path
from typing import Any

import xxhash

from dagger import __version__
from dagger.errors import DaggerError, InputError
from dagger.files import write_atomically
from dagger.options import SearchOptions
from dagger.result.cross_validation import CrossValidation
from dagger.result.result import Result
from dagger.result.tree_file import pack_forests, unpack_forests
from dagger.table.describe import describe_lines

FORMAT = 2
READABLE_FORMATS = (1, 2)
RESULT_FILE = "result.json"
_TREE_FILES = "trees-" + "[0-9a-f]" * 16 + ".npz"
_LIBRARIES = ("numpy", "numba", "mpi4py", "h5py", "pyarrow")


def _tree_file_name(data: bytes) -> str:
    return f"trees-{xxhash.xxh3_64_hexdigest(data)}.npz"


def _versions() -> dict[str, str]:
    loaded = {name: getattr(sys.modules.get(name), "__version__", None) for name in _LIBRARIES}
    used = {name: version for name, version in loaded.items() if version}
    return {"dagger": __version__, "python": platform.python_version(), **used}


def json_count(count: int | None) -> int | str | None:
    """A count of trees; as a string of digits where Python's json would refuse so long a number."""
    return count if count is None or count < 10**4000 else str(Decimal(count))


def result_record(result: Result) -> dict[str, Any]:
    """All of result.json but the name of the tree file."""
    record = {
        "format": FORMAT,
        "exact": bool(result.exact),
        "limits": list(result.limits),
        "proved_nodes": result.proved_nodes,
        "table": result.table,
        "options": dataclasses.asdict(result.options),
        "default_tree": result.default_name,
        "cross_validation": result.cross_validation and result.cross_validation.to_record(),
        "cv_stopped": result.cv_stop_reason,
        "trees": {name: point.record() for name, point in result.named.items()},
        "fronts": {name: result.points(name) for name in result.fronts},
        "stats": result.stats,
        "identity": result.identity,
        "versions": result.versions or _versions(),
    }
    if result.optimum is not None:
        record["optimum"] = result.optimum | {"count": json_count(result.optimum["count"])}
    return record


def save_result(result: Result, folder: Path) -> None:
    """Replace the folder's result. If that fails, the one that was there is still whole."""
    trees = pack_forests({"fronts": result.fronts, "baselines": result.baselines})
    tree_file = folder / _tree_file_name(trees)
    record = result_record(result) | {"tree_file": tree_file.name}
    # One line for each key: `indent` would turn off json's fast encoder, and give a point five lines.
    lines = (f"  {json.dumps(key)}: {json.dumps(value, default=_plain)}" for key, value in record.items())
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    try:
        write_atomically(tree_file, trees)
        write_atomically(folder / RESULT_FILE, text.encode())
    finally:
        _remove_unused_trees(folder)


def _plain(number: Any) -> Any:
    return number.tolist()  # NumPy's numbers, in stats


def _remove_unused_trees(folder: Path) -> None:
    with contextlib.suppress(OSError, DaggerError, KeyError):
        used = read_record(folder)["tree_file"] if (folder / RESULT_FILE).exists() else None
        for path in folder.glob(_TREE_FILES):
            if path.name != used:
                path.unlink()


def read_record(folder: Path) -> dict[str, Any]:
    """A folder's result.json, without loading the trees."""
    path = folder / RESULT_FILE
    try:
        record = json.loads(path.read_bytes())
        version = record["format"]
    except FileNotFoundError, NotADirectoryError:
        raise InputError(f"{folder} is not a folder with a {RESULT_FILE}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(path, error) from error
    if version not in READABLE_FORMATS:
        raise InputError(f"{path} is in format {version!r}; dagger {__version__} reads up to {FORMAT}")
    return record


def read_proved_nodes(record: dict[str, Any]) -> dict[str, int]:
    """A result from before this key was written is proved either entirely or not at all."""
    if "proved_nodes" in record:
        return dict(record["proved_nodes"])
    fronts = {name: points for name, points in record["fronts"].items() if name in ("gm", "lm")}
    return {name: points[-1]["nodes"] if record["exact"] else 1 for name, points in fronts.items()}


def _damaged(path: Path, cause: object) -> InputError:
    reason = f"it has no {cause}" if isinstance(cause, KeyError) else cause
    return InputError(f"{path} is damaged: {reason}")


def _read_both(folder: Path) -> tuple[dict[str, Any], Path, bytes]:
    record = read_record(folder)
    while True:
        path = folder / Path(str(record.get("tree_file"))).name
        if not path.match(_TREE_FILES):
            raise _damaged(folder / RESULT_FILE, "it names no tree file")
        try:
            return record, path, path.read_bytes()
        except OSError as error:
            previous, record = record, read_record(folder)  # a run may have saved again in between
            if record == previous and not (isinstance(error, FileNotFoundError) and path.exists()):
                raise InputError(f"cannot read the trees of {folder}: {path}: {error.strerror}") from error


def load_result(folder: Path) -> Result:
    record, path, trees = _read_both(folder)
    if _tree_file_name(trees) != path.name:
        raise _damaged(path, "its checksum is wrong")
    try:
        groups = unpack_forests(trees)
    except (ValueError, KeyError, TypeError, IndexError, zipfile.BadZipFile) as error:
        raise _damaged(path, error) from error
    try:
        describe_lines(record["table"])  # raises if the description is not whole
        optimum = record.get("optimum")
        if optimum is not None and isinstance(optimum["count"], str):
            optimum["count"] = int(Decimal(optimum["count"]))
        return Result(
            fronts=groups["fronts"],
            baselines=groups["baselines"],
            exact=record["exact"],
            limits=list(record["limits"]),
            table=dict(record["table"]),
            options=SearchOptions(**record["options"]),
            stats=dict(record["stats"]),
            identity=record["identity"],
            cross_validation=CrossValidation.from_record(cv)
            if (cv := record.get("cross_validation"))
            else None,
            cv_stop_reason=record.get("cv_stopped"),
            saved_default_name=record["default_tree"],
            optimum=optimum,
            versions=record["versions"],
            proved_nodes=read_proved_nodes(record),
        )
    except (ValueError, KeyError, TypeError, AttributeError, ArithmeticError) as error:
        raise _damaged(folder / RESULT_FILE, error) from error
