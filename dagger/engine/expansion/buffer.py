"""The output of an expansion, and the options that shape it.

The splits of a subtable are a run of SUBTABLE records: the children of its first split, then those of its
second, and so on. This is the only form in which splits are stored.
"""

from typing import NamedTuple

import numpy as np

from dagger.arrays import Bytes, Ints, Longs
from dagger.engine.subtables.descriptors import SUBTABLE, Subtables
from dagger.engine.subtables.scoring import FamilyOptions
from dagger.jit import inlined

SEEN_SLOT_COUNT = 512
ALL_SPLITS = -1  # in place of a split id in a shortlist
MAX_SHORTLIST_SUBTABLES = 2**16


class ExpansionOptions(NamedTuple):
    family: FamilyOptions
    stops_at_zero_errors: bool  # a two-way split that leaves no error makes all others redundant
    uses_lookahead: bool  # see `bitmask.lookahead`
    uses_bitmasks: bool
    skips_duplicates: bool  # of splits with the same children, only the first is written
    skips_dominated: bool  # of two-way splits into leaves, only those that improve GM or LM are written
    max_leaf_errors: int  # a subtable with at most this many errors stays a leaf
    table_errors: int  # of the whole table as a leaf
    has_shortlist: bool
    computes_brier: bool


class Shortlist(NamedTuple):
    """The only splits to write for each subtable."""

    start: Longs  # [subtable + 1]
    splits: Ints  # [split, 3] attribute, split id or ALL_SPLITS, the children's beam budget; ascending


class ExpansionBuffer(NamedTuple):
    children: Subtables
    deltas: Longs  # [child, word] see `subtables.constraints`
    is_incomplete: Bytes  # [attribute] whether some of its subsets may have been missed
    # Scratch space for the current subtable.
    seen: Longs  # [slot, 3] a hash of a recent split's children, and the `stamp` at that time
    stamp: Longs  # [1]
    incomplete_attributes: Ints


NO_SHORTLIST = Shortlist(np.zeros(0, np.int64), np.zeros((0, 3), np.int32))


def allocate_buffer(capacity: int, delta_word_count: int, is_incomplete: Bytes) -> ExpansionBuffer:
    return ExpansionBuffer(
        children=np.empty(capacity, SUBTABLE),
        deltas=np.empty((capacity, delta_word_count), np.int64),
        is_incomplete=is_incomplete,
        seen=np.zeros((SEEN_SLOT_COUNT, 3), np.int64),
        stamp=np.zeros(1, np.int64),
        incomplete_attributes=np.zeros(len(is_incomplete), np.int32),
    )


@inlined
def append_entry(
    entries: Longs, count: int, subtable: int, attribute: int, split_id: int, budget: int
) -> int:
    """Add a split to the unsorted input of `build_shortlist`. Returns the new entry count."""
    entries[count, 0], entries[count, 1] = subtable << 47 | attribute << 32 | split_id + 1, budget
    return count + 1


def build_shortlist(entries: Longs, subtable_count: int) -> Shortlist:
    keys, budgets = entries.take(entries[:, 0].argsort(), axis=0).T
    splits = np.empty((len(keys), 3), np.int32)
    splits[:, 0], splits[:, 1], splits[:, 2] = keys >> 32 & 0x7FFF, (keys & 0xFFFFFFFF) - 1, budgets
    return Shortlist((keys >> 47).searchsorted(np.arange(subtable_count + 1)), splits)
