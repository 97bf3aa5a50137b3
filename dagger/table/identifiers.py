"""Columns that name rows rather than describe them. A tree would only memorise them."""

import re

_LEAST_ROWS = 10
_THING = "row|case|sample|serial|record|customer|order|patient|user|account|item|subject|invoice|ticket"
# "body mass index" and "number of rooms" are measurements.
_HEADER = re.compile(
    rf"(.* )?(id|ids|uid|uuid|guid|identifier|name|code|key)( (no|nr|number|\d+))?"
    r"|id .*|unnamed( ?\d+)*|#|level 0"
    rf"|(({_THING}|s|sr|sl) ?)?(id|index|idx|no|nr|num|number|#)|row ?(names?)?|serial"
)


def has_identifier_header(name: str) -> bool:
    words = re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return bool(_HEADER.fullmatch(" ".join(words).lower()))


def is_index_header(name: str) -> bool:
    """Whether it is an unnamed first column, as pandas and R write a row index, or pandas reads one back."""
    return bool(re.fullmatch(r"unnamed1|Unnamed: 0(\.\d+)?", name))


def is_identifier(name: str, text: bool, distinct: int, rows: int, rows_by_weight: int) -> bool:
    """For a column of text, or else of whole numbers. The rows are those where it is not missing."""
    if has_identifier_header(name):
        return rows >= _LEAST_ROWS and 100 * distinct >= (95 if text else 90) * rows
    # In a table of counts every row is distinct, though each stands for many.
    return text and rows_by_weight >= _LEAST_ROWS and 100 * distinct >= 95 * rows_by_weight
