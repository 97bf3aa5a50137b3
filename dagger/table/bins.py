"""Cutting numbers and dates into bins by quantiles."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from dagger.arrays import Floats, Longs
from dagger.table.schema import MISSING_NAME, Attribute, format_value
from dagger.table.table import Table


def discretise(table: Table, bins: int) -> Table:
    """Cuts each numeric or date attribute that has more values than `bins` into at most that many bins."""
    codes, attributes = table.codes.copy(), list(table.schema.attributes)
    binned = []
    for index, attribute in enumerate(attributes):
        values = attribute.values
        if isinstance(values, tuple) or np.isfinite(values).sum() <= bins:
            continue
        counted = table.unmerged or table
        counts = np.bincount(counted.codes[index], counted.row_counts, len(values))
        edges = _quantile_edges(values, counts, bins)
        attributes[index], bin_of_code = _binned(attribute, values, edges)
        codes[index] = bin_of_code[codes[index]]
        binned.append(attribute.name)
    if not binned:
        return table
    return replace(
        table,
        schema=replace(table.schema, attributes=tuple(attributes)),
        codes=codes,
        notes={**table.notes, "binned": {"bins": bins, "attributes": binned}},
        unmerged=table.unmerged and discretise(table.unmerged, bins),
    )


def _quantile_edges(values: Floats, counts: NDArray, bins: int) -> Floats:
    """The least value of each bin but the first. Each cut is the gap between values nearest its quantile."""
    numbers = np.isfinite(values)
    values, below = values[numbers], np.cumsum(counts[numbers]).astype(np.int64)
    gaps, wanted = below[:-1] * bins, below[-1] * np.arange(1, bins)
    after = np.searchsorted(gaps, wanted).clip(max=len(gaps) - 1)
    before = (after - 1).clip(min=0)
    nearest = np.where(wanted - gaps[before] <= gaps[after] - wanted, before, after)
    return values[np.unique(nearest) + 1]


def _binned(attribute: Attribute, values: Floats, edges: Floats) -> tuple[Attribute, Longs]:
    cuts = [format_value(edge, attribute.kind) for edge in edges.tolist()]
    names = [f"< {cuts[0]}", *(f"[{low}, {high})" for low, high in pairwise(cuts)), f">= {cuts[-1]}"]
    if values[0] == -np.inf:
        names, edges = [MISSING_NAME, *names], np.concatenate(([np.finfo(np.float64).min], edges))
    bin_of_code = np.searchsorted(edges, values, side="right")
    fill = int(bin_of_code[attribute.fill])
    binned = replace(attribute, kind="ordered", values=tuple(names), fill=fill)
    return replace(binned, edges=edges, binned_from=attribute.kind), bin_of_code
