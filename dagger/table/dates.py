"""Parsing dates (seconds since 1970, UTC) and times of day (seconds since midnight) with `strptime`."""

import calendar
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from dagger.table.arrow import filter_strings, match_regex
from dagger.table.raw import ParsedValues, RawColumn
from dagger.table.schema import EPOCH, NOT_A_NUMBER, Kind

DEFAULT_CENTURY_START = 1969  # as in POSIX
_ISO = "ISO 8601"
_CANDIDATE = rf"(?i)\d[-/.] ?W?\d|\d:\d\d|({'|'.join(calendar.month_abbr[1:])}).*\d\d"
_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)
# Substitutions that turn a cell whose digits are zeroed into a format. Day, month and %y stay as zeros.
_DIRECTIVES = (
    (r"(?<=:00)([.,])0+", r"\1%f"),
    (r"(:00(?:.%f)?\s?)(?:[-+]00:?00|Z)$", r"\1%z"),
    (r"(?<!0)00?(?=:00.*[ap]m)", "%I"),
    (r"(?<![0:])00?(?=:00)", "%H"),
    (r"(?<=%[HI]):00", ":%M"),
    (r"(?<=%M):00", ":%S"),
    (r"[ap]m\b", "%p"),
    (r"UTC$|GMT$", "%Z"),
    ("|".join(name for name in calendar.month_name if len(name) > 3), "%B"),
    ("|".join(calendar.month_abbr[1:]), "%b"),
    ("|".join(calendar.day_name), "%A"),
    ("|".join(calendar.day_abbr), "%a"),
    (r"(?<!0)0000(?!0)", "%Y"),
)
# The date fields in order, with # for one or two digits: the directives of the #, day first and month first.
_FIELD_ORDERS = {
    "##Y": ["dm", "md"], "###": ["dmy", "mdy"], "Y##": ["md"], "Y#": ["m"], "#Y": ["m"], "#bY": ["d"],
    "b#Y": ["d"], "Yb#": ["d"], "#b#": ["dy"], "b##": ["dy"], "bY": [""], "Yb": [""], "": [""],
}  # fmt: skip


class DateStyle(NamedTuple):
    formats: Sequence[str] = ()  # used instead of inferred formats if they fit the column
    order: str | None = None  # --date-order
    default_order: str | None = None  # of a column whose own cells do not show it
    century_start: int | None = None


def parse_dates(column: RawColumn, na_values: Sequence[str], style: DateStyle) -> ParsedValues:
    """A declared format must fit every cell; those of `style` are dropped if inference fits more cells."""
    if isinstance(column.values, np.ndarray):
        return ParsedValues("date", column.values, np.zeros(len(column.values), np.bool_), {})
    parsed = _parse_column(column, na_values, style._replace(formats=column.date_formats or style.formats))
    if style.formats and not column.date_formats and parsed.is_unparsable.any():
        inferred = _parse_column(column, na_values, style._replace(formats=()))
        return inferred if inferred.is_unparsable.sum() < parsed.is_unparsable.sum() else parsed
    return parsed


def _parse_column(column: RawColumn, na_values: Sequence[str], style: DateStyle) -> ParsedValues:
    is_present = ~column.match_values((*na_values, *NOT_A_NUMBER, "NaT"))
    is_candidate = is_present & match_regex(column.values, r"\d" if style.formats else _CANDIDATE)
    texts = filter_strings(column.values, is_candidate).to_pylist()
    start = style.century_start or DEFAULT_CENTURY_START
    seconds = np.full((2, len(is_present)), np.nan)  # [day first or month first, value]
    formats = np.full(seconds.shape, "", object)
    for index, text in zip(np.flatnonzero(is_candidate).tolist(), texts, strict=True):
        inferred = _infer_formats(text.translate(_DIGITS_TO_ZERO))
        for side, choices in enumerate([(*style.formats, _ISO)] if style.formats else inferred):
            seconds[side:, index], formats[side:, index] = _parse_cell(text, choices, start)

    order, error, notes, is_valid = None, None, [], ~np.isnan(seconds)
    if (formats[0] != formats[1]).any():
        day_count, month_count = (is_valid & ~is_valid[::-1]).sum(axis=1)
        evidence = "dmy" if day_count > month_count else "mdy" if month_count else None
        order = style.order or evidence or style.default_order
    if order is None and (is_ambiguous := np.abs(seconds[0] - seconds[1]) > 0).any():
        if all("%d." in each for each in formats[0, is_ambiguous]):
            order = "dmy"
            notes.append(f"In {column.name}, dates with dots are read day first; --date-order mdy overrides")
        else:
            reason = "in which the day or the month may come first; give --date-order dmy or --date-order mdy"
            error = partial(column.make_error, is_ambiguous, reason)
    numbers, formats = seconds[int(order == "mdy")], formats[int(order == "mdy")]
    state: dict = {"date_order": order, "date_formats": tuple(sorted(set(formats) - {"", _ISO}))}

    if (has_short_year := np.isin(formats, [each for each in set(formats) if "%y" in each])).any():
        state["century_start"] = start
        notes.append(f"In {column.name}, two-digit years are from {start} on; --century-start overrides")
        # Within half a century, any other choice that changes the order spreads the dates further apart.
        if style.century_start is None and np.ptp(numbers[has_short_year]) >= 50 * 365.25 * 86400:
            reason = "whose century decides the order of the dates; give the earliest year as --century-start"
            error = error or partial(column.make_error, numbers == numbers[has_short_year].max(), reason)

    is_time = np.isin(formats, [each for each in state["date_formats"] if "%y" not in each.lower()])
    kind: Kind = "time" if 2 * is_time.sum() > (formats != "").sum() else "date"
    numbers = np.where(is_time != (kind == "time"), np.nan, np.where(is_time, numbers % 86400, numbers))
    if (is_inconsistent := (formats == "") & is_valid.any(axis=0)).any():
        error = partial(column.make_error, is_inconsistent, "whose order of day and month differs")
        numbers[is_inconsistent] = 0  # a date still, when the column's type is inferred
    return ParsedValues(kind, numbers, is_present & np.isnan(numbers), state, error, tuple(notes))


@lru_cache(4096)
def _infer_formats(shape: str) -> list[tuple[str, ...]]:
    """The formats of a cell whose digits are zeroed: day first, then month first if that differs."""
    if re.fullmatch(r"0000-(W00(-0)?|00-00([T ]00[0:.,]*(Z|[-+][0:]+)?)?)", shape):
        return [(_ISO,)]
    template = shape
    for pattern, replacement in _DIRECTIVES:
        template = re.sub(rf"(?<!%)(?:{pattern})", replacement, template, flags=re.I)
    fields = re.sub("00?", "#", " ".join(re.findall("0+|(?<=%)[YbB]", template))).replace(" ", "")
    orders = _FIELD_ORDERS.get(fields.replace("B", "b"))
    has_words = re.search(
        r"[^-0 ,./:\xa0\u202f]", re.sub(r"%bt?|%.|(?<=0)(st|nd|rd|th)|T(?=%)|\bat\b", "", template)
    )
    is_version = fields == "###" and not re.match(r"00?/00?/00|00([-.])00\1", template)  # as 1.2.10
    if orders is None or has_words or is_version:
        return []
    return [(re.sub("0+", "%{}", template).format(*order),) for order in orders]


def _parse_cell(text: str, formats: Sequence[str], century_start: int) -> tuple[float, str]:
    """The seconds since 1970 by the first format that fits, and that format."""
    for date_format in formats:
        try:
            is_iso = date_format == _ISO
            moment = datetime.fromisoformat(text) if is_iso else datetime.strptime(text, date_format)
            if "%y" in date_format:
                moment = moment.replace(year=century_start + (moment.year - century_start) % 100)
            if moment.tzinfo:
                moment = moment.astimezone(UTC).replace(tzinfo=None)
        except ValueError, OverflowError, re.PatternError:
            continue
        if "%d" in date_format or is_iso or 1800 <= moment.year < 2200:  # 1234-05 is a code
            return (moment - EPOCH).total_seconds(), date_format
    return np.nan, ""
