"""From a Dataset to a Table: all that is learnt from rows (costs, fills, bins), and merging."""

from dataclasses import replace
from itertools import compress

import numpy as np

from dagger.arrays import Ints, Longs
from dagger.table.bins import discretise
from dagger.table.columns import Column
from dagger.table.costs import apply_costs
from dagger.table.dataset import Dataset
from dagger.table.limits import check_limit
from dagger.table.merge import merge_rows
from dagger.table.options import DEFAULT_OPTIONS, TableOptions
from dagger.table.schema import MISSING_NAME, Attribute
from dagger.table.table import Table
from dagger.threads import map_threaded


def fit_table(dataset: Dataset, options: TableOptions = DEFAULT_OPTIONS) -> Table:
    notes = dict(dataset.notes)
    weights = dataset.weights
    check_limit(dataset.name, "rows by weight", weights.sum(dtype=np.float64), "use smaller weights")
    codes = np.empty((len(dataset.columns), len(dataset)), np.int32)
    row_weights = weights if weights.max() > 1 else None
    fitted = map_threaded(
        lambda index: _fit_column(dataset.columns[index], row_weights, options.missing, codes[index]),
        range(len(codes)),
        len(dataset),
    )
    attributes = [attribute for attribute, _ in fitted]
    fills = [
        {"attribute": attribute.name, "value": attribute.value_text(attribute.fill), "cells": missing}
        for attribute, missing in fitted
        if missing
    ]
    if fills:
        notes["filled"] = fills
    schema = replace(dataset.schema, attributes=tuple(attributes))
    table = Table(dataset.name, schema, codes, *dataset.sets, weights, notes)
    if options.class_weight or dataset.costs is not None:
        table = apply_costs(table, options.class_weight, dataset.costs)
    if options.bins:
        table = discretise(table, options.bins)
    if options.decisions != "keep":
        table = replace(merge_rows(table, options.decisions), unmerged=table)
        check_limit(f"{table.name}, merged,", "decisions", len(table.schema.decisions))
    return table


def _fit_column(column: Column, weights: Longs | None, rule: str, codes: Ints) -> tuple[Attribute, int]:
    """Write the rows' codes to `codes`. Return the attribute and the number of missing cells."""
    values, missing_count = column.attribute.values, np.count_nonzero(column.codes < 0)
    counts = np.zeros(len(values) + 1, np.int32)  # the last entry counts the code -1
    np.add.at(counts, column.codes, np.int32(1) if weights is None else weights.astype(np.int32))
    counts = counts[:-1]
    # Every value of an order stays, so that a threshold can place a value that these rows lack.
    is_present = (counts > 0) | (column.attribute.kind == "ordered")
    values = tuple(compress(values, is_present)) if isinstance(values, tuple) else values[is_present]
    counts = counts[is_present]
    fill_erases_column = missing_count > 0 and np.count_nonzero(counts) == 1
    is_missing_a_value = rule == "category" or not len(values) or (rule == "auto" and fill_erases_column)
    if is_missing_a_value:
        values = (MISSING_NAME, *values) if isinstance(values, tuple) else np.concatenate(([-np.inf], values))
        fill = 0
    elif rule == "mode" or isinstance(values, tuple):
        fill = int(counts.argmax())
    else:  # the lower median
        fill = int(counts.cumsum(dtype=np.int32).searchsorted(np.int32((counts.sum() + 1) // 2)))
    if missing_count or is_missing_a_value or not is_present.all():
        codes[:] = np.append(np.cumsum(is_present) - 1 + is_missing_a_value, fill)[column.codes]
    else:
        codes[:] = column.codes
    return replace(column.attribute, values=values, fill=fill), int(missing_count)
