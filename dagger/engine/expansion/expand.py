"""The expansion kernel: from a batch of subtables to their splits."""

from dagger.arrays import Longs
from dagger.engine.expansion.bitmask.writing import BitmaskWorkspace, expand_by_bitmasks
from dagger.engine.expansion.buffer import ExpansionBuffer, ExpansionOptions, Shortlist
from dagger.engine.expansion.histogram_splits import expand_by_histogram
from dagger.engine.subtables.descriptors import Subtables
from dagger.engine.subtables.indicator_bits import PAGE_BITS
from dagger.engine.subtables.workspace import Workspace, estimate_work, load_rows
from dagger.jit import kernel


@kernel
def expand_subtables(
    workspace: Workspace, bitmasks: BitmaskWorkspace, options: ExpansionOptions, subtables: Subtables,
    constraints: Longs, shortlist: Shortlist, buffer: ExpansionBuffer, child_start: Longs, max_work: int,
) -> tuple[int, int]:  # fmt: skip
    """Expand until `buffer` is full or `max_work` is spent. Returns the processed count and the work.

    The children of subtable i are child_start[i]:child_start[i + 1] in `buffer`.
    """
    work = end = child_start[0] = 0
    for index in range(len(subtables)):
        if work >= max_work:
            return index, work
        parent, listed = subtables[index], shortlist.splits
        if options.has_shortlist:
            listed = listed[shortlist.start[index] : shortlist.start[index + 1]]
        unique_count, is_written = load_rows(workspace, constraints[index]), False
        work += estimate_work(workspace, unique_count) // (8 if options.has_shortlist else 1)
        if options.uses_bitmasks and unique_count <= PAGE_BITS:
            end, is_written = expand_by_bitmasks(workspace, bitmasks, options, parent, buffer, end)
        if not is_written:
            end, is_written = expand_by_histogram(
                workspace, options, parent, unique_count, listed, buffer, end
            )
        if not is_written:
            return index, work
        child_start[index + 1] = end
    return len(subtables), work
