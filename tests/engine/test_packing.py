import numba
import numpy as np
import pytest

from dagger.engine.depth_two.features import allocate_packed_subtable, build_features
from dagger.engine.depth_two.packing import HASH_FACTOR, keep_distinct_features
from dagger.engine.subtables.unique_rows import build_unique_rows
from tests.searching import noisy_table


@numba.njit
def list_kept_features(packed, feature_count, word_count):
    return packed.kept[: keep_distinct_features(packed, feature_count, word_count)]


@pytest.mark.parametrize(
    ("third", "expected"),
    [((2, 5), [0]), ((~2, ~5), [0]), ((2, 7), [0, 2]), ((4, 5 - 2 * HASH_FACTOR), [0, 1, 2])],
    ids=["duplicate", "complement", "other", "other with the same hash"],
)
def test_only_constant_and_duplicate_features_are_dropped(third, expected):
    rows = build_unique_rows(noisy_table(0, 90, (2, 2, 2), 2), np.arange(3), False, False)
    packed = allocate_packed_subtable(build_features(rows, rows.has_order), np.int32)
    packed.word_mask[:2], packed.words[:2, 0], packed.words[:2, 2] = -1, (2, 5), third
    assert list_kept_features(packed, 3, 2).tolist() == expected
