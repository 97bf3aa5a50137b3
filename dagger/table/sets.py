"""One set of decisions per row, in two flat arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dagger.arrays import Ints, Longs, compute_offsets, entries

_PIECE = 1 << 15


class Sets(NamedTuple):
    """Row r holds members[start[r]:start[r + 1]], ascending."""

    start: Longs
    members: Ints

    def sizes(self) -> Longs:
        return np.diff(self.start)

    def owners(self) -> Longs:
        """The row that each member belongs to."""
        return np.repeat(np.arange(len(self.start) - 1), self.sizes())

    def take(self, rows: NDArray[np.integer]) -> Sets:
        places, start = entries(self.start, rows)
        return Sets(start, self.members[places])


def single_sets(labels: NDArray[np.integer]) -> Sets:
    """One label per row; a negative one gives the empty set."""
    if (held := labels >= 0).all():
        return Sets(np.arange(len(labels) + 1), labels.astype(np.int32))
    return Sets(compute_offsets(held), labels[held].astype(np.int32))


def sets_from_pairs(owners: NDArray[np.integer], members: NDArray[np.integer], rows: int) -> Sets:
    """From (row, member) pairs in any order, which may repeat."""
    pairs = np.sort(owners.astype(np.int64) << 32 | members.astype(np.int64))
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    return Sets(
        compute_offsets(np.bincount(pairs >> 32, minlength=rows)), (pairs & 0xFFFFFFFF).astype(np.int32)
    )


def number_by_first_appearance(keys: NDArray[np.integer]) -> tuple[Longs, Longs]:
    """Numbers the distinct keys 0, 1, ... as they first appear. Gives each key's number, and those places."""
    if not len(keys):
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    if keys.min() < 0 or keys.max() > 4 * len(keys):
        keys = np.unique(keys, return_inverse=True)[1]
    first = np.full(int(keys.max()) + 1, len(keys))
    for start in range(0, len(keys), _PIECE):
        np.minimum.at(first, keys[start : start + _PIECE], np.arange(start, min(start + _PIECE, len(keys))))
        if len(first) < _PIECE and first.max() < len(keys):  # a few decisions have all appeared early on
            break
    places = np.sort(first[first < len(keys)])
    first[keys[places]] = np.arange(len(places))
    return first[keys], places
