import numpy as np
import pytest

from dagger.errors import InputError
from dagger.study.folds import assign_folds, split_dataset
from dagger.table.dataset import read_dataset
from dagger.table.fit import fit_table
from dagger.table.options import TableOptions
from dagger.table.sets import single_sets


@pytest.mark.parametrize("seed", range(10))
def test_every_decision_is_spread_evenly(seed):
    labels = np.random.default_rng(seed).choice(4, 83, p=[0.6, 0.3, 0.07, 0.03])
    folds = assign_folds(single_sets(labels), 5, seed)
    for some in (folds, *(folds[labels == label] for label in range(4))):
        assert np.ptp(np.bincount(some, minlength=5)) <= 1
    assert (folds == assign_folds(single_sets(labels), 5, seed)).all()
    assert (folds != assign_folds(single_sets(labels), 5, seed + 1)).any()


def make_folds(tmp_path, text, count, **options):
    (tmp_path / "t.csv").write_text(text)
    options = TableOptions(**options)
    dataset = read_dataset(tmp_path / "t.csv", options)
    return split_dataset(dataset, fit_table(dataset, options), options, count, 0)


def test_fills_come_from_the_training_rows_alone(tmp_path):
    folds = make_folds(tmp_path, "x,y\n1,a\n2,a\n3,b\n4,b\n?,b\n", 5)
    fills = {}
    for training, test, _ in folds:
        (x,) = training.schema.attributes
        fills[tuple(x.values.tolist())] = (x.values[x.fill], test.values.item())
    assert fills == {
        (2, 3, 4): (3, 1),
        (1, 3, 4): (3, 2),
        (1, 2, 4): (2, 3),
        (1, 2, 3): (2, 4),
        (1, 2, 3, 4): (2, 2),
    }


def test_class_weights_count_for_held_out_rows(tmp_path):
    folds = make_folds(tmp_path, "x,y\n" + "1,a\n" * 6 + "2,b\n" * 2, 2, class_weight="b=5")
    assert [sorted(fold.error_weights.tolist()) for fold in folds] == [[1, 1, 1, 5]] * 2


def test_more_folds_than_rows_are_refused(tmp_path):
    with pytest.raises(InputError, match="--folds 3.*2 rows"):
        make_folds(tmp_path, "x,y\n1,a\n2,b\n", 3)
