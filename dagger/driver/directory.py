"""Reading and initializing the result and the checkpoint in a run's output directory. For rank 0."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from dagger.checkpoint.manifest import (
    CHECKPOINT_FOLDER,
    TABLE_FILE,
    Manifest,
    commit,
    read_manifest,
    remove_unlisted,
)
from dagger.driver.identity import describe_differences, serialize_options
from dagger.errors import DaggerError, InputError
from dagger.options import SearchOptions
from dagger.output.ownership import RUN_FILES, check_ownership
from dagger.result.result import Result
from dagger.result.store import RESULT_FILE, load_result, read_record
from dagger.table.table import Table


def is_finished(result: Result | None) -> bool:
    return result is not None and not result.stop_reason


def load_saved_result(directory: Path, warn: Callable[[str], None]) -> Result | None:
    """A corrupt result is discarded only if a checkpoint identifies its run."""
    try:
        return load_result(directory) if (directory / RESULT_FILE).exists() else None
    except OSError as error:
        raise InputError(f"cannot read {directory}: {error.strerror}") from error
    except InputError as error:
        if read_manifest(directory / CHECKPOINT_FOLDER) is None:
            advice = "To start afresh, choose another --out or remove the directory"
            raise InputError(f"{error}. {advice}") from error
        warn(f"{error}: resuming from the checkpoint")
        return None


def load_finished_result(directory: Path) -> Result | None:
    """Does not claim `directory`, so a finished run can be read from a read-only one."""
    check_ownership(directory, RUN_FILES)
    with contextlib.suppress(InputError, KeyError, TypeError):  # `load_saved_result` handles corruption
        if read_record(directory)["stats"]["stopped"]:
            return None
    saved = load_saved_result(directory, warn=lambda message: None)
    return saved if is_finished(saved) else None


def check_identity(directory: Path, initial: Result, saved: Result | None) -> None:
    """Raise InputError if `saved` or the checkpoint in `directory` belongs to another run than `initial`."""
    runs = [(saved.identity, serialize_options(saved.options), saved.table)] if saved else []
    if not is_finished(saved) and (manifest := read_manifest(directory / CHECKPOINT_FOLDER)):
        runs.append((manifest.identity, manifest.options, {}))
    for identity, options, table in runs:
        if identity != initial.identity:
            details = describe_differences(serialize_options(initial.options), initial.table, options, table)
            raise InputError(
                f"{directory} holds another run: {details}. Choose another --out, or remove the directory"
            )


def start_checkpoint(directory: Path, table: Table, initial: Result) -> Manifest:
    """Return the checkpoint's manifest. `table` is saved with it, so that `resume` needs no input file."""
    from dagger.checkpoint.shards import Shard, fault_of, write_table

    checkpoint = directory / CHECKPOINT_FOLDER
    manifest = read_manifest(checkpoint)
    if manifest is None or fault_of(checkpoint, Shard(*manifest.table)):
        table_entry = list(write_table(checkpoint / TABLE_FILE, table))
        searches = manifest.searches if manifest else {}
        manifest = Manifest(initial.identity, serialize_options(initial.options), table_entry, searches)
        commit(checkpoint, manifest)
    remove_unlisted(checkpoint, manifest)  # a write that failed on a full disk leaves files behind
    return manifest


def load_saved_problem(directory: Path) -> tuple[Table, SearchOptions]:
    from dagger.checkpoint.shards import Shard, fault_of, load_table

    checkpoint = directory / CHECKPOINT_FOLDER
    if (manifest := read_manifest(checkpoint)) is None:
        raise InputError(f"{directory} holds no checkpoint to resume; start with the `run` command")
    if fault := fault_of(checkpoint, Shard(*manifest.table)):
        raise DaggerError(f"{checkpoint / TABLE_FILE} {fault}; repeat the `run` command to restore it")
    return load_table(checkpoint, Shard(*manifest.table)), SearchOptions(**manifest.options)
