"""Column names, and finding the columns that an option means."""

import difflib
import unicodedata
from collections.abc import Sequence

from dagger.errors import InputError
from dagger.table.options import Columns, as_list
from dagger.wording import listed, quoted

TARGET_NAMES = ("class", "target", "label", "decision")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff\u2060"))


def clean_name(text: str) -> str:
    """Without the differences that nobody can see: spacing, and how accents are composed."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def find_columns(names: Sequence[str], given: Columns | None, option: str) -> list[int]:
    """Takes names, positions from 1 and ranges A..B, with commas between. A name wins over the others."""
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        positions.setdefault(name, []).append(position)

    def find(item: str | int) -> list[int]:
        text = clean_name(str(item))
        if isinstance(item, str) and text in positions:
            if len(positions[text]) > 1:
                raise repeated_name(text, positions[text])
            return positions[text]
        if "," in text:
            return [position for part in text.split(",") if part.strip() for position in find(part)]
        if text.isascii() and text.isdigit() and len(text) < 10:
            if not 1 <= int(text) <= len(names):
                raise InputError(f"{option} {text}: the columns are numbered from 1 to {len(names)}")
            return [int(text) - 1]
        first, dots, last = text.partition("..")
        if dots and first and last:
            ends = [*find(first), *find(last)]
            return list(range(min(ends), max(ends) + 1))
        if len(matches := [index for index, name in enumerate(names) if name.lower() == text.lower()]) == 1:
            return matches
        raise InputError(f"{option}: there is no column {quoted(text)}; {suggestion(text, names)}")

    return list(dict.fromkeys(position for item in as_list(given) for position in find(item)))


def suggestion(wanted: str, names: Sequence[str]) -> str:
    folded = {name.casefold(): name for name in names}
    close = difflib.get_close_matches(wanted.casefold(), folded, 1, 0.8)
    every = f"the choice is {listed(map(quoted, names), 12)}"
    return f"did you mean {quoted(folded[close[0]])}?" if close else every


def repeated_name(name: str, positions: Sequence[int]) -> InputError:
    numbers = [str(position + 1) for position in positions]
    return InputError(
        f"the column name {quoted(name)} is repeated, in columns {listed(numbers)}; "
        f"rename them, or leave one out by its position, as in --drop {numbers[-1]}"
    )
