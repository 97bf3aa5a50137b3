"""The performance of a front's trees on held-out rows: one search for each fold."""

import contextlib
import time
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from dagger.cluster.communicator import Communicator
from dagger.errors import InputError
from dagger.options import Budget, SearchOptions
from dagger.result.result import Result
from dagger.study.cart import CartSequence, import_cart, start_cart
from dagger.study.directory import claim_study_directory, get_study_settings, hash_values, make_file_name
from dagger.study.folds import read_test_fold, split_dataset
from dagger.study.held_out import HeldOutScores, score_folds
from dagger.study.searches import Search, compute_search_deadline, run_searches, stop_if_asked
from dagger.table.dataset import read_dataset
from dagger.table.describe import describe
from dagger.table.fit import fit_table
from dagger.table.options import TableOptions
from dagger.validation.folds import Fold

_SCORING_SECONDS_PER_ROW = 1e-4  # an upper estimate, for each held-out row
_CART_GRACE_FRACTION = 0.25  # of the time reserved for scoring, which CART may use
_POLL_INTERVAL_SECONDS = 0.05


@dataclass(frozen=True)
class Design:
    """Which rows are held out, and what the fronts are compared with."""

    fold_count: int = 5
    seed: int = 0
    test: Any = None  # a second table, instead of folds
    with_cart: bool = True
    with_cv: bool = True  # whether each fold sizes its own `cv` tree, by an inner cross-validation


@dataclass(frozen=True)
class Evaluation:
    output_directory: Path
    table: dict[str, Any]  # as `describe` returns it
    design: Design
    results: list[Result]  # [fold]
    scores: HeldOutScores


def evaluate(
    source: Any,
    table_options: TableOptions,
    options: SearchOptions,
    design: Design,
    budget: Budget,
    out: Path | None,
    communicator: Communicator,
    started: float | None = None,
) -> Evaluation:
    """Collective. Rank 0 reads, fits CART and scores; every fold's search runs on all the ranks."""
    if not {"gm", "lm"} & set(options.fronts):
        raise InputError("evaluate follows the gm or the lm front, and --fronts names neither")
    if table_options.decisions == "gd":
        raise InputError(
            "evaluate cannot score --decisions gd: its trees predict codes for sets of decisions, "
            "which held-out rows do not have. Use keep, mvd or mcd"
        )
    started = time.monotonic() if started is None else started
    folds: list[Fold] = []
    cart: Future[list[CartSequence]] | None = None

    def prepare_folds() -> tuple[Path, dict[str, Any], int]:
        nonlocal cart
        if design.with_cart:
            import_cart()  # fails before the table is read
        dataset = read_dataset(source, table_options)
        full_table = fit_table(dataset, table_options)
        if design.test is None:
            folds.extend(split_dataset(dataset, full_table, table_options, design.fold_count, design.seed))
        else:
            folds.append(read_test_fold(design.test, full_table, table_options))
        description = describe(full_table)
        settings = {"command": "evaluate", "table": description["hash"], "test": _hash_test_rows(folds)}
        settings |= get_study_settings(options)
        name = f"{make_file_name(full_table.name)}-evaluate-{hash_values(settings)[:8]}"
        directory = out or Path("runs", name)
        stack.enter_context(claim_study_directory(directory, settings, {"table": description["hash"]}))
        if design.with_cart:
            cart = start_cart(folds, options)
            stack.callback(cart.cancel)
        return directory, description, len(folds)

    with contextlib.ExitStack() as stack:
        directory, description, fold_count = communicator.call_on_root(prepare_folds)
        searches = [
            Search(f"fold {index + 1}", index, options, directory / f"fold-{index + 1}", design.with_cv)
            for index in range(fold_count)
        ]
        scoring_seconds = 1 + _SCORING_SECONDS_PER_ROW * sum(len(fold.test) for fold in folds)
        tables = [fold.training for fold in folds]
        results = run_searches(searches, tables, budget, communicator, started, scoring_seconds)
        deadline = compute_search_deadline(budget, started, (1 - _CART_GRACE_FRACTION) * scoring_seconds)
        scores = communicator.call_on_root(
            lambda: score_folds(folds, results, _wait_for_cart(cart, deadline) if cart else [])
        )
    return Evaluation(directory, description, design, results, scores)


def _wait_for_cart(cart: Future[list[CartSequence]], deadline: float) -> list[CartSequence]:
    """Empty if `cart` is not done at `deadline`, on the monotonic clock."""
    while not cart.done() and time.monotonic() < deadline:
        stop_if_asked()
        with contextlib.suppress(TimeoutError):
            cart.exception(_POLL_INTERVAL_SECONDS)
    return cart.result() if cart.done() else []


def _hash_test_rows(folds: list[Fold]) -> str:
    digest = xxhash.xxh3_64()
    for fold in folds:
        for array in (fold.test.values, *fold.truth, fold.error_weights):
            digest.update(array.tobytes())
    return digest.hexdigest()
