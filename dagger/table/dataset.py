"""A table that is read and typed but not fitted: nothing in it is learnt from some rows and used on others.

Cross-validation reads a Dataset once, then fits `dataset.take(training_rows)` for each fold.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dagger.arrays import Floats, Longs
from dagger.errors import InputError
from dagger.table.categories import are_plain_numbers
from dagger.table.columns import Column, ColumnReader
from dagger.table.formats.frames import convert_column, read_frame
from dagger.table.formats.load import load_raw_table
from dagger.table.names import clean_name
from dagger.table.numbers import infer_number_style
from dagger.table.options import DEFAULT_OPTIONS, TableOptions, as_list
from dagger.table.raw import RawTable
from dagger.table.roles import assign_roles
from dagger.table.schema import Schema
from dagger.table.sets import Sets
from dagger.table.target import check_boundary_rows, read_target
from dagger.table.weights import read_sample_costs, read_weights
from dagger.threads import map_threaded
from dagger.wording import counted, listed, quoted


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    schema: Schema  # with no attributes yet
    columns: tuple[Column, ...]
    sets: Sets  # never empty
    weights: Longs  # [row] from --weight; --class-weight is applied when it is fitted
    notes: dict[str, Any]
    costs: Floats | None = None  # [row] from a fractional `sample_weight`

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: NDArray[np.integer]) -> Dataset:
        """Some rows, with the same types and the same numbers for decisions."""
        columns = tuple(column._replace(codes=column.codes[rows]) for column in self.columns)
        costs = None if self.costs is None else self.costs[rows]
        return replace(
            self, columns=columns, sets=self.sets.take(rows), weights=self.weights[rows], costs=costs
        )


def read_dataset(
    source: Any, options: TableOptions = DEFAULT_OPTIONS, decisions: Any = None, weights: Any = None
) -> Dataset:
    """`decisions` and `weights` give one value per row, for a source that does not hold them itself."""
    if decisions is not None and as_list(options.target):
        raise InputError("give y or target, not both")
    if weights is not None and as_list(options.weight):
        raise InputError("give sample_weight or weight, not both")
    raw = load_raw_table(source, options)
    if decisions is not None:
        raw = _append_column(raw, "class", decisions, "y")
        options = replace(options, target=len(raw.columns))
    elif raw.delimiter and len(raw.columns) == 1:
        raise InputError(
            f"{raw.origin} has only one column, {quoted(raw.names[0])}, and so no attribute; "
            "give its --delimiter or --format, or --skip-rows if the table starts further down"
        )
    elif raw.has_padding:
        raw = raw.filter_rows(~raw.match_rows())
    if weights is not None:
        raw = _append_column(raw, "weight", weights, "sample_weight")
        options = replace(options, weight=len(raw.columns))
    dataset = _build_dataset(raw, options, has_sample_weight=weights is not None)
    del raw
    pa.default_memory_pool().release_unused()
    return dataset


def _append_column(raw: RawTable, default_name: str, values: Any, parameter: str) -> RawTable:
    shape: tuple = getattr(values, "shape", ())
    if len(shape) == 2 and shape[1] != 1:
        raise InputError(f"{parameter} must have one column, not shape {shape}; target= names several")
    if len(shape) == 2:
        column = (table := read_frame(values)).columns[0]
        name = column.name if table.has_header else default_name
    else:
        name = values.name if isinstance(getattr(values, "name", None), str) and values.name else default_name
        column = convert_column(name, values)
    while name in raw.names:
        name += "_"
    # Bare numbers stay undeclared: they may be a measurement, given by mistake.
    if column.declared_kind or (column.is_text and not are_plain_numbers(column.get_texts())):
        column = replace(column, declared_kind="categorical")
    if raw.columns and len(column) != len(raw):
        raise InputError(f"the table has {counted(len(raw), 'row')}, but {name} has {len(column):,}")
    return replace(raw, columns=(*raw.columns, replace(column, name=clean_name(name))))


def _build_dataset(raw: RawTable, options: TableOptions, has_sample_weight: bool) -> Dataset:
    if not len(raw):
        raise InputError(f"{raw.origin} has no rows" + (" below its header" if raw.columns else ""))
    roles, names = assign_roles(raw, options), raw.names
    style = infer_number_style([raw.columns[i] for i in roles.attributes], raw.delimiter, options.decimal)
    targets = tuple(names[index] for index in roles.targets)
    target = listed(targets) if len(targets) <= 3 else "labels"

    # Rows are left out before columns are typed, so that a line of totals or a footnote does no harm.
    decisions = read_target(raw, roles, options)
    has_decision = decisions.sets.sizes() > 0
    if not has_decision.any():
        raise InputError(f"{raw.origin}: the target {target} is empty; name another with --target")
    notes: dict[str, Any] = {"rows_without_decision": int((~has_decision).sum())}
    raw = raw.filter_rows(has_decision)
    weights, costs = np.ones(len(raw), np.int64), None
    if roles.weight is not None:
        weight_column = raw.columns[roles.weight]
        costs = read_sample_costs(weight_column, style) if has_sample_weight else None
        weights = read_weights(weight_column, style) if costs is None else (costs > 0).astype(np.int64)
        notes |= {"weight": names[roles.weight], "rows_without_weight": int((weights == 0).sum())}
        if not weights.any():
            raise InputError(f"{raw.origin}: every weight is zero")
        costs = None if costs is None else costs[weights > 0]
        raw, weights = raw.filter_rows(weights > 0), weights[weights > 0]
    if len(raw) < len(has_decision):
        decisions = read_target(raw, roles, options)
    if raw.has_padding:
        check_boundary_rows(raw, decisions.sets, options)

    def read_column(index: int) -> Column | None:
        column, reader = raw.columns[index], ColumnReader(options, style, weights)
        column = replace(column, declared_values=roles.orders.get(index, column.declared_values))
        return reader.read_column(column, roles.kinds.get(index), index in roles.kept)

    typed = dict(zip(roles.attributes, map_threaded(read_column, roles.attributes, len(raw)), strict=True))
    columns = {index: column for index, column in typed.items() if column and column.codes.max() >= 0}
    notes["identifiers"] = [names[index] for index in typed if not typed[index]]
    notes["empty_columns"] = [names[index] for index in typed if typed[index] and index not in columns]
    notes["dropped"] = [names[index] for index in sorted(roles.dropped)]
    notes["unused"] = [names[index] for index in roles.unused]
    notes["reading"] = messages = [*raw.notes, *(note for each in columns.values() for note in each.notes)]
    if not options.target and not raw.has_header and raw.delimiter:
        messages.insert(0, "With no header, the last column is the target; --target 1 takes the first")
    elif not options.target and not raw.targets and (len(decisions.names) == 1 or has_decision.mean() < 0.5):
        problem = "has only one decision" if len(decisions.names) == 1 else "is mostly empty"
        messages.insert(0, f"The last column is the target, but it {problem}; --target names another")
    notes = {key: note for key, note in notes.items() if note}
    schema = Schema((), target, decisions.names, names, targets, decisions.separator, notes.get("weight"))
    return Dataset(raw.name, schema, tuple(columns.values()), decisions.sets, weights, notes, costs)
