"""Stratified folds: training tables, and the rows held out from them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dagger.arrays import Ints, Longs
from dagger.table.limits import LIMITS
from dagger.table.rows import Rows, table_rows
from dagger.table.sets import Sets
from dagger.table.table import Table


class Fold(NamedTuple):
    training: Table
    test: Rows  # with `truth`, and with `weights` that are frequencies
    costs: Longs  # [test row] the class weight of its decision

    @property
    def truth(self) -> Sets:
        assert self.test.truth is not None
        return self.test.truth

    @property
    def frequencies(self) -> Longs:
        assert self.test.weights is not None
        return self.test.weights

    @property
    def error_weights(self) -> Longs:
        """[test row] the errors that a wrong prediction counts as."""
        return self.frequencies * self.costs

    def count_errors(self, predicted: Ints) -> int:
        return int(self.error_weights @ ~self.test.hits(predicted))


def get_row_costs(table: Table, sets: Sets) -> Longs:
    """[row of `sets`] the cost of its decision in `table`'s units. An unknown decision costs 1."""
    costs = np.ones(len(sets.start) - 1, np.int64)
    # A table that 0.1 saved has "class_weight", and its unit is 1.
    if class_costs := table.notes.get("class_costs", table.notes.get("class_weight")):
        values = np.array([*(class_costs.get(name, 1) for name in table.schema.decisions), 1], np.float64)
        units = values / ((table.unmerged or table).schema.cost_unit or 1)
        by_decision = np.rint(units.clip(1, LIMITS["rows by weight"])).astype(np.int64)
        costs[sets.owners()] = by_decision[sets.members.clip(max=len(by_decision) - 1)]
    return costs


def _mix_bits(hashes: np.ndarray) -> np.ndarray:
    """The SplitMix64 finalizer. Unlike NumPy's generators, it cannot change between library versions."""
    hashes = (hashes ^ hashes >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    hashes = (hashes ^ hashes >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return hashes ^ hashes >> np.uint64(31)


class TableSplitter:
    """Splits an encoded table into folds that depend only on the multiset of its rows and on `seed`.

    The rows are sorted by decision, then by a hash of their cells, and their copies go to the folds
    round-robin. A row of frequency w is therefore split exactly as w equal rows are.
    """

    def __init__(self, table: Table, fold_count: int, seed: int) -> None:
        self._table, self._fold_count = table, fold_count
        self._sets = sets = Sets(table.decision_start, table.decisions)
        self._costs, self._frequencies = split_weights(table)
        # Decision numbers depend on the row order; the order of their names does not.
        name_ranks = np.argsort(np.argsort(np.array(table.schema.decisions), kind="stable"))
        strata = np.add.reduceat(_mix_bits(name_ranks.astype(np.uint64) + 1)[sets.members], sets.start[:-1])
        hashes = _mix_bits(strata + np.uint64(seed))
        for column in table.codes:
            hashes = _mix_bits(hashes + column.astype(np.uint64))
        order = np.lexsort((hashes, strata))
        self._end_offsets = np.empty(len(order), np.int64)
        self._end_offsets[order] = np.cumsum(self._frequencies[order])

    def make_fold(self, fold_index: int) -> Fold:
        ends = self._end_offsets - fold_index - 1
        held_out = ends // self._fold_count - (ends - self._frequencies) // self._fold_count
        training = self._take_rows(self._frequencies - held_out, self._costs)
        return Fold(training, table_rows(self._take_rows(held_out, 1)), self._costs[held_out > 0])

    def _take_rows(self, frequencies: Longs, costs: Longs | int) -> Table:
        indices, weights = np.flatnonzero(frequencies), frequencies * costs
        start, decisions = self._sets.take(indices)
        return replace(
            self._table, codes=self._table.codes.take(indices, axis=1), decision_start=start,
            decisions=decisions, weights=weights[indices], unmerged=None,
            frequencies=None if self._table.frequencies is None else frequencies[indices],
        )  # fmt: skip


def split_weights(table: Table) -> tuple[Longs, Longs]:
    """[row] its class weight and its frequency, whose product is `table.weights`."""
    if table.frequencies is not None:
        return table.weights // table.frequencies, table.frequencies
    if table.unmerged:  # merged rows have weight 1
        return np.ones_like(table.weights), table.weights
    costs = get_row_costs(table, Sets(table.decision_start, table.decisions))
    return costs, table.weights // costs
