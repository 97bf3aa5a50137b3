"""Reading new rows with the schema of a table that was fitted before."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dagger.arrays import Floats
from dagger.errors import InputError
from dagger.table.categories import make_matcher, match_categories
from dagger.table.dataset import Dataset
from dagger.table.dates import DateStyle, parse_dates
from dagger.table.decisions import read_decisions
from dagger.table.formats.load import load_raw_table
from dagger.table.names import find_columns, repeated_name, suggestion
from dagger.table.numbers import NumberStyle, infer_number_style, parse_numbers
from dagger.table.options import DEFAULT_OPTIONS, SPREADSHEET_ERRORS, Columns, TableOptions
from dagger.table.raw import RawColumn, RawTable
from dagger.table.rows import Rows
from dagger.table.schema import Attribute, Schema
from dagger.table.sets import Sets, sets_from_pairs
from dagger.table.weights import read_weights
from dagger.wording import counted, listed, quoted


def read_rows(
    source: Any, schema: Schema, options: TableOptions = DEFAULT_OPTIONS, truth: bool = False
) -> Rows:
    """Every row of a file, DataFrame or array, with its decisions and weights too if `truth`.

    Columns are matched by name, or by position where the source has no names. Only the
    `PREDICTION_OPTIONS` of `options` apply: the schema stores the rest.
    """
    raw = load_raw_table(source, options, schema.columns)
    if raw.has_padding:  # trailing blank rows are layout; one among the others is a row of missing cells
        raw = raw.filter_rows(~np.logical_and.accumulate(raw.match_rows()[::-1])[::-1])
        if blank_count := int(raw.match_rows().sum()):
            raw = raw.add_note(f"Read {counted(blank_count, 'blank row')} as missing in every column")
    names = raw.names if raw.has_header else _get_positional_names(raw, schema)
    required = [attribute.name for attribute in schema.attributes]
    extra = [*schema.target_columns, *filter(None, [schema.weight_column])] if truth else []
    columns = _match_columns(raw, names, required + extra, schema, options.drop)
    style = infer_number_style([columns[name] for name in required], raw.delimiter, options.decimal)
    values, unseen = np.empty((len(required), len(raw))), {}
    for index, (name, attribute) in enumerate(zip(required, schema.attributes, strict=True)):
        values[index] = _encode_column(columns[name], attribute, options, style)
        if attribute.kind == "categorical" and len(indices := np.flatnonzero(values[index] < 0)):
            texts = listed(map(quoted, columns[name].take(indices).encode().get_texts()))
            unseen[name] = (
                f"column {quoted(name)} has values that the training table lacks, in {len(indices):,} of "
                f"{len(raw):,} rows: {texts}. At a split on it, they get that node's most common decision"
            )
    rows = Rows(schema, np.ascontiguousarray(values.T), header=tuple(names), source=raw, unseen=unseen)
    if not truth:
        return rows
    targets = [columns[name] for name in schema.target_columns]
    decisions = read_decisions(targets, schema.label_separator, options.na_values, "keep", schema.decisions)
    sets = _renumber_decisions(decisions.sets, decisions.names, schema, options.case)
    weights, indices = (sets.sizes() > 0).astype(np.int64), np.flatnonzero(sets.sizes())
    if schema.weight_column in columns:
        weights[indices] = read_weights(columns[schema.weight_column].take(indices), style)
    return replace(rows, truth=sets, weights=weights)


def held_out_rows(dataset: Dataset, schema: Schema) -> Rows:
    """The rows of a Dataset, for a schema that was fitted on other rows of it."""
    values = np.empty((len(dataset.columns), len(dataset)))
    for index, (attribute, column) in enumerate(zip(schema.attributes, dataset.columns, strict=True)):
        if isinstance(all_values := column.attribute.values, tuple):
            codes = {name: code for code, name in enumerate(attribute.values)}
            by_code = np.array([*(codes.get(name, -1) for name in all_values), attribute.fill])
        else:
            by_code = _fill_and_bin(np.append(all_values, np.nan), attribute)
        values[index] = by_code[column.codes]
    sets = _renumber_decisions(dataset.sets, dataset.schema.decisions, schema, "keep")
    return Rows(schema, np.ascontiguousarray(values.T), sets, dataset.weights)


def _get_positional_names(raw: RawTable, schema: Schema) -> Sequence[str]:
    """The table's own columns; or those without the target, or without the weights too; or its attributes."""
    attributes = [each.name for each in schema.attributes]
    without_target = [name for name in schema.columns if name not in schema.target_columns]
    without_weight = [name for name in without_target if name != schema.weight_column]
    layouts = {len(names): names for names in (attributes, without_weight, without_target, schema.columns)}
    min_width = width = len(raw.columns)  # the last empty columns may be a margin
    while raw.has_padding and min_width and raw.columns[min_width - 1].match_values([""]).all():
        min_width -= 1
    candidates = [layouts[count] for count in range(width, min_width - 1, -1) if count in layouts]
    if not candidates:
        raise InputError(
            f"{raw.origin} has {counted(width, 'column')} and no names for them, "
            f"but the tree's table had {len(without_weight)} besides its target"
        )
    used = set(attributes)
    if len({tuple(index for index, name in enumerate(names) if name in used) for names in candidates}) > 1:
        raise InputError(
            f"{raw.origin} has no header, and its empty last column may be a margin or missing cells; "
            "remove it, write ? in it, or add a header"
        )
    return candidates[0]


def _match_columns(
    raw: RawTable, names: Sequence[str], required: Sequence[str], schema: Schema, drop: Columns
) -> dict[str, RawColumn]:
    """Only the weights may be absent. Case is ignored, but one known column never stands in for another."""
    exact: dict[str, list[int]] = {}
    folded: dict[str, list[int]] = {}
    known_names = {*required, *schema.columns}
    for position, name in enumerate(names):
        exact.setdefault(name, []).append(position)
        if name not in known_names:
            folded.setdefault(name.casefold(), []).append(position)
    matches = {name: exact.get(name) or folded.pop(name.casefold(), []) for name in required}
    if absent := [name for name in required if not matches[name] and name != schema.weight_column]:
        unmatched = [name for name in names if name not in matches]
        if not (hint := f"; {suggestion(absent[0], unmatched)}").endswith("?"):
            hint = "; if it has no header, give --no-header" if len(unmatched) == len(names) else ""
        columns = f"column{'s' * (len(absent) > 1)} {listed(map(quoted, absent))}"
        raise InputError(f"{raw.origin} lacks the {columns}{hint}")
    for name, positions in matches.items():
        if len(positions) > 1:
            matches[name] = list(set(positions) - set(find_columns(names, drop, "--drop")))
            if len(matches[name]) != 1:
                raise repeated_name(name, positions)
    return {name: replace(raw.columns[index], name=name) for name in required for index in matches[name]}


def _encode_column(raw: RawColumn, attribute: Attribute, options: TableOptions, style: NumberStyle) -> Any:
    kind, na_values = attribute.cell_kind, (*options.na_values, *attribute.also_missing)
    if kind in ("categorical", "ordered"):
        # A tree in format 1 may have a spreadsheet error as a category.
        errors = set(SPREADSHEET_ERRORS).intersection(attribute.values)
        return match_categories(raw, attribute, tuple(set(na_values) - errors), options.case)
    if not raw.is_text and (raw.declared_kind or "numeric") != kind:
        raw = replace(raw, values=raw.get_strings())
    if kind == "numeric":
        if attribute.decimal_mark and not style.default:
            style = NumberStyle(None, attribute.decimal_mark, attribute.decimal_mark == ".")
        parsed = parse_numbers(raw, na_values, style)
    else:
        formats = options.date_formats or (() if options.date_order else attribute.date_formats)
        order, start = options.date_order, options.century_start or attribute.century_start
        parsed = parse_dates(raw, na_values, DateStyle(formats, order, attribute.date_order, start))
    if parsed.ambiguity_error:
        raise parsed.ambiguity_error()
    if (is_invalid := parsed.is_unparsable | (~np.isnan(parsed.numbers) & (parsed.kind != kind))).any():
        noun = "number" if kind == "numeric" else kind
        raise raw.make_error(is_invalid, f"which is not a {noun}; correct it, or give it to --missing-values")
    return raw.expand_to_rows(_fill_and_bin(parsed.numbers, attribute))


def _fill_and_bin(numbers: Floats, attribute: Attribute) -> Floats:
    if attribute.edges is None:
        return np.where(np.isnan(numbers), attribute.values[attribute.fill], numbers)
    return np.where(np.isnan(numbers), attribute.fill, attribute.edges.searchsorted(numbers, "right"))


def _renumber_decisions(sets: Sets, names: tuple[str, ...], schema: Schema, case: str | None) -> Sets:
    """With the schema's numbers for decisions; those that it lacks come after its own."""
    if names == schema.decisions:
        return sets
    numbers = np.array(list(map(make_matcher(schema.decisions, case), names)), np.int64)
    numbers[numbers < 0] = len(schema.decisions) + np.arange((numbers < 0).sum())
    return sets_from_pairs(sets.owners(), numbers[sets.members], len(sets.start) - 1)
