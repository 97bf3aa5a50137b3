"""Tables made straight from integer codes."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dagger.errors import InputError
from dagger.table.schema import Attribute, Schema
from dagger.table.sets import sets_from_pairs
from dagger.table.table import Table


def table_from_codes(
    codes: ArrayLike,
    decisions: Sequence[int | Collection[int]] | NDArray,
    ordered: Collection[int] = (),
    weights: ArrayLike | None = None,
) -> Table:
    """`codes` is [attribute, row]; each row has a decision number or a set of them, which keep their numbers.

    The attributes listed in `ordered` are numeric, with the given codes as their values.
    """
    sets = [[each] if isinstance(each, int | np.integer) else list(each) for each in decisions]
    if not sets or not all(sets):
        raise InputError("a table needs at least one row, and every row a decision")
    given = np.asarray(codes, np.int64).reshape(-1, len(sets))
    compact = np.empty(given.shape, np.int32)
    attributes = []
    for index, column in enumerate(given):
        values, compact[index], counts = np.unique(column, return_inverse=True, return_counts=True)
        name, fill = f"x{index}", int(counts.argmax())
        if index in ordered:
            attributes.append(Attribute(name, "numeric", values.astype(np.float64), fill))
        else:
            attributes.append(Attribute(name, "categorical", tuple(map(str, values)), fill))
    owners = np.repeat(np.arange(len(sets)), [len(each) for each in sets])
    start, members = sets_from_pairs(owners, np.array([each for row in sets for each in row]), len(sets))
    columns = (*(attribute.name for attribute in attributes), "class")
    schema = Schema(
        tuple(attributes), "class", tuple(map(str, range(members.max() + 1))), columns, ("class",)
    )
    row_weights = np.ones(len(sets), np.int64) if weights is None else np.array(weights, np.int64)
    return Table("table", schema, compact, start, members, row_weights)
