"""The cells that exported code must read as `predict` reads them."""

import math

from dagger.table.schema import MISSING_MARKS, PLAIN_NUMBER, Attribute, not_a_number_marks
from dagger.tree.conditions import holds_text


def is_number(text: str) -> bool:
    return bool(PLAIN_NUMBER.fullmatch(text)) and math.isfinite(float(text))


def get_categories(attribute: Attribute) -> list[str]:
    """The values of a categorical or ordered attribute, except the one for missing cells."""
    return [str(value) for value in attribute.values if value not in MISSING_MARKS]


def get_missing_markers(attribute: Attribute) -> list[str | float]:
    """The cells that mean missing in this column, besides MISSING_MARKS. Among numbers, -999 is a float."""
    if not holds_text(attribute):
        is_numeric = attribute.cell_kind == "numeric"
        return [float(mark) if is_numeric and is_number(mark) else mark for mark in attribute.also_missing]
    return [*attribute.also_missing, *not_a_number_marks(get_categories(attribute), attribute.has_order)]
