"""The read-only table, and the scratch space for examining one of its subtables."""

from typing import NamedTuple

from dagger.arrays import Longs
from dagger.engine.subtables.candidates import Candidates
from dagger.engine.subtables.constraints import ConstraintIndex, list_rows
from dagger.engine.subtables.histogram import Histogram
from dagger.engine.subtables.unique_rows import UniqueRows
from dagger.jit import inlined

# Work is a deterministic estimate of CPU time, in nanoseconds. Kernels return after about this much.
BATCH_WORK = 20_000_000


class Workspace(NamedTuple):
    rows: UniqueRows
    constraint_index: ConstraintIndex
    histogram: Histogram
    candidates: Candidates
    wide_attribute_count: int  # those without indicator bits
    unenumerated_value_count: int  # over the attributes with too many values to enumerate their subsets


@inlined
def load_rows(workspace: Workspace, constraints: Longs) -> int:
    """Fill the histogram's `row_indices`, and return their count."""
    rows = workspace.rows
    return list_rows(
        workspace.constraint_index,
        constraints,
        rows.codes,
        rows.value_counts,
        workspace.histogram.row_indices,
    )


@inlined
def estimate_work(workspace: Workspace, unique_count: int) -> int:
    """Of listing a subtable's splits."""
    attribute_count, decision_count = len(workspace.rows.value_counts), workspace.rows.decision_count
    per_row = (attribute_count + 12 * workspace.wide_attribute_count) * (1 + decision_count // 8)
    orderings = min(unique_count, workspace.unenumerated_value_count) * min(unique_count, decision_count) ** 2
    return (
        200
        + 2 * orderings
        + 30 * attribute_count
        + unique_count * per_row
        + workspace.constraint_index.bitsets.shape[1]
    )
