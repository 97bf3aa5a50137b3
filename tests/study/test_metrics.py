import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as reference

from dagger.study.metrics import Predictions, compute_metrics
from dagger.table.build import table_from_codes
from dagger.table.rows import table_rows
from dagger.validation.folds import Fold


def generate_fold(seed, decision_count, row_count=80, max_weight=1):
    """Rows whose decisions are drawn from their leaf's shares, which depend on `decision_count` alone."""
    shares = np.random.default_rng(decision_count).dirichlet(np.full(decision_count, 2), 6)
    shares[5] = shares[0]  # two leaves tie
    generator = np.random.default_rng(seed)
    leaves = generator.integers(6, size=row_count)
    labels = generator.multinomial(1, shares[leaves]).argmax(axis=1)
    table = table_from_codes([leaves], labels, weights=generator.integers(1, max_weight + 1, row_count))
    return Fold(table, table_rows(table), 1 + labels), Predictions(
        shares.argmax(axis=1)[leaves], leaves, shares
    )


@pytest.mark.parametrize("seed", range(6))
def test_values_match_scikit_learn(seed):
    fold, predictions = generate_fold(seed, 2 + seed % 3, max_weight=1 + seed // 2)
    metrics = compute_metrics([fold], [predictions])
    labels, weights, predicted = fold.truth.members, fold.frequencies, predictions.decisions
    shares = predictions.shares[predictions.leaves]
    one_hot = np.eye(shares.shape[1])[labels]
    assert metrics.auc.value == pytest.approx(reference.roc_auc_score(one_hot, shares, sample_weight=weights))
    brier = reference.brier_score_loss(labels, shares, sample_weight=weights, scale_by_half=False)
    assert metrics.brier.value == pytest.approx(brier)
    error = reference.zero_one_loss(labels, predicted, sample_weight=weights * fold.costs)
    assert metrics.error.value == pytest.approx(error)
    expected = reference.precision_recall_fscore_support(
        labels, predicted, sample_weight=weights, zero_division=np.nan, average=None
    )
    for estimates, values in zip((metrics.precision, metrics.recall), expected, strict=False):
        defined = {str(decision): value for decision, value in enumerate(values) if not np.isnan(value)}
        assert {name: estimate.value for name, estimate in estimates.items()} == pytest.approx(defined)


def test_proportions_have_wilson_intervals():
    fold, predictions = generate_fold(0, 2)
    predicted = predictions.decisions[fold.truth.members == 1]
    expected = binomtest(int(predicted.sum()), len(predicted)).proportion_ci(method="wilson")
    assert compute_metrics([fold], [predictions]).recall["1"][1:] == pytest.approx(tuple(expected))


@pytest.mark.parametrize(("decision_count", "max_weight"), [(2, 1), (3, 4)])
def test_interval_widths_match_the_sampling_deviation(decision_count, max_weight):
    samples = []
    for seed in range(0, 600, 2):
        pairs = [generate_fold(seed + offset, decision_count, 100, max_weight) for offset in (0, 1)]
        samples.append(compute_metrics(*zip(*pairs, strict=True)))
    for name in ("error", "auc", "brier"):
        values, lows, highs = np.array([getattr(sample, name) for sample in samples]).T
        assert (highs - lows).mean() / (2 * 1.96) == pytest.approx(values.std(), rel=0.15), name


def test_auc_pairs_rows_within_a_fold_only():
    folds, predictions = [], []
    for labels, share in (([0, 0, 1], 0.6), ([0, 1, 1], 0.4)):  # pooled, the single leaves would score 1/3
        table = table_from_codes([[0, 0, 0]], labels)
        folds.append(Fold(table, table_rows(table), np.ones(3, int)))
        predictions.append(Predictions(np.zeros(3, int), np.zeros(3, int), np.array([[1 - share, share]])))
    assert compute_metrics(folds, predictions).auc == (0.5, 0.5, 0.5)
    table = table_from_codes([[0, 0, 0]], [1, 1, 1])
    assert compute_metrics([Fold(table, table_rows(table), np.ones(3, int))], predictions[:1]).auc is None
