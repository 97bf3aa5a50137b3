"""Reading a training table's target, and rejecting one that is probably not a set of classes."""

import re
from collections.abc import Sequence

import numpy as np

from dagger.arrays import Floats
from dagger.errors import InputError
from dagger.table.columns import rank_numbers
from dagger.table.decisions import Decisions, read_decisions, split_labels
from dagger.table.identifiers import is_identifier
from dagger.table.names import TARGET_NAMES
from dagger.table.numbers import NumberStyle, parse_numbers
from dagger.table.options import TableOptions, as_list
from dagger.table.raw import LIST_SEPARATOR, RawColumn, RawTable
from dagger.table.roles import Roles
from dagger.table.sets import Sets
from dagger.wording import argument, listed, quoted


def read_target(raw: RawTable, roles: Roles, options: TableOptions) -> Decisions:
    columns = [raw.columns[index].encode() for index in roles.targets]
    column, names = columns[0], tuple(column.name for column in columns)
    if len(columns) == 1 and options.label_separator is None:
        is_categorical = roles.kinds.get(roles.targets[0], column.declared_kind) in ("categorical", "ordered")
        is_guessed = not (options.target or raw.targets or column.name.casefold() in TARGET_NAMES)
        # Merging rows into sets of decisions, or --categorical all, allows for a decision in each row.
        is_guessed &= options.decisions == "keep" and as_list(options.categorical) != ["all"]
        _check_classes(column, options.na_values, is_categorical, is_guessed)
    decisions = read_decisions(columns, options.label_separator, options.na_values, options.case)
    if len(columns) > 1 and not options.target and decisions.names != names:
        raise InputError(
            f"{raw.origin} declares several targets that are not 0/1 labels: {listed(map(quoted, names))}; "
            f"choose one, as in --target {argument(names[0])}"
        )
    return decisions


def _check_classes(raw: RawColumn, na_values: Sequence[str], is_categorical: bool, is_guessed: bool) -> None:
    """Reject a single target that is probably a measurement, lists of labels, or an identifier."""
    name, texts, parsed = argument(raw.name), raw.get_texts(), parse_numbers(raw, na_values, NumberStyle())
    numbers, values = rank_numbers(parsed.numbers)[0], set(texts) - set(na_values)
    is_numeric = len(numbers) > 9 * parsed.is_unparsable.sum()
    if is_numeric and not is_categorical and _is_measurement(numbers, len(raw)):
        raise InputError(
            f"the target {quoted(raw.name)} looks continuous ({len(numbers):,} distinct numbers), but these "
            f"trees predict classes; choose another --target, or give --categorical {name} for a class each"
        )
    if any(LIST_SEPARATOR in text for text in texts):
        return
    for mark in "" if is_categorical else ";|,":
        if any(is_list := [mark in text and _is_list(text, mark, values) for text in texts]):
            advice = f"give --label-separator '{mark}' if it is, or --categorical {name} if it is not"
            raise raw.make_error(np.array(is_list), f"which may be a list of labels; {advice}")
    row_count = raw.count_rows(~raw.match_values(na_values))
    if is_guessed and is_identifier(raw.name, not is_numeric, len(values), row_count, row_count):
        raise InputError(
            f"the last column, {quoted(raw.name)}, has {len(values):,} values in {row_count:,} rows, as an "
            f"identifier does; name the target with --target, even if it is {name}"
        )


def _is_measurement(numbers: Floats, row_count: int) -> bool:
    if not np.isfinite(numbers).all() or (numbers % 1).any():
        return len(numbers) > 10 or (len(numbers) > 2 and 2 * len(numbers) > row_count)
    are_class_numbers = numbers[0] >= -1 and numbers[-1] <= 1.25 * len(numbers)
    return len(numbers) > 20 and not are_class_numbers and 20 * len(numbers) > row_count


def _is_list(text: str, separator: str, values: set[str]) -> bool:
    """Whether `text` is bracketed, or has a part that is a decision elsewhere. Commas also occur in names."""
    parts = set(split_labels(text, separator))
    if text[0] + text[-1] in ("[]", "{}") or parts & values:
        return True
    others = values - {text} if separator != "," and len(values) < 1000 else ()
    return any(parts & set(split_labels(other, separator)) for other in others if separator in other)


def check_boundary_rows(raw: RawTable, sets: Sets, options: TableOptions) -> None:
    """Reject a second header row or a footer, where its cell under the target would become a decision."""
    counts, last, locate_row = np.bincount(sets.members), len(raw) - 1, raw.columns[0].locate_row
    has_few_decisions = 2 * len(counts) <= len(raw) == len(sets.members)
    if options.header_rows is None and raw.has_header and has_few_decisions and counts[sets.members[0]] == 1:
        if all(_is_unique_word(column, 0) for column in raw.columns if column.get_cell(0)):
            advice = "give --header-rows with the header's number of rows, or 1 if this is data"
            raise InputError(f"{locate_row(0)}: this row looks like part of the header; {advice}")
    if options.skip_footer is None and last > 2 and counts[sets.members[-1]] == 1:
        first, *others = (column for column in raw.columns if column.get_cell(last))
        is_total = re.fullmatch(r"(grand )?(totals?|sum|average|mean):?", first.get_cell(last), re.I)
        if (is_total or (has_few_decisions and not others)) and _is_unique_word(first, last):
            advice = "give --skip-footer with the number of lines below the table, or 0 if this is data"
            noun = "row of totals" if is_total else "note"
            raise InputError(f"{locate_row(last)}: this looks like a {noun}; {advice}")


def _is_unique_word(column: RawColumn, row: int) -> bool:
    cell = column.get_cell(row)
    return any(map(str.isalpha, cell)) and column.count_rows(column.match_values([cell])) == 1
