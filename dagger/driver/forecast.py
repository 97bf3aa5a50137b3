"""Extrapolating the exact search's cost from its finished stages."""

from typing import NamedTuple

from dagger.engine.search.stages import StagedSearch


class Forecast(NamedTuple):
    """Seconds of the exact search that are still to come."""

    next_stage_seconds: float
    total_seconds: float


def forecast_search(search: StagedSearch, seconds: float) -> Forecast | None:
    """`seconds` is what the search has taken in this launch."""
    if search.estimate_growth() is None:
        return None
    finished_work = search.stages[-1].work
    work = max(search.sweep.max_work, finished_work)

    def estimate_seconds(size: int) -> float:
        return seconds * max(search.forecast_work(size) - work, (work - finished_work) / 4) / work

    total_seconds = estimate_seconds(max(search.get_last_size(), search.size_limit))
    if search.estimator and search.visit_count:  # no search visits much more than the whole DAG
        total_seconds = min(total_seconds, seconds * max(search.estimator.node_count / search.visit_count, 1))
    return Forecast(min(estimate_seconds(search.size_limit), total_seconds), total_seconds)
