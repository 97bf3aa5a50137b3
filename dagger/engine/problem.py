"""What the searches of a run share: the table in the kernels' form, and the options."""

import copy
from functools import cached_property

import numpy as np

from dagger.arrays import Flags, Longs
from dagger.cluster.communicator import Communicator
from dagger.engine.expansion.bitmask.masks import allocate_masks, build_pages
from dagger.engine.expansion.bitmask.split_lists import allocate_split_lists
from dagger.engine.expansion.bitmask.writing import BitmaskWorkspace
from dagger.engine.subtables.candidates import allocate_candidates
from dagger.engine.subtables.constraints import build_constraint_index, restrict_rows
from dagger.engine.subtables.descriptors import UNLIMITED
from dagger.engine.subtables.histogram import allocate_histogram, count_histogram_lanes
from dagger.engine.subtables.indicator_bits import build_indicator_bits
from dagger.engine.subtables.subsets import MAX_ENUMERATED_VALUES
from dagger.engine.subtables.unique_rows import (
    MIN_ERRORS,
    ROWS,
    UniqueRows,
    build_unique_rows,
    select_attributes,
)
from dagger.engine.subtables.workspace import Workspace
from dagger.errors import InputError
from dagger.objectives import OBJECTIVES, build_lexicographic_objective
from dagger.options import SearchOptions
from dagger.simd import allocate_aligned
from dagger.table.table import Table

_MAX_HISTOGRAM_LANES = 2 * 10**9  # their offsets are 32-bit


class Problem:
    def __init__(self, table: Table | None, options: SearchOptions, communicator: Communicator) -> None:
        """Collective. Only rank 0 needs `table`."""
        self.options, self.objectives = options, {name: OBJECTIVES[name] for name in options.fronts}
        if options.by:
            self.objectives = {"optimal": build_lexicographic_objective(options.by)}
        self.attributes, rows = communicator.call_on_root(lambda: _encode_table(table, options))
        self.table, self.has_costs = table, communicator.broadcast(bool(table and table.schema.cost_unit))
        if communicator.rank:
            bins = allocate_aligned(rows.bins.shape, np.int32)
            bins[:] = rows.bins
            rows = rows._replace(bins=bins)
        self.rows = rows
        self._count_rows(np.ones(len(rows.codes), np.bool_))
        self.is_two_valued = bool((rows.value_counts <= 2).all())  # all families are then the same
        self.is_two_way = options.family.two_way or self.is_two_valued
        self.splits_by_range = rows.has_order | (not options.family.two_way)
        is_unenumerated = ~self.splits_by_range & (rows.value_counts > MAX_ENUMERATED_VALUES)
        indicators = build_indicator_bits(rows)
        self.workspace = Workspace(
            rows=rows,
            constraint_index=build_constraint_index(rows.codes, rows.value_counts, self.splits_by_range),
            histogram=allocate_histogram(rows, indicators),
            candidates=allocate_candidates(rows),
            wide_attribute_count=int((indicators.first_bit < 0).sum()),
            unenumerated_value_count=int(rows.value_counts[is_unenumerated].sum()),
        )
        pages = build_pages(rows, indicators)
        self.bitmasks = BitmaskWorkspace(
            pages, allocate_masks(pages, rows.decision_count), allocate_split_lists(rows)
        )

    def _count_rows(self, is_included: Flags) -> None:
        rows, self.unique_count = self.rows, int(is_included.sum())
        self.row_count, self.min_errors = (
            int(rows.bins[:, lane].sum(where=is_included)) for lane in (ROWS, MIN_ERRORS)
        )
        counts = np.bincount(rows.count_key, rows.count_rows * is_included.repeat(np.diff(rows.count_start)))
        totals = counts[: rows.decision_count].astype(int).tolist()
        self.errors, self.has_brier = self.row_count - max(totals), "brier" in self.objectives
        self.brier_numerator = sum(total * (self.row_count - total) for total in totals)
        if self.has_brier and sum(totals) * self.row_count >= 2**63:
            raise InputError(f"{sum(totals):,} decisions in {self.row_count:,} rows are too many for brier")

    def sample_rows(self, unique_count: int) -> Problem:
        """The problem on a pseudo-random subset of the unique rows. It cannot use a depth-two solver."""
        sample, is_included = copy.copy(self), self.rows.bins[:, 0].argsort().argsort() < unique_count
        sample._count_rows(is_included)
        sample.workspace = self.workspace._replace(
            constraint_index=restrict_rows(self.workspace.constraint_index, is_included)
        )
        return sample

    @property
    def scratch_bytes(self) -> int:
        """The scratch space that expanding the root touches."""
        histogram, candidates = self.workspace.histogram, self.workspace.candidates
        arrays = (
            histogram.bins,
            histogram.row_indices,
            candidates.split_ids,
            candidates.scores,
            candidates.errors,
        )
        return sum(array.nbytes for array in arrays)

    @cached_property
    def max_tree_depth(self) -> int:
        """No tree of the family is deeper."""
        counts = self.rows.value_counts
        return min(
            int((counts - 1).sum()) if self.options.family.two_way else len(counts), len(self.rows.codes) - 1
        )

    def convert_nodes_to_size(self, node_count: int | None) -> int:
        """The largest size, as a front over nodes counts it, of a tree with at most `node_count` nodes."""
        return UNLIMITED if node_count is None else min((node_count - 1) // (1 + self.is_two_way), UNLIMITED)

    def convert_size_to_nodes(self, size: int) -> int:
        return 1 + size * (1 + self.is_two_way)


def _encode_table(table: Table | None, options: SearchOptions) -> tuple[Longs, UniqueRows]:
    assert table is not None
    options.check_table(has_costs=table.frequencies is not None)
    attributes = select_attributes(table, skip_duplicates=not options.by)
    rows = build_unique_rows(
        table, attributes, options.uncertainty == "boundary-subtables", options.min_leaf > 1
    )
    if count_histogram_lanes(rows) > _MAX_HISTOGRAM_LANES:
        name = table.schema.attributes[attributes[rows.value_counts.argmax()]].name
        raise InputError(
            f"{name} has {rows.value_counts.max():,} values and the table {rows.decision_count:,} decisions, "
            f"which makes over {_MAX_HISTOGRAM_LANES:,} counts for one subtable; use --bins or --drop"
        )
    return attributes, rows
