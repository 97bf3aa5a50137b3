"""Reading cells as categories: which spellings are one value, and the order of the values."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from dagger.arrays import Ints
from dagger.table.names import clean_name
from dagger.table.raw import RawColumn
from dagger.table.schema import NOT_A_NUMBER, PLAIN_NUMBER, Attribute, not_a_number_marks
from dagger.wording import listed, quoted

_INTEGER_AS_FLOAT = re.compile(r"(-?\d+)\.0+")


@lru_cache(1024)  # every column normalizes the same `na_values`
def normalize_text(text: str) -> str:
    """Equal for two spellings of one value: they differ by whitespace, or as 1 and 1.0 do."""
    match = _INTEGER_AS_FLOAT.fullmatch(text) if text.endswith("0") else None
    return match[1] if match else clean_name(text)


def _fold_key(key: str) -> str:
    """Equal for keys that are probably, but not surely, one value: Yes, yes, yes. and ｙｅｓ."""
    return (unicodedata.normalize("NFKC", key).removesuffix(".") or key).casefold()


def are_plain_numbers(texts: Sequence[str]) -> bool:
    return all(map(PLAIN_NUMBER.fullmatch, texts))


def get_missing_keys(values: Sequence[str], na_values: Sequence[str], is_ordered: bool) -> set[str]:
    """The normalized cells that mean missing in a column that has these `values`."""
    present = set(values) - set(na_values)
    return {*map(normalize_text, na_values), *not_a_number_marks(present, is_ordered)} - present


def encode_categories(
    column: RawColumn, na_values: Sequence[str], case: str | None, known_values: Sequence[str] = ()
) -> tuple[list[str], Ints]:
    """The categories in sort order, each in its most frequent spelling, and each row's code (-1: missing).

    `known_values`, like declared values, are distinct from each other and decide whether NA is a category.
    """
    column, known_values = column.encode(), known_values or column.declared_values
    texts = column.get_texts()
    missing_keys = get_missing_keys(known_values or list(set(texts) - set(NOT_A_NUMBER)), na_values, False)
    match_known = make_matcher(known_values, "keep")
    keys = [
        None if key in missing_keys else known_values[code] if (code := match_known(text)) >= 0 else key
        for text, key in zip(texts, map(normalize_text, texts), strict=True)
    ]
    if case == "merge":
        keys = [key and _fold_key(key) for key in keys]
    elif case is None and column.declared_kind is None:
        _check_case(column, keys)
    spellings = list(zip(keys, texts, strict=True))
    if len(set(keys)) < len(keys):
        counts = np.bincount(column.expand_to_rows(np.arange(len(texts))), minlength=len(texts)).tolist()
        spellings = [spellings[i] for i in sorted(range(len(texts)), key=lambda i: (-counts[i], texts[i]))]
    names = {key: clean_name(text) for key, text in reversed(spellings) if key is not None}
    is_numeric = are_plain_numbers(list(names.values()))
    order = sorted(names, key=lambda key: (float(names[key]) if is_numeric else 0, names[key]))
    codes: dict[str | None, int] = {key: code for code, key in enumerate(order)}
    by_value = np.array([codes.get(key, -1) for key in keys], np.int32)
    return [names[key] for key in order], column.expand_to_rows(by_value)


def match_categories(
    column: RawColumn, attribute: Attribute, na_values: Sequence[str], case: str | None
) -> Ints:
    """[row] the cell's code: `attribute.fill` if it is missing, -1 if it is an unseen category."""
    column, values = column.encode(), tuple(map(str, attribute.values))
    match, missing_keys = make_matcher(values, case), get_missing_keys(values, na_values, attribute.has_order)
    is_missing = np.array([normalize_text(text) in missing_keys for text in column.get_texts()], np.bool_)
    codes = np.array(list(map(match, column.get_texts())), np.int32)
    if not column.is_text:  # a column of floats cannot spell 01 or 1.50
        by_number = {float(name): code for code, name in enumerate(values) if PLAIN_NUMBER.fullmatch(name)}
        codes[codes < 0] = [by_number.get(number, -1) for number in column.values[codes < 0]]
    if attribute.has_order and (is_unknown := (codes < 0) & ~is_missing).any():
        raise column.make_error(is_unknown, f"which is not in its --ordered list: {listed(values, 12)}")
    return column.expand_to_rows(np.where(is_missing, np.int32(attribute.fill), codes))


def make_matcher(values: Sequence[str], case: str | None) -> Callable[[str], int]:
    """A function from a text to its index in `values`, or -1. Case is ignored where one value then fits."""
    exact = {normalize_text(value): code for code, value in enumerate(values)}
    folded: dict[str, int] = {}
    if case != "keep":
        for key, code in exact.items():
            folded[_fold_key(key)] = -1 if _fold_key(key) in folded else code
        if folded and set(folded) <= {"false", "true", "?"}:  # an array has booleans as numbers
            folded |= {"0": folded.get("false", -1), "1": folded.get("true", -1)}
    exact |= {value: code for code, value in enumerate(values)}  # 1 and 1.0 may both be declared
    return lambda cell: exact.get(cell, exact.get(k := normalize_text(cell), folded.get(_fold_key(k), -1)))


def _check_case(column: RawColumn, keys: Sequence[str | None]) -> None:
    seen: dict[str, str] = {}
    for key in keys:
        if key is not None and (other := seen.setdefault(_fold_key(key), key)) != key:
            reason = f"and elsewhere {quoted(other)}, which differ only by case or form"
            advice = "give --case merge if they are one value, or --case keep if they are two"
            raise column.make_error(np.array([each == key for each in keys]), f"{reason}; {advice}")
