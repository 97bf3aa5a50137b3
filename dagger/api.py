"""dagger from Python: read a table, solve it, load a saved result."""

import dataclasses
import difflib
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dagger.errors import InputError
from dagger.options import Budget, SearchOptions
from dagger.output.claim import claim_directory
from dagger.output.ownership import MANIFEST_FILE, RESULT_FILES
from dagger.report.markup import notebook_html
from dagger.report.page import refresh_report, write_report
from dagger.report.summary import summary_lines
from dagger.result import result as plain
from dagger.result.store import RESULT_FILE, load_result, save_result
from dagger.table.options import TableOptions
from dagger.table.table import Table

PathLike = str | os.PathLike[str]


class Result(plain.Result):
    """The fronts of a table, and a tree for every point: see `fronts`, `points`, `trees` and `tree`."""

    def summary(self) -> str:
        """What `run` prints."""
        return "\n".join(summary_lines(self))

    def predict(self, source: Any, **table_options: Any) -> Any:
        """The default tree's decision for each row of a path, a DataFrame or an array."""
        return self.tree().predict(source, **table_options)

    def save(self, folder: PathLike, overwrite: bool = False) -> None:
        """Write result.json, the trees and report.html, for `load` and for the commands."""
        directory = Path(folder).expanduser()
        with claim_directory(directory, RESULT_FILES):
            if not overwrite and any((directory / name).exists() for name in (RESULT_FILE, MANIFEST_FILE)):
                raise InputError(
                    f"{directory} already holds a result or a run; give overwrite=True to replace it"
                )
            save_result(self, directory)
            write_report(self, directory)

    def __str__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return notebook_html(self)


def _to_public_result(result: plain.Result) -> Result:
    return Result(**{field.name: getattr(result, field.name) for field in dataclasses.fields(result)})


def _partition_options(options: dict[str, Any], *option_types: Any) -> list[dict[str, Any]]:
    """Split `options` into the keyword arguments of each dataclass in `option_types`."""
    names = [[field.name for field in dataclasses.fields(option_type)] for option_type in option_types]
    known = [name for group in names for name in group]
    for name in options.keys() - known:
        suggestions = difflib.get_close_matches(name, known, n=1)
        hint = f"did you mean {suggestions[0]!r}?" if suggestions else f"there are {', '.join(known)}"
        raise InputError(f"there is no option {name!r}; {hint}")
    return [{name: options[name] for name in group if options.get(name) is not None} for group in names]


def read_table(source: Any, y: Any = None, *, sample_weight: Any = None, **options: Any) -> Table:
    """Encode a file, a DataFrame, a mapping of columns or a 2-D array.

    `y` and `sample_weight` give a value for each row, where the source does not hold them. The options are
    those of the command line, with underscores: `target="class"`, `drop=["notes"]`, `missing="category"`.
    """
    from dagger.table import read  # its libraries are slow to load, and `load` does not need them

    (table_options,) = _partition_options(options, TableOptions)
    return read.read_table(source, TableOptions(**table_options), y, sample_weight)


def solve(
    source: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    out: PathLike | None = None,
    comm: Any = None,
    min_recall: str | Mapping[str, float] | None = None,
    **options: Any,
) -> Result:
    """Find the fronts of a table from `read_table`, or of anything that it reads.

    The options are those of `run` (`splits`, `max_depth`, `time_limit`, ...) and of `read_table`; with
    `by`, it does what `optimize` does. With `out`, the run is saved there and is resumed if it was stopped.
    With an mpi4py `comm`, every rank must call this and gets the result; only rank 0's source is read.
    """
    from dagger.cluster.communicator import Communicator
    from dagger.driver.solve import solve_table
    from dagger.study.min_recall import apply_min_recall

    communicator, table = Communicator(comm), None
    started = None if min_recall is None else time.monotonic()  # the time limit includes finding the cost

    def read_source() -> None:
        nonlocal table
        if not isinstance(source, Table):
            table = read_table(source, y, sample_weight=sample_weight, **table_options)
        elif table_options or y is not None or sample_weight is not None:
            raise InputError("this table is encoded already: give y, weights and table options to read_table")
        else:
            table = source
        if min_recall is not None:
            table = apply_min_recall(table, min_recall, search_options, budget, started)

    with communicator.abort_on_partial_failure():
        table_options, search, limits = _partition_options(options, TableOptions, SearchOptions, Budget)
        search_options, budget = SearchOptions(**search), Budget(**limits)
        communicator.call_on_root(read_source)
        directory = None if out is None else Path(out).expanduser()
        result = solve_table(table, search_options, budget, directory, communicator, started=started)
        if directory is not None:
            communicator.call_on_root(lambda: refresh_report(result, directory))
    return _to_public_result(result)


def load(folder: PathLike) -> Result:
    """The result that a run saved in the directory `folder`."""
    return _to_public_result(load_result(Path(folder).expanduser()))
