"""The entry points of a search, shared by the commands and the Python interface."""

import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from dagger.checkpoint.manifest import CHECKPOINT_FOLDER, Manifest, remove_unlisted
from dagger.cluster.communicator import Communicator
from dagger.cluster.shared_directory import check_shared_directory
from dagger.cluster.signals import begin_startup
from dagger.driver.cross_validation import CrossValidationStopped, cross_validate, is_cross_validated
from dagger.driver.directory import (
    check_identity,
    is_finished,
    load_finished_result,
    load_saved_problem,
    load_saved_result,
    start_checkpoint,
)
from dagger.driver.identity import compute_identity
from dagger.driver.incumbent import Incumbent
from dagger.driver.job import Job
from dagger.driver.limits import STOP_MESSAGES, UNFINISHED, compute_limits
from dagger.driver.progress import Progress
from dagger.errors import InputError
from dagger.jit import compile_quietly
from dagger.options import Budget, SearchOptions
from dagger.output.claim import claim_directory
from dagger.output.ownership import RUN_FILES
from dagger.result.result import Result
from dagger.table.describe import describe
from dagger.table.table import Table

_DEFAULT_BUDGET = Budget()
# The fractions of the remaining time that cross-validation may take before the search, and after it.
_CV_TIME_FRACTION, _CV_RETRY_TIME_FRACTION = 0.5, 0.8


def solve_table(
    table: Table | None, options: SearchOptions, budget: Budget = _DEFAULT_BUDGET, out: Path | None = None,
    communicator: Communicator | None = None, baselines: bool = True, verbose: bool = False,
    started: float | None = None, description: dict[str, Any] | None = None, with_cv: bool | None = None,
) -> Result:  # fmt: skip
    """Collective. Only rank 0 needs `table`; every rank returns the result.

    The run is saved in the directory `out`, resumed from it if stopped, and only read from it if finished.
    `baselines` adds algorithm U's trees. `with_cv`, which defaults to it, adds the `cv` tree if `options.cv`
    is set. The time limit counts from `started` (monotonic), or from when the kernels are loaded.
    `description` is `describe(table)`, if the caller has computed it.
    """
    if not options.fronts and not options.by:
        raise InputError("--fronts needs at least one front")
    begin_startup()
    communicator = communicator or Communicator()
    if communicator.rank > 0:
        compile_quietly()
    progress = Progress(communicator.rank == 0, verbose, communicator.size)
    incumbent: Incumbent | None = None

    def open_run() -> Result | None:
        """Return the result if the run is finished. Otherwise claim `out`."""
        nonlocal incumbent
        assert table is not None
        initial = _make_initial_result(description or describe(table), options)
        if (baselines if with_cv is None else with_cv) and is_cross_validated(table, options):
            initial = replace(initial, cv_stop_reason=UNFINISHED)
        incumbent = Incumbent(initial, out)
        if out is None:
            return None
        check_identity(out, initial, saved := load_finished_result(out))
        if saved is None:
            claim.enter_context(claim_directory(out, RUN_FILES))
            check_identity(out, initial, saved := load_saved_result(out, progress.log_warning))
        if is_finished(saved):
            _clean_finished_run(out, progress)
            return saved
        if saved and not saved.stats.get("stopped"):  # only the cross-validation is unfinished
            incumbent.result = replace(saved, saved_default_name=None, cv_stop_reason=initial.cv_stop_reason)
        elif saved:
            progress.log_info(f"Going on with the run in {out}")
            incumbent.update(
                fronts=saved.fronts, baselines=saved.baselines, stats=saved.stats | initial.stats
            )
            incumbent.update(proved_nodes=saved.proved_nodes)
            if saved.cross_validation:
                incumbent.update(cross_validation=saved.cross_validation, cv_stop_reason=None)
            progress.update(best=incumbent.describe(), proved_nodes=saved.proved_nodes)
        return None

    def open_checkpoint() -> tuple[Path, Manifest] | None:
        assert table is not None and incumbent is not None
        return None if out is None else (out, start_checkpoint(out, table, incumbent.result))

    def run_cross_validation(start_time: float, time_fraction: float) -> None:
        if not communicator.broadcast(incumbent and incumbent.result.cv_stop_reason):
            return
        progress.update(phase="cross-validation")
        limits = compute_limits(budget, start_time, communicator, 0)
        limits.share_memory(communicator)
        limits.deadline = time.monotonic() + time_fraction * (limits.deadline - time.monotonic())
        try:
            validation, stop_reason = cross_validate(table, options, limits, communicator), None
        except CrossValidationStopped as stop:
            validation, stop_reason = None, str(stop)
        if incumbent:
            incumbent.update(cross_validation=validation, cv_stop_reason=stop_reason)

    def save_incumbent() -> Result:
        assert incumbent is not None
        incumbent.save()
        return incumbent.result

    with ExitStack() as claim:
        if (result := communicator.call_on_root(open_run)) is not None:
            return result
        if out is not None:  # an existing checkpoint directory may be a link to another file system
            has_checkpoint = communicator.call_on_root((out / CHECKPOINT_FOLDER).is_dir)
            check_shared_directory(communicator, out / CHECKPOINT_FOLDER if has_checkpoint else out)
        checkpoint = communicator.call_on_root(open_checkpoint)
        with progress.report(out):
            job: Job | None = Job(communicator, progress, table, incumbent, options)
            started = time.monotonic() if started is None else started
            # Cross-validation comes first, so that every saved result has its default tree.
            if job and communicator.broadcast(incumbent and incumbent.result.stats.get("stopped")):
                run_cross_validation(started, _CV_TIME_FRACTION)
                result = job.run(budget, started, baselines, checkpoint)
            if result is None or (result.cv_stop_reason and not result.stats["stopped"]):
                job = None  # releases the search's memory
                run_cross_validation(started, _CV_RETRY_TIME_FRACTION)
                result = communicator.call_on_root(save_incumbent)
        if out is not None and communicator.rank == 0 and is_finished(result):
            remove_unlisted(out / CHECKPOINT_FOLDER, None)
    return result


def _clean_finished_run(directory: Path, progress: Progress) -> None:
    """The launch that finished the run may have been killed before it removed the checkpoint."""
    progress.log_info(f"The run in {directory} is finished already.")
    remove_unlisted(directory / CHECKPOINT_FOLDER, None)


def _make_initial_result(description: dict[str, Any], options: SearchOptions) -> Result:
    return Result(
        fronts={},
        baselines={},
        exact=False,
        limits=[STOP_MESSAGES[UNFINISHED]],
        table=description,
        options=options,
        stats={"stopped": UNFINISHED},
        identity=compute_identity(description, options),
        optimum={"by": list(options.by), "count": None} if options.by else None,
    )


def resume_run(
    directory: Path, budget: Budget = _DEFAULT_BUDGET, communicator: Communicator | None = None,
    verbose: bool = False, started: float | None = None,
) -> Result:  # fmt: skip
    """Collective. Resume the run in `directory` from its saved copy of the table."""
    communicator, table = communicator or Communicator(), None

    def load_run() -> Result | SearchOptions:
        nonlocal table
        if saved := load_finished_result(directory):
            _clean_finished_run(directory, Progress(True, verbose, 1))
            return saved
        table, options = load_saved_problem(directory)
        return options

    loaded = communicator.call_on_root(load_run)
    if isinstance(loaded, Result):
        return loaded
    return solve_table(table, loaded, budget, directory, communicator, verbose=verbose, started=started)
