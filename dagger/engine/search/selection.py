"""Which splits of a visit can reach its cutoffs, and pruning whole intervals of thresholds by bisection.

Where every two-way split is allowed, adding a row never lowers a subtable's least errors, and raises them by
at most 1. The bounds at two thresholds therefore bound every threshold between them.
"""

import numpy as np

from dagger.arrays import Longs
from dagger.engine.dag.nodes import NodeStore, get_bounds, intern_node
from dagger.engine.fronts.convolution import combine_losses, convolve_fronts, fill_front, take_prefix_minimum
from dagger.engine.fronts.losses import EncodedObjective, get_split_loss, get_split_size
from dagger.engine.fronts.pool import NEUTRAL, Front, allocate_front, clear_scratch, get_infinity, get_loss
from dagger.engine.subtables.descriptors import OPEN, Subtable, Subtables
from dagger.jit import inlined, routine, signed, unsigned
from dagger.objectives import MAX_SIZE

# The columns of a selection. An entry is a split or an interval: the splits strictly between two others,
# of which LOW and HIGH are the first children. The interval's attribute has the children START to END.
LOW, HIGH, START, END = range(4)
NOT_AN_INTERVAL = -1  # in START; LOW is then the split's first child, and HIGH the slack of its cutoffs
_MIN_BISECTED_SPLITS = 4
MAX_PENDING_INTERVALS = 64


@inlined
def link_children(store: NodeStore, children: Subtables, first: int) -> bool:
    """Look up the nodes of a split's OPEN children. Returns whether any had not been looked up."""
    is_changed = False
    for index in range(first, first + children[unsigned(first)].child_count):
        child = children[unsigned(index)]
        if (child.kind == OPEN) & (child.node < 0):
            child.node, is_changed = intern_node(store, child.key, child.check), True
    return is_changed


@inlined
def is_split_open(
    store: NodeStore, objective_index: int, row_count: int, children: Subtables, first: int,
    cutoffs: np.ndarray, slack: int,
) -> bool:  # fmt: skip
    """Whether the children's bounds leave it undecided if the split reaches a cutoff plus `slack`."""
    objective, losses = store.objectives[objective_index], store.pool.losses
    count = signed(children[unsigned(first)].child_count)
    split_size, kind = get_split_size(objective, count, row_count), objective.kind
    if split_size >= len(cutoffs):
        return False
    clear_scratch(store.pool)
    left = get_bounds(store, objective, objective_index, children[unsigned(first)])
    right = get_bounds(store, objective, objective_index, children[unsigned(first + 1)])
    rest = right.lower
    for index in range(first + 2, first + count):
        lower = get_bounds(store, objective, objective_index, children[unsigned(index)]).lower
        rest = convolve_fronts(store.pool, kind, rest, lower, len(cutoffs) - 1 - split_size)
    allowance = slack - get_split_loss(objective, count, row_count)
    for budget in range(len(cutoffs) - split_size):
        cutoff = cutoffs[unsigned(budget + split_size)]
        if cutoff < 0:
            continue
        last = min(budget, left.lower[1] - 1)
        for size in range(budget if kind == MAX_SIZE else 0, 1 + (budget if kind == MAX_SIZE else last)):
            other = budget if kind == MAX_SIZE else budget - size
            low = combine_losses(kind, get_loss(losses, left.lower, size), get_loss(losses, rest, other))
            if low <= cutoff + allowance:
                high = combine_losses(
                    kind, get_loss(losses, left.upper, size), get_loss(losses, right.upper, other)
                )
                if low < high or count > 2:
                    return True
    return False


@inlined
def _get_left_rows(parent: Subtable, children: Subtables, interval: Longs, first: int) -> int:
    """An interval may end just outside its attribute's splits, with every row on one side."""
    if first < interval[START]:
        return 0
    return signed(parent.row_count if first >= interval[END] else children[unsigned(first)].row_count)


@inlined
def _get_side_bounds(
    store: NodeStore, objective: EncodedObjective, objective_index: int, parent: Subtable,
    children: Subtables, interval: Longs, first: int,
) -> tuple[Front, Front]:  # fmt: skip
    """The lower bounds on the left and on the right of one end of an interval."""
    if first < interval[START] or first >= interval[END]:
        whole = get_bounds(store, objective, objective_index, parent).lower
        return (NEUTRAL, whole) if first < interval[START] else (whole, NEUTRAL)
    left = get_bounds(store, objective, objective_index, children[first]).lower
    return left, get_bounds(store, objective, objective_index, children[first + 1]).lower


@routine
def bound_interval(
    store: NodeStore, objective_index: int, parent: Subtable, children: Subtables, interval: Longs
) -> Front:
    """A lower bound on the errors of any of the interval's splits, by the total size of its two subtrees."""
    objective, losses, low = store.objectives[objective_index], store.pool.losses, interval[LOW]
    high = interval[HIGH]
    low_left, low_right = _get_side_bounds(store, objective, objective_index, parent, children, interval, low)
    high_left, high_right = _get_side_bounds(
        store, objective, objective_index, parent, children, interval, high
    )
    low_rows = _get_left_rows(parent, children, interval, low)
    width = _get_left_rows(parent, children, interval, high) - low_rows
    min_moved, max_moved = children[low + 2].row_count - low_rows, children[high - 2].row_count - low_rows
    left_length, right_length = max(low_left[1], high_left[1]), max(low_right[1], high_right[1])
    bound = allocate_front(store.pool, left_length + right_length - 1)
    fill_front(losses, bound, get_infinity(losses))
    for right_size in range(right_length):
        before, after = get_loss(losses, low_right, right_size), get_loss(losses, high_right, right_size)
        moved = min(max(before - after, min_moved), max_moved)  # minimises the convex sum below
        for left_size in range(min(left_length, bound[1] - right_size)):
            left = max(
                get_loss(losses, low_left, left_size), get_loss(losses, high_left, left_size) - width + moved
            )
            offset = unsigned(bound[0] + left_size + right_size)
            losses[offset] = min(losses[offset], left + max(after, before - moved))
    return take_prefix_minimum(losses, bound)


@inlined
def _set_entry(selection: Longs, index: int, low: int, high: int, start: int, end: int) -> int:
    entry = selection[unsigned(index)]
    entry[LOW], entry[HIGH], entry[START], entry[END] = low, high, start, end
    return index + 1


@routine
def _bisect_thresholds(
    store: NodeStore, objective_index: int, parent: Subtable, children: Subtables, start: int, end: int,
    cutoffs: np.ndarray, selection: Longs, count: int,
) -> int:  # fmt: skip
    """An interval is halved once its middle split is decided. The last rows of `selection` are a stack."""
    bottom = len(selection) - MAX_PENDING_INTERVALS
    top = _set_entry(selection, bottom, start - 2, end, start, end)
    while top > bottom:
        top -= 1
        interval = selection[top]
        low, high = interval[LOW], interval[HIGH]
        if high - low <= 2:
            continue
        clear_scratch(store.pool)
        bound, is_open = bound_interval(store, objective_index, parent, children, interval), False
        for size in range(1, len(cutoffs)):
            is_open |= get_loss(store.pool.losses, bound, size - 1) <= cutoffs[size]
        if is_open:
            # Only a middle split that misses the cutoffs by a margin prunes its neighbours.
            middle = low + (high - low >> 2 << 1)
            width = _get_left_rows(parent, children, interval, high) - _get_left_rows(
                parent, children, interval, low
            )
            slack = width // 2 if high - low > 4 else 0
            link_children(store, children, middle)
            count = _set_entry(selection, count, middle, slack, NOT_AN_INTERVAL, 0)
            if not is_split_open(store, objective_index, parent.row_count, children, middle, cutoffs, slack):
                top = _set_entry(selection, top, low, middle, start, end)
                top = _set_entry(selection, top, middle, high, start, end)
                continue
        count = _set_entry(selection, count, low, high, start, end)
    return count


@inlined
def select_splits(
    store: NodeStore, objective_index: int, parent: Subtable, children: Subtables, start: int, end: int,
    cutoffs: np.ndarray, uses_intervals: bool, selection: Longs,
) -> int:  # fmt: skip
    """Cover the splits of children[start:end] with entries of `selection`. Returns the entry count."""
    count, first = 0, start
    while first < end:
        child = children[unsigned(first)]
        run_end, step = first + child.child_count, end - first >> 1
        while uses_intervals and child.is_threshold and step:  # binary search for the attribute's last split
            if run_end + 2 * step <= end and children[run_end + 2 * step - 1].attribute == child.attribute:
                run_end += 2 * step
            else:
                step >>= 1
        if run_end - first >= max(2 * _MIN_BISECTED_SPLITS, child.child_count + 1):
            count = _bisect_thresholds(
                store, objective_index, parent, children, first, run_end, cutoffs, selection, count
            )
            first = run_end
        else:
            count = _set_entry(selection, count, first, 0, NOT_AN_INTERVAL, 0)
            first = first + child.child_count
    return count
