"""What both expansion paths do for each split: describing a child, and the test for dominated splits."""

from dagger.arrays import Ints
from dagger.engine.subtables.descriptors import NO_NODE, UNLIMITED, Subtable, pack_halves
from dagger.jit import inlined, unsigned

Rate = tuple[int, int]  # errors, rows
# The least errors and the least worst-leaf rate of the splits into leaves so far.
BestStumps = tuple[int, Rate]
NO_STUMPS = UNLIMITED, (1, 0)
_BEAM_SHARE_EXPONENT = 0.75  # how fast the width falls with the share of errors; tuned on the UCI tables


@inlined
def get_beam_width(budget: int, errors: int, table_errors: int) -> int:
    return max(int(budget * (errors / table_errors) ** _BEAM_SHARE_EXPONENT), 1)


@inlined
def get_child_depth_limit(parent: Subtable) -> int:
    return parent.depth_limit - (parent.depth_limit != UNLIMITED)


@inlined
def read_fingerprint(bins: Ints, offset: int, half: int) -> int:
    return pack_halves(bins[unsigned(offset + 2 * half + 1)], bins[unsigned(offset + 2 * half)])


@inlined
def set_split(child: Subtable, parent: Subtable, attribute: int, split_id: int, child_count: int) -> None:
    child.attribute, child.split_id, child.child_count = attribute, split_id, child_count
    child.depth_limit, child.beam_budget = get_child_depth_limit(parent), parent.beam_budget
    child.node, child.is_threshold = NO_NODE, False


@inlined
def _is_lower(first: Rate, second: Rate) -> bool:
    return first[0] * second[1] < second[0] * first[1]


@inlined
def add_stump(best: BestStumps, left: Rate, right: Rate) -> tuple[BestStumps, bool]:
    """Also returns whether the split into these two leaves improves on `best` in either measure."""
    errors, rate = left[0] + right[0], right if _is_lower(left, right) else left
    has_lower_rate = _is_lower(rate, best[1])
    return (min(errors, best[0]), rate if has_lower_rate else best[1]), has_lower_rate | (errors < best[0])
