"""The subsets of a categorical attribute's values that are tried, and their split ids.

Up to MAX_ENUMERATED_VALUES values present, a split id is the bit mask of the values that go left. Above that,
id `s * value_count + i` is value i against the rest for s = 0, and otherwise the i + 1 values with the lowest
share of decision s - 1. The last value always goes right.
"""

from dagger.arrays import Bytes, Ints
from dagger.engine.subtables.unique_rows import COUNTS, ROWS
from dagger.jit import inlined, routine, unsigned

MAX_ENUMERATED_VALUES = 12


@inlined
def compare_shares(bins: Ints, first: int, second: int, decision: int) -> int:
    """Has the sign of the decision's share in bin `first` minus its share in bin `second`."""
    left, right, lane = bins[unsigned(first) :], bins[unsigned(second) :], unsigned(COUNTS + decision)
    return left[lane] * right[ROWS] - right[lane] * left[ROWS]


@routine
def sort_by_share(bins: Ints, value_bin: Ints, value_count: int, decision: int, order: Ints) -> None:
    """Fill `order` with the values by ascending share, then code. Shellsort of those with a nonzero share."""
    first = 0
    for value in range(value_count):
        if bins[value_bin[value] + COUNTS + decision] == 0:
            order[first], first = value, first + 1
    end = first
    for value in range(value_count):
        if bins[value_bin[value] + COUNTS + decision]:
            order[end], end = value, end + 1
    gap = end - first
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for start in range(first + gap, end):
            value, index = order[start], start
            while index >= first + gap:
                other = order[index - gap]
                difference = compare_shares(bins, value_bin[other], value_bin[value], decision)
                if difference < 0 or (difference == 0 and other < value):
                    break
                order[index] = other
                index -= gap
            order[index] = value


@inlined
def list_share_cuts(
    bins: Ints, value_bin: Ints, value_count: int, decision: int, masks: Ints, split_ids: Ints
) -> int:
    """Fill `split_ids`, ascending, with the bit masks that cut the order by share between unequal shares."""
    full_mask = (1 << value_count) - 1
    for value in range(value_count):
        mask = 0
        for other in range(value_count):
            mask |= (compare_shares(bins, value_bin[other], value_bin[value], decision) <= 0) << other
        masks[value] = mask ^ full_mask if mask >> value_count - 1 else mask
    count = previous = 0
    while True:
        following = full_mask
        for value in range(value_count):
            following = min(following, masks[value] if masks[value] > previous else full_mask)
        if following == full_mask:
            return count
        split_ids[unsigned(count)], count, previous = following, count + 1, following


@inlined
def decode_subset(
    bins: Ints, value_bin: Ints, value_count: int, split_id: int, order: Ints, child_of_value: Bytes
) -> None:
    """Set child_of_value[value] to 0 for the values that go left, and to 1 for the others."""
    if value_count <= MAX_ENUMERATED_VALUES:
        for value in range(value_count):
            child_of_value[value] = ~split_id >> value & 1
        return
    ordering, last = divmod(split_id, value_count)
    if ordering:
        sort_by_share(bins, value_bin, value_count, ordering - 1, order)
    for index in range(value_count):
        if ordering:
            child_of_value[order[index]] = index > last
        else:
            child_of_value[index] = index != last
    flip = 1 - child_of_value[value_count - 1]
    for value in range(value_count):
        child_of_value[value] ^= flip
