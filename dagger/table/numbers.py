"""Parsing numbers as people write them: 1.5, 1,5, 1,234.50, 1 234, $5, (5), 12%."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dagger.arrays import Flags, Floats
from dagger.table.arrow import Strings, filter_strings, make_strings, match_regex, to_numpy
from dagger.table.raw import ParsedValues, RawColumn
from dagger.table.schema import NOT_A_NUMBER

_SAMPLE_SIZE = 500
_SPACES = r"[ '’\x{a0}\x{202f}\x{2009}]"
_DECORATIONS = (
    (r"^'", ""),  # a spreadsheet's prefix for a number stored as text
    (r"[\x{a0}\x{202f}]", " "),
    (r"^[−–]", "-"),
    (r"^\(([^-+].*)\)$", r"-\1"),
    (r"^([\d.,]+)-$", r"-\1"),
    (r"^([-+]?)[$€£¥₹] ?|^()[$€£¥₹] ?| ?[$€£¥₹]$", r"\1"),
    (r"(\d) ?%$", r"\1e-2"),
)


def _make_pattern(decimal: str, grouping: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(({grouping}\d{{3}})+|({_SPACES}\d{{3}})+)|[1-9]\d?(,\d\d)+{grouping}\d{{3}}"
    return rf"^[-+]?((\d+|{grouped})({decimal}\d*)?|{decimal}\d+)([eE][-+]?\d+)?$"


_PATTERNS = {".": _make_pattern(r"\.", ","), ",": _make_pattern(",", r"\.")}


class NumberStyle(NamedTuple):
    """What decides whether 1.234 and 1,234 are near one or above a thousand."""

    option: str | None = None  # --decimal
    default: str | None = None  # the decimal mark of a column whose own cells do not show it
    is_dot_decimal: bool = True  # whether 1.234 is read as `float` reads it, in the absence of both


def infer_number_style(columns: Sequence[RawColumn], delimiter: str | None, mark: str | None) -> NumberStyle:
    """`mark` is the option --decimal."""
    if mark:
        return NumberStyle(mark, mark, mark == ".")
    heads = [(each.get_strings()[:_SAMPLE_SIZE].to_pylist(), each) for each in columns if each.is_text]
    texts = make_strings([text for head, each in heads for text in head if text not in each.stored_numbers])
    texts = _strip_decorations(filter_strings(texts, match_regex(texts, r"\d[.,]\d")))
    dot, comma = (match_regex(texts, _PATTERNS[mark]) for mark in ".,")
    has_dots, has_commas = bool((dot & ~comma).any()), bool((comma & ~dot).any())
    default = None if has_dots == has_commas else "." if has_dots else ","
    if delimiter == ",":  # here "1,2" is as likely a list as a number, and says nothing of other columns
        return NumberStyle(None, "." if default == "." else None)
    return NumberStyle(None, default, has_dots or not (has_commas or delimiter == ";"))


def parse_numbers(column: RawColumn, na_values: Sequence[str], style: NumberStyle) -> ParsedValues:
    if isinstance(column.values, np.ndarray):
        parsed = ParsedValues("numeric", column.values, np.zeros(len(column.values), np.bool_), {})
    else:
        is_present = ~column.match_values((*na_values, *NOT_A_NUMBER))
        if style.is_dot_decimal and (numbers := _cast_floats(column.values, is_present)) is not None:
            mark = "." if (np.abs(np.modf(numbers[:_SAMPLE_SIZE])[0]) > 0).any() else style.default
            parsed = ParsedValues("numeric", numbers, np.zeros_like(is_present), {"decimal_mark": mark})
        else:
            parsed = _parse_formatted(column, is_present, style)
    if na_numbers := _parse_na_numbers(tuple(na_values)):  # -999 also stands for -999.0
        return parsed._replace(numbers=np.where(np.isin(parsed.numbers, na_numbers), np.nan, parsed.numbers))
    return parsed


def _cast_floats(strings: Strings, mask: Flags) -> Floats | None:
    """NaN outside `mask`. None if a string inside it is not a plain number."""
    strings, numbers = filter_strings(strings, mask), np.full(len(mask), np.nan)
    try:
        strings.slice(0, 20).cast(pa.float64())  # Arrow is slow to fail on a long column
        numbers[mask] = to_numpy(strings, np.float64)
    except pa.ArrowInvalid:
        return None
    return numbers


@lru_cache(16)
def _parse_na_numbers(na_values: tuple[str, ...]) -> list[float]:
    parsed = (_cast_floats(make_strings([text]), np.ones(1, np.bool_)) for text in na_values)
    return [float(numbers[0]) for numbers in parsed if numbers is not None]


def _parse_formatted(column: RawColumn, is_present: Flags, style: NumberStyle) -> ParsedValues:
    numbers = np.full(len(is_present), np.nan)
    if not match_regex(column.values, r"\d").any():
        return ParsedValues("numeric", numbers, is_present, {})
    is_stored = is_present & column.match_values(tuple(column.stored_numbers))
    is_plain = is_stored | (is_present & match_regex(column.values, r"(?i)^[-+]?inf(inity)?$"))
    numbers[is_plain] = to_numpy(filter_strings(column.values, is_plain), np.float64)
    is_present, texts = is_present & ~is_plain, _strip_decorations(column.values)
    fits = {mark: is_present & match_regex(texts, pattern) for mark, pattern in _PATTERNS.items()}
    dot_count, comma_count = (fits["."] & ~fits[","]).sum(), (fits[","] & ~fits["."]).sum()
    mark = style.option or ("," if comma_count > dot_count else "." if dot_count else style.default)
    error = None
    ambiguous_pattern = rf"^[-+]?[1-9]\d{{0,2}}[{',' if style.is_dot_decimal else '.,'}]\d{{3}}$"
    if mark is None and (is_ambiguous := is_present & match_regex(texts, ambiguous_pattern)).any():
        reason = "in which the mark may be decimal or may group thousands; give --decimal . or --decimal ,"
        error = partial(column.make_error, is_ambiguous, reason)
    is_valid, grouping = fits[mark or "."], "." if mark == "," else ","
    digits = pc.replace_substring_regex(filter_strings(texts, is_valid), rf"{_SPACES}|[{grouping}]", "")
    numbers[is_valid] = to_numpy(pc.replace_substring(digits, ",", "."), np.float64)
    plain = _cast_floats(column.values, is_valid)
    is_formatted = plain is None or not np.array_equal(plain[is_valid], numbers[is_valid])
    state = {"decimal_mark": mark, "has_formatted_numbers": is_formatted}
    if (is_inconsistent := fits[grouping] & ~is_valid).any():
        error = partial(column.make_error, is_inconsistent, "whose decimal mark is not the column's")
        numbers[is_inconsistent] = 0  # a number still, when the column's type is inferred
    return ParsedValues("numeric", numbers, is_present & ~is_valid & ~is_inconsistent, state, error)


def _strip_decorations(texts: Strings) -> Strings:
    """Remove currency signs, accounting parentheses and percent signs."""
    if match_regex(texts, r"[^-+.,\d]|-$").any():
        for pattern, replacement in _DECORATIONS:
            texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts
