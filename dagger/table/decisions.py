"""Reading decisions: from one column, a column of label lists, or several columns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dagger.arrays import compute_offsets
from dagger.table.categories import encode_categories
from dagger.table.limits import check_limit
from dagger.table.raw import LIST_SEPARATOR, RawColumn, make_coded_column
from dagger.table.schema import NOT_A_NUMBER
from dagger.table.sets import Sets, number_by_first_appearance, sets_from_pairs, single_sets
from dagger.wording import quoted

_TRUE_VALUES = ("1", "true", "t", "yes", "y", "x")
_FALSE_VALUES = ("0", "-1", "false", "f", "no", "n")


class Decisions(NamedTuple):
    names: tuple[str, ...]
    sets: Sets  # empty for a row with no decision
    separator: str | None = None  # of label lists


def read_decisions(
    columns: Sequence[RawColumn],
    separator: str | None,
    na_values: Sequence[str],
    case: str | None,
    known_decisions: Sequence[str] = (),
) -> Decisions:
    """Decisions are numbered by first appearance, and indicator columns in their own order."""
    columns = [column.encode() for column in columns]
    first = columns[0]
    if separator is None and len(columns) > 1 and (decisions := _read_indicators(columns, na_values)):
        return decisions
    rows, labels = None, first
    if separator or len(columns) > 1 or any(LIST_SEPARATOR in text for text in first.get_texts()):
        rows, labels = _explode_labels(columns, separator)
    label_count = (~labels.match_values(na_values)).sum()
    check_limit(f"the target {quoted(first.name)}", "decisions", label_count, "is it the right --target?")
    names, codes = encode_categories(labels, na_values, case, known_decisions)
    start, members = single_sets(codes)
    numbers, first_indices = number_by_first_appearance(members)
    sets = Sets(start, numbers.astype(np.int32))
    if rows is not None:
        sets = sets_from_pairs(rows[codes >= 0], numbers, len(first))
    return Decisions(tuple(names[code] for code in members[first_indices]), sets, separator)


def split_labels(text: str, separator: str | None) -> list[str]:
    if LIST_SEPARATOR in text:
        return text.split(LIST_SEPARATOR)[1:-1]
    if separator is None:
        return [text]
    if text[:1] + text[-1:] in ("[]", "{}"):  # as Python and JSON print lists
        return [re.sub(r"""^(['"])(.*)\1$""", r"\2", part.strip()) for part in text[1:-1].split(separator)]
    return [part.strip() for part in text.split(separator)]


def _read_indicators(columns: Sequence[RawColumn], na_values: Sequence[str]) -> Decisions | None:
    """Columns that each say whether a row has the label that names them; None if they hold decisions."""
    check_limit("the target", "decisions", len(columns))
    true_rows, invalid = [], []
    not_true = {text.lower() for text in (*_FALSE_VALUES, *na_values, *NOT_A_NUMBER)}
    for column in columns:
        words = [text.lower().removesuffix(".0") for text in column.get_texts()]
        is_true = np.array([word in _TRUE_VALUES for word in words], np.bool_)
        true_rows.append(np.flatnonzero(column.expand_to_rows(is_true)))
        if (is_invalid := ~is_true & np.array([word not in not_true for word in words], np.bool_)).any():
            invalid.append((column, is_invalid))
    if invalid:
        cell_count = sum(column.count_rows(~column.match_values(na_values)) for column in columns)
        if 10 * sum(column.count_rows(mask) for column, mask in invalid) > cell_count:
            return None
        reason = "but the other cells of the targets are 0 or 1, no or yes; correct it, or name one --target"
        raise invalid[0][0].make_error(invalid[0][1], reason)
    labels = np.repeat(np.arange(len(columns)), list(map(len, true_rows)))
    sets = sets_from_pairs(np.concatenate(true_rows), labels, len(columns[0]))
    return Decisions(tuple(column.name for column in columns), sets)


def _explode_labels(columns: Sequence[RawColumn], separator: str | None) -> tuple[np.ndarray, RawColumn]:
    """A column with one entry for each label in each target cell, in row order, and the entries' rows."""
    codes: dict[str, int] = {}
    by_column = []
    for column in columns:
        lists = [split_labels(text, separator) for text in column.get_texts()]
        members = np.array([codes.setdefault(x, len(codes)) for labels in lists for x in labels], np.int32)
        by_value = Sets(compute_offsets(list(map(len, lists))), members)
        by_column.append(by_value.take(column.expand_to_rows(np.arange(len(lists)))))
    rows = np.concatenate([sets.owners() for sets in by_column])
    order, first = np.argsort(rows, kind="stable"), columns[0]
    rows, members = rows[order], np.concatenate([sets.members for sets in by_column])[order]
    labels = make_coded_column(first.name, list(codes), members, lambda i: first.locate_row(int(rows[i])))
    return rows, replace(labels, declared_kind=first.declared_kind)
