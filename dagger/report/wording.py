"""What the summary, the report and the notebook view all say about a result."""

from decimal import Decimal
from typing import Any

from dagger.glossary import COST_RATES, RATES, TREES
from dagger.result.choice import point_within
from dagger.result.result import Point, Result
from dagger.tree.tree import Tree
from dagger.wording import counted, listed, printable

_MOST_RECALLS = 30


def exactness(result: Result) -> list[str]:
    """Whether the result is proved optimal, among which trees, and what was cut."""
    options = result.options
    bounds = [
        words.format(bound)
        for words, bound in (
            ("depth at most {}", options.max_depth),
            ("at most {} nodes", options.max_nodes),
            ("at most {} branches a node", options.max_branches),
            ("at least {} rows a leaf", options.min_leaf if options.min_leaf > 1 else None),
        )
        if bound is not None
    ]
    trees = f"{options.splits} trees" + (f" with {', '.join(bounds)}" if bounds else "")
    if result.exact:
        hint = "; all-binary may do better" if options.family.ranks_splits else ""
        verdict = f"The result is exact among {trees}{hint}."
    else:
        verdict = f"The result is not exact: these are the best found among {trees}."
        sizes = {} if result.options.by else result.proved_nodes
        if proved := [f"{name} up to {count:,} nodes" for name, count in sizes.items() if count > 1]:
            verdict += f" Proved optimal: {', '.join(proved)}."
    return [verdict, *map(printable, result.limits)]


def shown_trees(result: Result) -> dict[str, Point]:
    """The named trees, less algorithm U's where it would take each value of a measurement apart."""
    hidden = bool(result.table.get("continuous"))
    return {name: point for name, point in result.named.items() if not (hidden and is_merged_baseline(name))}


def is_merged_baseline(name: str) -> bool:
    return name.startswith("greedy-")


def _percent(rate: float) -> str:
    return "<0.01%" if 0 < rate < 0.00005 else f"{rate:.2%}"


def _has_costs(result: Result) -> bool:
    return any(front.schema.cost_unit for front in result.fronts.values())


def _format_loss(loss: float) -> str:
    return f"{loss:,}" if isinstance(loss, int) else f"{loss:,.6g}"


def tree_table(result: Result) -> list[list[str]]:
    """A header, then each chosen tree beside the best pruning of the greedy tree that is no larger."""
    greedy = result.fronts.get("greedy")
    loss = "cost" if _has_costs(result) else "errors"
    table = [["tree", "nodes", "errors", "GM", "LM", "depth", "avg depth"]]
    table[0] += ["cost"] * (loss == "cost") + ([f"greedy {loss} at this size"] if greedy else [])
    for name, point in result.named.items():
        if is_merged_baseline(name):
            continue
        record = point.record()
        rates = _percent(record["gm"]), _percent(record["lm"])
        cells = "{nodes:,} {errors:,} {} {} {depth:,} {avg_depth:.2f}".format(*rates, **record).split()
        cells += [_format_loss(record["cost"])] if loss == "cost" else []
        if greedy:
            rival = (
                None if name == "greedy" else point_within("greedy", greedy.measures, int(record["nodes"]))
            )
            cells.append("" if rival is None else _format_loss(Point(greedy, rival).record()[loss]))
        table.append([name, *cells])
    return table


def list_definitions(result: Result) -> list[tuple[str, str]]:
    """The terms of `tree_table`, and what they mean."""
    rates = RATES | (COST_RATES if _has_costs(result) else {})
    return [*rates.items(), *((name, TREES[name]) for name in result.named if name in TREES)]


def format_cross_validation(result: Result) -> list[str]:
    """The `cv` tree's held-out error, or why cross-validation did not finish."""
    if result.cv_stop_reason:
        cause = "did not fit in memory" if result.cv_stop_reason == "memory" else "was cut short"
        return [f"Cross-validation {cause}, so there is no cv tree until the run is resumed."]
    if not (validation := result.cross_validation):
        return []
    method = f"{validation.fold_count} held-out fold{'s' * (validation.fold_count > 1)}"
    weighting = ", weighted by cost" * (_has_costs(result) or "class_weight" in result.table["notes"])
    return [
        f"Cross-validation chose at most {counted(validation.nodes, 'node')} for the cv tree.",
        f"Held-out error: {_percent(validation.error_rate)} "
        f"(standard error {_percent(validation.standard_error)}, {method}"
        f"{weighting}).",
    ]


def baseline_lines(result: Result) -> list[str]:
    """Algorithm U's trees. Those with the same measures share a line."""
    template = "nodes {nodes:,}, depth {depth:,}, avg depth {avg_depth:.2f}, rows {rows:,}"
    names_by_measures: dict[str, list[str]] = {}
    for name, point in shown_trees(result).items():
        if is_merged_baseline(name):
            names_by_measures.setdefault(template.format(**point.record()), []).append(name)
    lines = [f"  {', '.join(names)}: {measures}" for measures, names in names_by_measures.items()]
    return ["Algorithm U (greedy, a branch for each value), with equal rows merged:", *lines] if lines else []


def _cost(point: Point, name: str) -> float:
    return point.forest.measures.named(name)[point.position].item()


def _amount(cost: float) -> str:
    return f"{cost:,}" if isinstance(cost, int) else f"{cost:,.3f}"


def optimum_lines(result: Result) -> list[str]:
    """What `optimize` found: each cost, how far the greedy tree is from it, and how many trees tie."""
    if result.optimum is None or "optimal" not in result.named:
        return []
    optimal, greedy = result.named["optimal"], result.named.get("greedy")
    errors = int(optimal.record()["errors"])
    lines = [f"{'Optimal' if result.exact else 'Best found'}, with {counted(errors, 'error')}:"]
    for name in result.optimum["by"]:
        best = _cost(optimal, name)
        line = f"  {name} {_amount(best)}"
        if greedy:
            rival = _cost(greedy, name)
            gap = "the same" if rival == best else f"{rival / best - 1:+.1%}" if best else "more"
            line += f" (greedy: {_amount(rival)}, {gap})"
        lines.append(line)
    if greedy and greedy.record()["errors"] != errors:
        lines.append(f"  but the greedy tree makes {counted(int(greedy.record()['errors']), 'error')}")
    count = result.optimum["count"]
    if count is not None:
        digits = f"{count:,}" if count < 10**60 else f"about {Decimal(count):.3e} (in full in result.json)"
        lines.append(f"Optimal trees: {digits}")
    return lines


def recall_lines(tree: Tree, table: dict[str, Any]) -> list[str]:
    """Each decision's recall, the most common first, and the decisions that are never predicted."""
    recalls = sorted(tree.recalls().items(), key=lambda item: -table["decisions"].get(item[0], 0))
    title = "Recall (one decision is predicted for each set)" if table["many_valued"] else "Recall"
    lines = [f"{title}: {listed((f'{name} ({recall:.1%})' for name, recall in recalls), _MOST_RECALLS)}"]
    if (target := table["notes"].get("min_recall")) and dict(recalls)[target["decision"]] < target["recall"]:
        lines.append("No tree that was found reaches --min-recall: give a larger --class-weight instead")
    if never := [name for name, recall in recalls if not recall]:
        lines.append(f"This tree {never_predicts(never, table)}")
    return list(map(printable, lines))


def never_predicts(decisions: list[str], table: dict[str, Any]) -> str:
    advice = "" if table["many_valued"] else ": try a larger tree, or --class-weight"
    return f"never predicts {listed(decisions)}{advice}"
