"""The record that describes a subtable: as the child of a split, in a request, and between ranks."""

from typing import Any

import numpy as np

from dagger.jit import inlined

UNLIMITED = 2**31 - 1  # a depth limit, size limit or beam budget
NO_NODE = -1
# The kinds of subtable. Only an OPEN one is ever a node of the DAG: the others' fronts are known.
LEAF, ONE_SPLIT, OPEN = range(3)  # no split is allowed or useful; one split leaves no error; any other

SUBTABLE = np.dtype([
    ("key", "i8"), ("check", "i8"),  # the two halves of its fingerprint; see `set_key`
    ("errors", "i4"),  # as a leaf
    ("row_count", "i4"),
    ("min_errors", "i4"),  # among equal rows, which no tree avoids
    # The rows that hold its second most common decision. With the brier front, these two fields are instead
    # the low and the high half of its Brier numerator.
    ("second_count", "i4"), ("brier_high", "i4"),
    ("unique_count", "i4"),
    ("depth_limit", "i4"),
    ("beam_budget", "i4"),
    ("node", "i4"),  # its index in this rank's partition, or NO_NODE before it is looked up
    # The split that it is a child of. The children of a split are consecutive records.
    ("split_id", "i4"), ("child_count", "i4"), ("attribute", "i2"),
    ("kind", "i1"),
    ("is_threshold", "i1"),  # its attribute's splits are consecutive, by ascending threshold
])  # fmt: skip
SUBTABLE_WORDS = SUBTABLE.itemsize // 8
Subtable = Any  # one record
Subtables = np.ndarray

_KEY_MASK = (1 << 62) - 1


@inlined
def mix_bits(word: int) -> int:
    word = (word ^ word >> 32 & 0xFFFFFFFF) * 0x5851F42D4C957F2D
    return word ^ word >> 29 & 0x7FFFFFFFF


@inlined
def pack_halves(high: int, low: int) -> int:
    return high << 32 | low & 0xFFFFFFFF


@inlined
def unpack_halves(word: int) -> tuple[int, int]:
    return word >> 32, word & 0xFFFFFFFF


@inlined
def set_key(subtable: Subtable, first_half: int, second_half: int) -> None:
    """Equal rows with another depth limit or beam budget have other fronts, so those salt the fingerprint."""
    salt = 0 if subtable.depth_limit == UNLIMITED else mix_bits(subtable.depth_limit + 1)
    if subtable.beam_budget != UNLIMITED:
        salt ^= mix_bits(mix_bits(-1 - subtable.beam_budget))
    subtable.key, subtable.check = (first_half ^ salt) & _KEY_MASK, second_half ^ salt


@inlined
def get_owner_rank(key: int, rank_count: int) -> int:
    """From bits 30 to 61 of the key. The hash table of a rank uses the lower bits."""
    return (key >> 30 & 0xFFFFFFFF) * rank_count >> 32
