"""Expanding batches of subtables for one search: buffers, options, and the beam's shortlists."""

from typing import NamedTuple

import numpy as np

from dagger.arrays import Longs
from dagger.engine.expansion.beam import BeamSelector, select_beam_splits
from dagger.engine.expansion.bitmask.writing import BitmaskWorkspace
from dagger.engine.expansion.buffer import (
    MAX_SHORTLIST_SUBTABLES,
    NO_SHORTLIST,
    ExpansionOptions,
    Shortlist,
    allocate_buffer,
    build_shortlist,
)
from dagger.engine.expansion.expand import expand_subtables
from dagger.engine.subtables.descriptors import Subtables
from dagger.engine.subtables.workspace import BATCH_WORK, Workspace

BATCH_CHILD_COUNT = 2**15


class Expansion(NamedTuple):
    child_start: Longs  # [subtable + 1], for the first few subtables of the batch
    children: Subtables
    deltas: Longs

    @property
    def subtable_count(self) -> int:
        return len(self.child_start) - 1


class Expander:
    def __init__(
        self, workspace: Workspace, bitmasks: BitmaskWorkspace, options: ExpansionOptions,
        selector: BeamSelector | None,
    ) -> None:  # fmt: skip
        self.workspace, self.options = workspace, options
        self._bitmasks, self._selector = bitmasks, selector
        # [attribute] whether subsets may have been missed; last, whether the beam left out a split
        self.is_incomplete = np.zeros(len(workspace.rows.value_counts) + 1, np.uint8)
        self.work = self.expansion_count = self.child_count = 0
        self._allocate(max(BATCH_CHILD_COUNT // workspace.constraint_index.delta_word_count, 64))
        if selector:
            self._entries = np.empty((len(selector.scores) + len(self._buffer.children) // 3, 2), np.int64)

    def _allocate(self, capacity: int) -> None:
        self._buffer = allocate_buffer(
            capacity, self.workspace.constraint_index.delta_word_count, self.is_incomplete
        )

    @property
    def buffer_bytes(self) -> int:
        return self._buffer.children.nbytes + self._buffer.deltas.nbytes

    def expand(
        self, subtables: Subtables, constraints: Longs, options: ExpansionOptions | None = None,
        shortlist: Shortlist = NO_SHORTLIST,
    ) -> Expansion:  # fmt: skip
        """Expand as many of the first subtables as one batch holds, and at least one."""
        options, max_work = options or self.options, BATCH_WORK
        if self._selector:
            shortlist = self._select_splits(self._selector, subtables, constraints)
        if shortlist is not NO_SHORTLIST:
            options, subtables = options._replace(has_shortlist=True), subtables[: len(shortlist.start) - 1]
        child_start = np.empty(len(subtables) + 1, np.int64)
        while True:
            count, work = expand_subtables(
                self.workspace, self._bitmasks, options, subtables, constraints, shortlist, self._buffer,
                child_start, max_work,
            )  # fmt: skip
            self.work += work
            if count or not len(subtables):
                break
            self._allocate(4 * len(self._buffer.children))
        end = int(child_start[count])
        self.expansion_count, self.child_count = self.expansion_count + count, self.child_count + end
        children, deltas = self._buffer.children, self._buffer.deltas
        if 4 * end < len(children):
            return Expansion(child_start[: count + 1], children.take(np.arange(end)), deltas[:end].copy())
        self._buffer = self._buffer._replace(children=np.empty_like(children), deltas=np.empty_like(deltas))
        return Expansion(child_start[: count + 1], children[:end], deltas[:end])

    def _select_splits(self, selector: BeamSelector, subtables: Subtables, constraints: Longs) -> Shortlist:
        batch = subtables[:MAX_SHORTLIST_SUBTABLES], constraints, self._entries, BATCH_WORK
        count, entry_count, work, has_omitted = select_beam_splits(
            self.workspace, self.options.family, selector, *batch
        )
        self.work += work
        self.is_incomplete[-1] |= has_omitted
        return build_shortlist(self._entries[:entry_count], count)
