import gc

from dagger.options import SearchOptions
from tests.searching import noisy_table, solve


def test_a_search_leaves_the_callers_objects_frozen_or_not_as_they_were():
    table, before = noisy_table(0, 20, (3, 3, 2)), gc.get_freeze_count()
    solve(table, SearchOptions())
    assert gc.get_freeze_count() == before
    gc.freeze()
    try:
        solve(table, SearchOptions())
        assert gc.get_freeze_count() > 1000
    finally:
        gc.unfreeze()
