"""Boundary subtables: rows with no common decision that would have one with any row left out.

No two of those rows have the same decision set. So it is enough to list the boundary families of distinct
sets once for a table: in any subtable, a family stands for the product of its sets' row counts.
"""

import itertools

import numpy as np

from dagger.arrays import Ints, compute_offsets
from dagger.criteria.uncertainty import Boundaries
from dagger.errors import InputError
from dagger.table.table import Table

# Every family is visited for every child of every split, so more than this could not be used anyway.
MAX_FAMILIES = 100_000
MAX_STEPS = 2_000_000


def build_empty_boundaries() -> tuple[Boundaries, Ints, int]:
    """The result of `build_boundaries` for a table without decision sets, or for another uncertainty."""
    return Boundaries(np.zeros(1, np.int64), np.zeros(0, np.int64)), np.zeros(0, np.int32), 0


def build_boundaries(table: Table) -> tuple[Boundaries, Ints, int]:
    """The table's boundary families, the index of each row's decision set, and the set count.

    Set s is index len(schema.decisions) + s in a subtable's counts. Where every row has one decision
    there are no families and no sets.
    """
    if not table.many_valued:
        return build_empty_boundaries()
    set_indices: dict[bytes, int] = {}
    set_of_row = [
        set_indices.setdefault(table.decisions[start:end].tobytes(), len(set_indices))
        for start, end in itertools.pairwise(table.decision_start.tolist())
    ]
    masks = [sum(1 << d for d in np.frombuffer(key, table.decisions.dtype).tolist()) for key in set_indices]
    families = _list_families(masks)
    start = compute_offsets(list(map(len, families)))
    member = np.fromiter(itertools.chain.from_iterable(families), np.int64) + len(table.schema.decisions)
    return Boundaries(start, member), np.array(set_of_row, np.int32), len(masks)


def _list_families(sets: list[int]) -> list[tuple[int, ...]]:
    """The minimal families of these bit masks that have no bit in common."""
    families: list[tuple[int, ...]] = []
    step_count = 0

    def extend_family(
        family: tuple[int, ...], common: int, excluded: list[int], candidates: list[int]
    ) -> None:
        # `common` is in all the family's sets. excluded[i] is in all but the i-th: a member is needed
        # only while some of that is left, and a candidate that fails here fails in every larger family.
        nonlocal step_count
        step_count += len(candidates)
        if step_count > MAX_STEPS or len(families) > MAX_FAMILIES:
            raise InputError(
                f"counting boundary subtables is out of reach: the table's {len(sets):,} distinct decision "
                f"sets combine in too many ways (the limit is {MAX_FAMILIES:,} boundary families, found in "
                f"{MAX_STEPS:,} steps). Use another measure, such as misclassification, "
                "or --decisions mcd or gd"
            )
        useful = [c for c in candidates if common & ~sets[c] and all(sets[c] & e for e in excluded)]
        families.extend((*family, c) for c in useful if not common & sets[c])
        useful = [c for c in useful if common & sets[c]]
        for index, chosen in enumerate(useful):
            still_excluded = [*(e & sets[chosen] for e in excluded), common & ~sets[chosen]]
            extend_family((*family, chosen), common & sets[chosen], still_excluded, useful[index + 1 :])

    extend_family((), -1, [], list(range(len(sets))))
    return families
