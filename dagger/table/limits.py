"""The largest tables that are taken. Readers check these as early as they can, before the costly work."""

import numpy as np

from dagger.errors import InputError

LIMITS = {
    "rows": 50_000_000,
    "columns": 100_000,  # label columns and dropped ones included
    "cells": 1_000_000_000,
    "attributes": 32_767,
    "decisions": 65_535,
    "categories": 100_000,  # in one column; numbers and dates may all be distinct
    "rows by weight": 2**31 - 1,
}


def check_limit(subject: str, what: str, count: float | np.number, advice: str = "") -> None:
    if count > LIMITS[what]:
        found = f"{subject} has {count:,.0f} {what}, and the limit is {LIMITS[what]:,}"
        raise InputError(f"{found}; {advice}" if advice else found)


def check_shape(subject: str, rows: int, columns: int) -> None:
    check_limit(subject, "rows", rows, "take a sample")
    check_limit(subject, "columns", columns)
    check_limit(subject, "cells", rows * columns, "take a sample")


def get_expansion_limit(file_size: int) -> int:
    """The bytes that a compressed file may expand to, and that loading a workbook may allocate."""
    return (256 << 20) + 200 * file_size
