"""Inferring a raw column's type and encoding it, or rejecting it where it could be misread."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from dagger.arrays import Floats, Ints, Longs
from dagger.table.arrow import filter_strings, match_regex
from dagger.table.categories import encode_categories, match_categories
from dagger.table.dates import DateStyle, parse_dates
from dagger.table.identifiers import has_identifier_header, is_identifier, is_index_header
from dagger.table.limits import check_limit
from dagger.table.numbers import NumberStyle, parse_numbers
from dagger.table.options import SPREADSHEET_ERRORS, TableOptions
from dagger.table.raw import ParsedValues, RawColumn
from dagger.table.schema import MISSING_MARKS, Attribute, Kind
from dagger.wording import argument, counted, listed, quoted

_WITH_UNIT = r"^([A-Z]{3} |[<>~] ?)?-?\d+(([.,]\d+)+ ?| )[^\d\s]{0,5}[23]?$|^([A-Z]{3} |[<>~] ?)-?[\d.,]+$"
_PLACEHOLDERS = {"na", "n/a", "n.a.", "nan", "none", "null", "nil", "-", "--", "–", "—", "."}
_EXACT_DIGITS = 15  # decimal numbers of up to this many digits have distinct floats


class Column(NamedTuple):
    """A typed column whose missing cells are not filled yet: `attribute.fill` is -1."""

    attribute: Attribute
    codes: Ints  # [row] an index into `attribute.values`; -1 if the cell is missing
    notes: tuple[str, ...] = ()


class ColumnReader(NamedTuple):
    """What all the columns of a table are read with."""

    options: TableOptions
    number_style: NumberStyle
    weights: Longs  # [row]

    def read_column(self, raw: RawColumn, requested_kind: Kind | None, keep: bool) -> Column | None:
        """None for an identifier, unless `keep`. `requested_kind` is the kind that an option gives."""
        kind, na_values, case = requested_kind or raw.declared_kind, self.options.na_values, self.options.case
        if kind == "ordered":
            attribute = Attribute(raw.name, kind, raw.declared_values, -1)
            column = Column(attribute, match_categories(raw, attribute, na_values, case))
        else:
            parsed = self._parse_values(raw, kind)
            if not keep and self._identifies_rows(raw, parsed):
                if kind is None and not has_identifier_header(raw.name):
                    _check_no_units(raw, parsed)
                return None
            if "categorical" in (kind, parsed.kind):
                raw = raw.encode()
                value_count = (~raw.match_values(na_values)).sum()
                check_limit(f"column {quoted(raw.name)}", "categories", value_count, "--drop it")
                names, codes = encode_categories(raw, na_values, case)
                notes = () if kind else _get_category_notes(raw.name, names, parsed.numbers)
                column = Column(Attribute(raw.name, "categorical", tuple(names), -1), codes, notes)
            else:
                column = _encode_numbers(raw, parsed, requested_kind == "numeric", keep)
        extra = [text for text in na_values if text not in (*MISSING_MARKS, *SPREADSHEET_ERRORS)]
        if raw.is_text and column.codes.min() < 0:  # exports list them, so only those that occur are saved
            extra += sorted(set(filter_strings(raw.values, raw.match_values(SPREADSHEET_ERRORS)).to_pylist()))
        attribute = replace(column.attribute, also_missing=(*extra, *column.attribute.also_missing))
        raw_name = None if raw.raw_name == raw.name else raw.raw_name
        return column._replace(attribute=replace(attribute, raw_name=raw_name))

    def _parse_values(self, raw: RawColumn, kind: Kind | None) -> ParsedValues:
        """As numbers or dates if `kind` says so or 90% of the cells are such; else of kind "categorical"."""
        if raw.declared_kind != "date":
            numbers = parse_numbers(raw, self.options.na_values, self.number_style)
            if kind == "numeric" or not raw.is_text or self._is_mostly_parsable(raw, numbers):
                return numbers
        options = self.options
        style = DateStyle(options.date_formats, options.date_order, None, options.century_start)
        dates = parse_dates(raw, options.na_values, style)
        is_date = raw.declared_kind == "date" or self._is_mostly_parsable(raw, dates)
        return dates if is_date else numbers._replace(kind="categorical")

    def _is_mostly_parsable(self, raw: RawColumn, parsed: ParsedValues) -> bool:
        is_parsable = ~np.isnan(parsed.numbers)
        if not is_parsable.any() or not parsed.is_unparsable.any():
            return bool(is_parsable.any())
        return bool(self.weights @ raw.expand_to_rows(is_parsable - 9 * parsed.is_unparsable) >= 0)

    def _identifies_rows(self, raw: RawColumn, parsed: ParsedValues) -> bool:
        if not (is_text := parsed.kind == "categorical"):
            if parsed.kind != "numeric" or not has_identifier_header(raw.name):
                return False
            if (np.nan_to_num(parsed.numbers, posinf=0.5, neginf=0.5) % 1).any():
                return False
            if is_index_header(raw.name):
                return True
        is_present = ~(raw := raw.encode()).match_values(self.options.na_values)
        if is_present.all() and 2 * len(is_present) < len(raw):
            return False
        weights = self.weights[raw.expand_to_rows(is_present)]
        return is_identifier(raw.name, is_text, int(is_present.sum()), len(weights), int(weights.sum()))


def rank_numbers(numbers: Floats) -> tuple[Floats, Ints]:
    """The distinct numbers ascending, and each number's index among them; -1 for NaN."""
    is_missing = np.isnan(numbers)  # NumPy's vectorized sort is used only without NaN
    order = (numbers[~is_missing] if is_missing.any() else numbers).argsort()
    order = np.flatnonzero(~is_missing)[order] if is_missing.any() else order
    ascending, ranks = numbers[order] + 0.0, np.full(len(numbers), -1, np.int32)  # -0.0 becomes 0.0
    is_first = np.append(True, ascending[1:] != ascending[:-1])[: len(order)]
    ranks[order] = np.arange(len(order)) if is_first.all() else is_first.cumsum(dtype=np.int32) - 1
    return ascending[is_first], ranks


def _check_no_units(raw: RawColumn, parsed: ParsedValues) -> None:
    """Numbers with units or remarks are distinct text too, but must not be dropped as identifiers."""
    if raw.is_text and (match_regex(raw.values, _WITH_UNIT) | ~np.isnan(parsed.numbers)).mean() > 0.5:
        reason = "among what may be measurements; leave only the numbers in its cells, or give --drop"
        raise raw.make_error(parsed.is_unparsable, f"{reason} {argument(raw.name)}")


def _encode_numbers(raw: RawColumn, parsed: ParsedValues, is_forced: bool, keep: bool) -> Column:
    name, notes, is_invalid, invalid = argument(raw.name), list(parsed.notes), parsed.is_unparsable, []
    if parsed.ambiguity_error:
        raise parsed.ambiguity_error()
    if is_invalid.any():
        if parsed.kind != "numeric":
            advice = f"give it to --missing-values, or --categorical {name}"
            raise raw.make_error(is_invalid, f"which is not a {parsed.kind} as the rest are; {advice}")
        if not is_forced:
            advice = f"correct it, or give --numeric {name} to read it as missing, or --categorical {name}"
            raise raw.make_error(is_invalid, f"which is not a number as the rest are; {advice}")
        if np.isnan(parsed.numbers).all():
            raise raw.make_error(is_invalid, "and no number at all, so it cannot be --numeric")
        invalid = sorted(set(filter_strings(raw.values, is_invalid).to_pylist()))
        cells, examples = counted(raw.count_rows(is_invalid), "cell"), listed(map(quoted, invalid), 4)
        notes.append(f"In {raw.name}, {cells} with no number became missing: {examples}")
    if (is_infinite := np.isinf(parsed.numbers)).any():
        raise raw.make_error(is_infinite, "which is not finite; correct it, or give it to --missing-values")
    values, ranks = rank_numbers(parsed.numbers)
    if raw.is_text and len(values) < len(ranks) and not is_forced and not keep:
        _check_precision(raw, parsed, ranks)
    codes = raw.expand_to_rows(ranks)
    if parsed.kind == "numeric" and len(values) == len(codes) >= 20 and np.ptp(values) == len(codes) - 1:
        if (np.diff(values[codes]) == 1).all():
            notes.append(f"{raw.name} counts the rows; if it is an identifier, --drop it")
    attribute = Attribute(raw.name, parsed.kind, values, -1, also_missing=tuple(invalid), **parsed.state)
    return Column(attribute, codes, tuple(notes))


def _check_precision(raw: RawColumn, parsed: ParsedValues, ranks: Ints) -> None:
    """Reject cells that differ in value but round to the same float, or to the same microsecond."""
    if pc.max(pc.binary_length(raw.values)).as_py() <= _EXACT_DIGITS:
        return
    is_shared = (ranks >= 0) & (np.bincount(ranks + 1)[ranks + 1] > 1)
    texts = filter_strings(raw.values, is_shared)
    if len(texts.unique()) == np.count_nonzero(np.bincount(ranks[is_shared])):
        return
    seen: dict[float, str] = {}
    for text, number in zip(texts.to_pylist(), parsed.numbers[is_shared].tolist(), strict=True):
        lost_digits = _get_lost_digits(text, number, parsed.kind)
        if seen.setdefault(number, lost_digits) != lost_digits:
            name, option = argument(raw.name), "--numeric" if parsed.kind == "numeric" else "--keep"
            reason = "which has too many digits to be told from its neighbours"
            advice = f"give --categorical {name}, or {option} {name} to round it"
            raise raw.make_error(raw.match_values([text]), f"{reason}; {advice}")


def _get_lost_digits(text: str, number: float, kind: Kind) -> str:
    """The significant digits of `text` if `number` does not reproduce them; else the empty string."""
    if kind != "numeric":
        return "".join(re.findall(r":\d\d[.,]\d{6}(\d+)", text)).rstrip("0")
    digits = re.sub(r"[eE].*|\D", "", text).strip("0")
    reproduced = re.sub(r"e.*|\D", "", f"{number:.{max(len(digits) - 1, 0)}e}").strip("0")
    return "" if digits == reproduced else digits


def _get_category_notes(name: str, categories: Sequence[str], numbers: Floats) -> tuple[str, ...]:
    numbers = rank_numbers(numbers[np.isfinite(numbers)])[0]
    if len(numbers) > 10 or (2 * len(numbers) > len(categories) and (numbers % 1).any()):  # not 2, 4, more
        return (f"{name} mixes numbers and text, so it is categorical; --numeric makes the text missing",)
    if placeholders := [each for each in categories if each.lower() in _PLACEHOLDERS and each != "none"]:
        return (f"In {name}, {quoted(placeholders[0])} is a category; --missing-values makes it missing",)
    return ()
