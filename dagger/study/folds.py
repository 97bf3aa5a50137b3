"""The folds of `evaluate`. Fills, bins and merging are fitted on the training rows alone."""

from typing import Any

import numpy as np

from dagger.arrays import Longs
from dagger.errors import InputError
from dagger.table.apply import held_out_rows, read_rows
from dagger.table.dataset import Dataset
from dagger.table.fit import fit_table
from dagger.table.options import TableOptions
from dagger.table.sets import Sets
from dagger.table.table import Table
from dagger.validation.folds import Fold, get_row_costs
from dagger.wording import counted


def assign_folds(sets: Sets, fold_count: int, seed: int) -> Longs:
    """[row] its fold. Rows are stratified by their rarest decision, shuffled, and assigned round-robin."""
    frequency_ranks = np.argsort(np.argsort(np.bincount(sets.members), kind="stable"))
    strata = np.minimum.reduceat(frequency_ranks[sets.members], sets.start[:-1])
    order = np.lexsort((np.random.default_rng(seed).permutation(len(strata)), strata))
    return np.argsort(order) % fold_count


def split_dataset(
    dataset: Dataset, full_table: Table, options: TableOptions, fold_count: int, seed: int
) -> list[Fold]:
    """A weighted row stays in one fold. Held-out rows get `full_table`'s class weights in every fold."""
    if not 2 <= fold_count <= len(dataset):
        raise InputError(
            f"--folds {fold_count} needs at least 2 folds and a row for each; "
            f"{dataset.name} has {counted(len(dataset), 'row')}"
        )
    fold_indices, folds = assign_folds(dataset.sets, fold_count, seed), []
    costs = get_row_costs(full_table, dataset.sets)
    for fold_index in range(fold_count):
        is_held_out = fold_indices == fold_index
        training = fit_table(dataset.take(np.flatnonzero(~is_held_out)), options)
        test = held_out_rows(dataset.take(np.flatnonzero(is_held_out)), training.schema)
        folds.append(Fold(training, test, costs[is_held_out]))
    return folds


def read_test_fold(source: Any, full_table: Table, options: TableOptions) -> Fold:
    test = read_rows(source, full_table.schema, options, truth=True)
    if test.truth is None or test.weights is None or not test.weights.any():
        raise InputError(f"the test table {source} has no row with a decision")
    return Fold(full_table, test, get_row_costs(full_table, test.truth))
