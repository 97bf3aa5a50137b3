import itertools
import math

import numpy as np
import pytest

from dagger.criteria.boundary import build_boundaries
from dagger.errors import InputError
from tests import naive


@pytest.mark.parametrize("seed", range(40))
def test_families_count_the_boundary_subtables(seed):
    table = naive.random_table(seed, rows=11, decisions=3 + seed % 4, sets=True)
    boundaries, set_of_row, sets = build_boundaries(table)
    rows_of_set = np.bincount(set_of_row, table.weights, sets)
    members = boundaries.member - len(table.schema.decisions)
    count = sum(math.prod(rows_of_set[members[a:b]]) for a, b in itertools.pairwise(boundaries.start))
    assert count == naive.Oracle(table).boundary_subtables(tuple(range(11)))


def test_single_decisions_need_no_families():
    boundaries, _, sets = build_boundaries(naive.random_table(0, rows=12, sets=False))
    assert (len(boundaries.start), len(boundaries.member), sets) == (1, 0, 0)


def test_too_many_families_are_refused():
    labels = list(itertools.combinations(range(40), 2))
    with pytest.raises(InputError, match="out of reach.*780 distinct decision sets"):
        build_boundaries(naive.make_table([range(len(labels))], labels))
