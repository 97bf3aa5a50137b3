"""The outputs of an evaluation: the summary, the tables of sizes and of metrics, the plot and JSON."""

import shlex
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from dagger.files import write_atomically
from dagger.report.chart_svg import render_chart
from dagger.report.charts import Callout, Chart, Series, sample_indices
from dagger.report.terminal import spaced
from dagger.report.wording import exactness, never_predicts
from dagger.study.directory import replace_study_outputs, write_json
from dagger.study.evaluation import Evaluation
from dagger.study.grid import Cell, Grid, figure, terminal_lines, write_grid
from dagger.study.metrics import Estimate, Metrics
from dagger.study.searches import how_to_go_on
from dagger.table.describe import describe_lines
from dagger.wording import counted, listed, printable

_LABELS = {"gm": "GM front", "lm": "LM front", "greedy": "greedy, pruned", "cart": "CART"}
_MAX_PRINTED_SIZES, _MAX_PRINTED_DECISIONS = 16, 6
_GRID_SUFFIXES = ("csv", "md", "tex")


def build_size_grid(evaluation: Evaluation, indices: Iterable[int]) -> Grid:
    scores, design = evaluation.scores, evaluation.design
    title = f"Error rates in {design.fold_count}-fold stratified cross-validation (seed {design.seed})"
    header = ("at most nodes", "training", *(_LABELS[name] for name in scores.rates), "note")
    rows: list[list[Cell]] = [
        [
            figure(int(scores.sizes[index]), "d"),
            *(
                figure(float(rates[index]), ".2%")
                for rates in (scores.training_rates, *scores.rates.values())
            ),
            "recommended" if index == scores.recommended_index else "",
        ]
        for index in indices
    ]
    return Grid(title if design.test is None else f"Error rates on {design.test}", header, rows)


def _format_estimate(estimate: Estimate | None, number_format: str) -> list[Cell]:
    return [figure(number, number_format) for number in estimate or (None, None, None)]


def build_metric_grid(evaluation: Evaluation, max_decision_count: int | None = None) -> Grid:
    """Precision and recall are listed for the most common decisions first."""
    scores, counts = evaluation.scores, evaluation.table["decisions"]
    columns = list(scores.metrics.values())
    names = dict.fromkeys(name for metrics in columns for name in (*metrics.recall, *metrics.precision))
    decisions = sorted(names, key=lambda name: -counts.get(name, 0))
    estimates: list[tuple[str, str, list[Estimate | None]]] = [
        ("error rate", ".2%", [metrics.error for metrics in columns]),
        ("AUC", ".3f", [metrics.auc for metrics in columns]),
        ("Brier score", ".3f", [metrics.brier for metrics in columns]),
    ]
    for name in decisions[:max_decision_count]:
        estimates.append((f"precision of {name}", ".1%", [each.precision.get(name) for each in columns]))
        estimates.append((f"recall of {name}", ".1%", [each.recall.get(name) for each in columns]))
    rows: list[list[Cell]] = [
        [label, *(cell for estimate in row for cell in _format_estimate(estimate, number_format))]
        for label, number_format, row in estimates
    ]
    labels = [_LABELS[name] for name in scores.metrics]
    header = ["metric", *(label + suffix for label in labels for suffix in ("", " low", " high"))]
    size = counted(int(scores.sizes[scores.recommended_index]), "node")
    omitted_count = len(decisions) - len(decisions[:max_decision_count])
    notes = [f"metrics.csv has {counted(omitted_count, 'more decision')}."] if omitted_count else []
    return Grid(
        f"Held-out metrics at {size} or fewer, with 95% confidence intervals", header, rows, (), notes
    )


def format_evaluation(evaluation: Evaluation) -> list[str]:
    scores, results = evaluation.scores, evaluation.results
    best_index = int(scores.rates[scores.front].argmin())
    sampled = sample_indices(len(scores.sizes), _MAX_PRINTED_SIZES).tolist()
    inexact = [result for result in results if not result.exact]
    status = exactness((inexact or results)[0])
    if 0 < len(inexact) < len(results):
        status.append(f"That is so in {len(inexact)} of the {len(results)} folds.")
    paragraphs = (
        describe_lines(evaluation.table),
        [*status, *_list_warnings(evaluation), *how_to_go_on(results)],
        terminal_lines(build_size_grid(evaluation, sorted({*sampled, scores.recommended_index, best_index}))),
        terminal_lines(build_metric_grid(evaluation, _MAX_PRINTED_DECISIONS)),
        _format_recommendation(evaluation, best_index),
        [
            f"More is in {evaluation.output_directory}: evaluation.csv, .md, .tex, .json and .svg, "
            "and metrics.csv, .md and .tex"
        ],
    )
    return list(map(printable, spaced(paragraphs)))


def _list_warnings(evaluation: Evaluation) -> list[str]:
    warnings = []
    if not all("greedy" in result.baselines for result in evaluation.results):
        warnings.append(
            "Not even every greedy tree was finished, so the recommended size may be far too small."
        )
    if evaluation.design.with_cart and "cart" not in evaluation.scores.rates:
        warnings.append("CART did not finish within --time-limit, and is left out.")
    return warnings


def _format_recommendation(evaluation: Evaluation, best_index: int) -> list[str]:
    scores, is_class_weighted = evaluation.scores, "class_costs" in evaluation.table["notes"]
    rates, index = scores.rates[scores.front], scores.recommended_index
    size = int(scores.sizes[index])
    lines = [
        f"Recommended: at most {counted(size, 'node')}, with {rates[index]:.2%} errors on "
        f"{counted(scores.row_count, 'held-out row')}{', weighted by decision' * is_class_weighted}.",
        f"The least rate is {rates[best_index]:.2%} at {counted(int(scores.sizes[best_index]), 'node')}, "
        f"with a standard error of {scores.standard_error:.2%}.",
    ]
    if (cart := scores.rates.get("cart")) is not None:
        lines.append(
            f"CART has {cart[index]:.2%} at the recommended size, and at best {cart.min():.2%} "
            f"at {counted(int(scores.sizes[cart.argmin()]), 'node')}."
        )
    trees = (f"{name} {tree['rate']:.2%} ({tree['nodes']:,.0f})" for name, tree in scores.trees.items())
    lines.append(f"The named trees (and their mean nodes): {listed(trees)}")
    if scores.never_predicted:
        lines.append(f"The recommended tree {never_predicts(scores.never_predicted, evaluation.table)}")
    choice = f"--front {scores.front} --nodes {size}"
    if evaluation.design.test is not None:
        directory = shlex.quote(str(evaluation.output_directory / "fold-1"))
        return [*lines, f"For that tree: python -m dagger show {directory} {choice}"]
    return [*lines, f"For the tree from all the rows: run with the same options, then show with {choice}"]


def _serialize_metrics(metrics: Metrics) -> dict[str, Any]:
    return {
        "error": metrics.error._asdict(),
        "auc": metrics.auc and metrics.auc._asdict(),
        "brier": metrics.brier._asdict(),
        "precision": {name: estimate._asdict() for name, estimate in metrics.precision.items()},
        "recall": {name: estimate._asdict() for name, estimate in metrics.recall.items()},
    }


def serialize_evaluation(evaluation: Evaluation) -> dict[str, Any]:
    scores, design, results = evaluation.scores, evaluation.design, evaluation.results
    columns = {"nodes": scores.sizes, "training": scores.training_rates, **scores.rates}
    sizes = [
        {name: column[index].item() for name, column in columns.items()} for index in range(len(scores.sizes))
    ]
    split = {"folds": design.fold_count, "seed": design.seed}
    return {
        "exact": all(result.exact for result in results),
        "limits": [
            *dict.fromkeys(limit for result in results for limit in result.limits),
            *_list_warnings(evaluation),
        ],
        "table": evaluation.table,
        "options": asdict(results[0].options),
        **(split if design.test is None else {"test": str(design.test)}),
        "held_out_rows": scores.row_count,
        "front": scores.front,
        "recommended": sizes[scores.recommended_index],
        "standard_error": scores.standard_error,
        "metrics": {name: _serialize_metrics(metrics) for name, metrics in scores.metrics.items()},
        "recalls": {name: estimate.value for name, estimate in scores.metrics[scores.front].recall.items()},
        "never_predicted": scores.never_predicted,
        "trees": scores.trees,
        "sizes": sizes,
    }


def _render_plot(evaluation: Evaluation) -> str:
    scores, index = evaluation.scores, evaluation.scores.recommended_index
    series = [
        Series(_LABELS[name], scores.sizes.astype(float), rates) for name, rates in scores.rates.items()
    ]
    callout = Callout("recommended", scores.sizes[index], scores.rates[scores.front][index])
    labels = "Held-out errors", "maximum nodes", "held-out error rate"
    return render_chart(Chart("evaluation", *labels, series, [callout]))


def write_evaluation(evaluation: Evaluation) -> None:
    directory = evaluation.output_directory
    grids = {
        "evaluation": build_size_grid(evaluation, range(len(evaluation.scores.sizes))),
        "metrics": build_metric_grid(evaluation),
    }
    names = [f"{name}.{suffix}" for name in grids for suffix in _GRID_SUFFIXES]
    with replace_study_outputs(directory, [*names, "evaluation.svg", "evaluation.json"]):
        for name, grid in grids.items():
            write_grid(grid, directory, name)
        write_atomically(directory / "evaluation.svg", _render_plot(evaluation).encode())
        write_json(directory / "evaluation.json", serialize_evaluation(evaluation))
