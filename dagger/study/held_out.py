"""The held-out scores of an evaluation: error rates at each size, and metrics at the recommended one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dagger.arrays import Floats, Longs
from dagger.report.charts import sample_indices
from dagger.result.result import Result
from dagger.study.cart import CartSequence
from dagger.study.metrics import Metrics, compute_metrics, predict_fold
from dagger.tree.tree import Tree
from dagger.validation.curve import (
    compute_effective_count,
    compute_standard_error,
    count_held_out_errors,
    find_points,
    recommend_size,
)
from dagger.validation.folds import Fold

FRONTS = ("gm", "lm", "greedy")  # those that have a best tree for every size
MAX_SIZE_COUNT = 200  # each costs a pass over the held-out rows, and a front can have thousands
_NAMED_TREES = ("cv", "gm", "lm", "glm", "best")


@dataclass(frozen=True)
class HeldOutScores:
    """At each size, a fold uses its best tree of at most that many nodes. Errors are pooled over folds."""

    front: str  # the one that the recommendation is for
    row_count: int
    sizes: Longs
    training_rates: Floats  # [size] of `front`, on its own training rows
    rates: dict[str, Floats]  # [size] for each front, and for "cart"
    standard_error: float  # of the least rate of `front`
    recommended_index: int  # into `sizes`
    metrics: dict[str, Metrics]  # at the recommended size, for `front` and for "cart"
    never_predicted: list[str]
    trees: dict[str, dict[str, float]]  # for each named tree: its mean "nodes", and its held-out "rate"


def score_folds(
    folds: Sequence[Fold], results: Sequence[Result], cart: Sequence[CartSequence]
) -> HeldOutScores:
    """`results` and `cart` have one entry for each fold; `cart` is empty if there is no comparison."""
    names = [name for name in FRONTS if name in results[0].fronts]
    front, pairs = names[0], list(zip(folds, results, strict=True))
    sizes = np.unique(np.concatenate([r.fronts[name].measures.nodes for r in results for name in names]))
    sizes = sizes[sample_indices(len(sizes), MAX_SIZE_COUNT)]
    weights = np.concatenate([fold.error_weights for fold in folds])
    row_count, effective_count = int(weights.sum()), compute_effective_count(weights)

    errors = {
        name: [count_held_out_errors(result.fronts[name], fold, sizes) for fold, result in pairs]
        for name in names
    }
    if cart:
        errors["cart"] = [sequence.count_errors(sizes) for sequence in cart]
    rates = {name: np.sum(by_fold, axis=0) / row_count for name, by_fold in errors.items()}
    forests = [result.fronts[front] for result in results]
    training_rates = [forest.measures.gm[find_points(forest, sizes)] for forest in forests]

    index = recommend_size(sizes, rates[front], effective_count)
    trees = [forest.tree(find_points(forest, sizes)[index]) for forest in forests]
    metrics = {front: compute_metrics(folds, list(map(predict_fold, trees, folds, strict=True)))}
    if cart:
        metrics["cart"] = compute_metrics(folds, [sequence.predict(int(sizes[index])) for sequence in cart])
    named_trees: dict[str, dict[str, float]] = {
        name: {
            "nodes": float(np.mean([result.named[name].record()["nodes"] for result in results])),
            "rate": sum(fold.count_errors(r.tree(name).decide(fold.test)) for fold, r in pairs) / row_count,
        }
        for name in _NAMED_TREES
        if all(name in result.named for result in results)
    }
    return HeldOutScores(
        front=front,
        row_count=row_count,
        sizes=sizes,
        training_rates=np.average(training_rates, axis=0, weights=[fold.training.rows for fold in folds]),
        rates=rates,
        standard_error=compute_standard_error(float(rates[front].min()), effective_count),
        recommended_index=index,
        metrics=metrics,
        never_predicted=[name for name in _list_leafless(trees) if name not in metrics[front].precision],
        trees=named_trees,
    )


def _list_leafless(trees: Sequence[Tree]) -> list[str]:
    """The decisions that no leaf of `trees` holds."""
    used = {number for tree in trees for number in tree.arrays.decision[tree.arrays.attribute < 0].tolist()}
    return [name for number, name in enumerate(trees[0].schema.decisions) if number not in used]
