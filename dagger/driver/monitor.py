"""The one test between rounds of whether a launch may continue: signals, time, work and memory."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dagger.cluster.communicator import Communicator
from dagger.cluster.signals import is_stop_requested
from dagger.driver.limits import Limits

_MAX_QUICK_WRITE_SECONDS = 0.5  # a longer write is made ahead of the deadline, since its duration is a guess
_ALLOWED_OVERRUN_SECONDS, _COPY_BYTES_PER_SECOND = 0.8, 2e9


class RoundStatus(NamedTuple):
    """The same on every rank."""

    stop_reason: str | None
    is_memory_short: bool
    is_checkpoint_due: bool
    seconds: float  # since the previous poll
    seconds_left: float
    resident_bytes: np.ndarray  # [rank]
    totals: np.ndarray  # the sums of the values that the ranks attached


class RunMonitor:
    def __init__(
        self, communicator: Communicator, limits: Limits, checkpoint_every: float = math.inf
    ) -> None:
        self.communicator, self.limits, self._checkpoint_every = communicator, limits, checkpoint_every
        self.finish_seconds = 0.0  # what writing the result will take
        self._poll_time = self._checkpoint_time = time.monotonic()

    @property
    def seconds_left(self) -> float:
        return self.limits.deadline - self.finish_seconds - time.monotonic()

    def restart_timer(self, has_checkpointed: bool = False) -> None:
        """The time since the last poll does not count as searching."""
        self._poll_time = time.monotonic()
        self._checkpoint_time = self._poll_time if has_checkpointed else self._checkpoint_time

    def poll(
        self, required_bytes: int, write_seconds: float = 0.0, values: Sequence[float] = ()
    ) -> RoundStatus:
        """Collective. The next rounds may allocate `required_bytes`; a checkpoint takes `write_seconds`."""
        now = time.monotonic()
        seconds, self._poll_time = now - self._poll_time, now
        # A long round must not straddle the deadline.
        overrun = max(max(seconds, required_bytes / _COPY_BYTES_PER_SECOND) - _ALLOWED_OVERRUN_SECONDS, 0)
        table = self.communicator.allgather_floats([
            is_stop_requested(), not self.limits.has_memory_for(required_bytes),
            now > self._checkpoint_time + self._checkpoint_every, overrun - self.seconds_left, write_seconds,
            seconds, self.limits.resident_bytes, *values,
        ])  # fmt: skip
        is_signalled, is_short, is_due, overdue, write_seconds, seconds = table[:, :6].max(axis=0).tolist()
        is_late, stop_reason = overdue + write_seconds > 0, "signal" if is_signalled else None
        if is_late and (write_seconds < _MAX_QUICK_WRITE_SECONDS or overdue > -_MAX_QUICK_WRITE_SECONDS):
            stop_reason = stop_reason or self.limits.deadline_reason
        totals = table[:, 7:].sum(axis=0)
        return RoundStatus(
            stop_reason, bool(is_short), is_late or bool(is_due), seconds, -overdue, table[:, 6], totals
        )
