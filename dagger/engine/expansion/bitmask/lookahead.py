"""Counting a small subtable's children, sixteen at a time, and finding those that one split makes pure.

Most subtables of a DAG are such children. Their fronts are known, so they never become nodes. One that is not
recognised here is solved as a node, with the same result.
"""

from typing import Any

from dagger.engine.expansion.bitmask.masks import Masks, Pages, sum_counter
from dagger.engine.expansion.bitmask.split_lists import (
    ERRORS,
    KIND,
    MIN_ERRORS,
    ROW_COUNT,
    ROW_MASK,
    SECOND_COUNT,
    ListLengths,
    SplitLists,
    get_value_masks,
)
from dagger.engine.subtables.descriptors import LEAF, ONE_SPLIT, OPEN
from dagger.engine.subtables.indicator_bits import DECISION_COUNTERS, MIN_ERRORS_COUNTER, ROWS_COUNTER
from dagger.engine.subtables.unique_rows import UniqueRows
from dagger.jit import inlined, unsigned
from dagger.simd import (
    LANES,
    bit_count,
    load,
    lowest_bit,
    mask_unequal,
    select_less_than,
    store,
    vector_max,
    vector_min,
)

_MAX_BRANCH_VALUES = 4  # a child seldom keeps only two values of an attribute that has more


@inlined
def _is_zero(lanes: Any) -> Any:
    return select_less_than(lanes, 1, -1, 0)


@inlined
def _find_two_classes(masks: Masks, counter_count: int, row_masks: Any) -> tuple[Any, Any]:
    """The rows of each child that hold its first decision, and those of the rest that hold the next one."""
    first = second = row_masks & 0
    for counter in range(DECISION_COUNTERS, counter_count):
        matching = (row_masks ^ first) & masks.pure_rows[unsigned(counter)]
        second = second | matching & _is_zero(second) & (_is_zero(first) ^ -1)
        first = first | matching & _is_zero(first)
    return first, second


@inlined
def _are_separable(
    rows: UniqueRows, is_multiway: bool, pages: Pages, masks: Masks, lists: SplitLists, lengths: ListLengths,
    first: Any, second: Any,
) -> Any:  # fmt: skip
    """-1 in the lanes where a two-way split of the family separates the `first` rows from the `second`."""
    both = first | second
    found = _is_zero(first & first - 1 | second & second - 1)  # two unique rows differ in some attribute
    for split in range(lengths.two_way_count):
        left = both & lists.children[ROW_MASK, 2 * split]
        found = found | _is_zero(left ^ first) | _is_zero(left ^ second)
    for index in range(lengths.multivalued_count):
        present, of_value = get_value_masks(pages, masks, lists, lists.multivalued[index])
        if is_multiway and bit_count(present) > _MAX_BRANCH_VALUES:
            continue
        is_first = is_second = left = first & 0
        while present:
            value, present = of_value[unsigned(lowest_bit(present))], present & present - 1
            if is_multiway:
                is_first = is_first | _is_zero(both & value ^ first)
                is_second = is_second | _is_zero(both & value ^ second)
            elif rows.has_order[unsigned(lists.multivalued[index])]:
                left = left | both & value
                found = found | _is_zero(left ^ first) | _is_zero(left ^ second)
            else:  # a subset separates the two if they share no value
                left = left | select_less_than(first & value, 1, 0, value)
        found = found | (is_first & is_second if is_multiway else _is_zero(both & left ^ first))
    return found


@inlined
def count_children(
    rows: UniqueRows, is_multiway: bool, pages: Pages, masks: Masks, lists: SplitLists, lengths: ListLengths,
    counter_count: int, uses_lookahead: bool,
) -> None:  # fmt: skip
    """Fill the columns of `lists.children` from ERRORS on."""
    children, stride = lists.children, lists.children.shape[1]
    for start in range(0, lengths.child_count, LANES):
        row_masks = load(children, ROW_MASK * stride + start)
        row_counts = sum_counter(masks, row_masks, ROWS_COUNTER)
        min_errors = sum_counter(masks, row_masks, MIN_ERRORS_COUNTER)
        top_counts = second_counts = row_masks & 0
        for counter in range(DECISION_COUNTERS, counter_count):
            counts = sum_counter(masks, row_masks, counter)
            second_counts = vector_max(second_counts, vector_min(top_counts, counts))
            top_counts = vector_max(top_counts, counts)
        errors, kinds = row_counts - top_counts, row_masks & 0 | OPEN
        if uses_lookahead:
            first, second = _find_two_classes(masks, counter_count, row_masks)
            has_two = _is_zero(row_masks ^ first ^ second)
            if mask_unequal(has_two & errors, 0):
                found = has_two & _are_separable(
                    rows, is_multiway, pages, masks, lists, lengths, first, second
                )
                kinds = select_less_than(found, 1, kinds, ONE_SPLIT)
        store(children, ERRORS * stride + start, errors)
        store(children, ROW_COUNT * stride + start, row_counts)
        store(children, MIN_ERRORS * stride + start, min_errors)
        store(children, SECOND_COUNT * stride + start, second_counts)
        store(children, KIND * stride + start, select_less_than(min_errors, errors, kinds, LEAF))
