"""The deadline of a launch, and the memory limits of its ranks."""

import math
import time
from dataclasses import dataclass, field, replace

from dagger.cluster import resources, slurm
from dagger.cluster.communicator import Communicator
from dagger.errors import InputError
from dagger.options import Budget
from dagger.wording import counted, size_text

_DEFAULT_MEMORY_FRACTION = 0.8
_JOB_MARGIN_SECONDS, _JOB_MARGIN_FRACTION = 60.0, 0.2  # the smaller margin applies
_SAMPLE_INTERVAL_SECONDS = 0.005
WORKING_BYTES = 48 * 2**20  # a rank's buffers for one round
# Half of the free address space, within these bounds, is kept for a round's buffers and the checkpoint.
_MIN_ADDRESS_RESERVE, _MAX_ADDRESS_RESERVE = 64 * 2**20, 192 * 2**20
# The stop reasons that are not the user's own limits; the launch then exits with RESUME_ME.
INTERRUPTIONS = {"signal": "a signal", "job-end": "the end of the SLURM job"}
UNFINISHED = "unfinished"
STOP_MESSAGES = {
    UNFINISHED: "The search had not ended when this result was saved.",
    "time": "The time limit cut the search short.",
    "work": "The work limit cut the search short.",
    "memory": "The memory limit cut the search short.",
    "signal": "A signal cut the search short.",
    "job-end": "The end of the SLURM job cut the search short.",
}


@dataclass
class Limits:
    deadline: float  # on this rank's monotonic clock
    deadline_reason: str
    host_bytes: int  # the limit on the resident memory of all ranks on this host
    rank_bytes: int = 0  # this rank's share
    address_reserve: float = _MAX_ADDRESS_RESERVE
    resident_bytes: int = field(default=0, init=False)  # as last sampled by `has_memory_for`
    _free_address_space: float = field(default=math.inf, init=False)
    _sample_time: float = field(default=-math.inf, init=False)

    def has_memory_for(self, required_bytes: int) -> bool:
        """Whether this rank may allocate `required_bytes` within its resident and address-space limits.

        Cheap enough for every round. The allocation may map MAX_LIMITED_GROWTH times `required_bytes`.
        """
        now = time.monotonic()
        if now > self._sample_time + _SAMPLE_INTERVAL_SECONDS or not self._fits(2 * required_bytes):
            self.resident_bytes, self._sample_time = resources.get_resident_bytes(), now
            self._free_address_space = resources.get_free_address_space() - self.address_reserve
        return self._fits(required_bytes)

    def _fits(self, required_bytes: int) -> bool:
        return (
            self.resident_bytes + required_bytes <= self.rank_bytes
            and resources.MAX_LIMITED_GROWTH * required_bytes <= self._free_address_space
        )

    def share_memory(self, communicator: Communicator) -> None:
        """Collective. Set `rank_bytes` to the current usage plus an equal share of the host's free memory."""
        resident = resources.get_resident_bytes()
        host_usage = communicator.allgather_on_host(resident)
        share = (self.host_bytes - sum(host_usage)) // len(host_usage)
        self.rank_bytes = resident + int(min(share, resources.get_free_address_space()))

    def lend_memory_to_one_rank(self, communicator: Communicator) -> Limits:
        """Collective. Return the limits of a rank that works while the others on its host wait."""
        resident = resources.get_resident_bytes()
        host_usage = communicator.allgather_on_host(resident)
        free_bytes = self.host_bytes - sum(host_usage) - (len(host_usage) - 1) * WORKING_BYTES
        return replace(self, rank_bytes=resident + free_bytes)


def _get_seconds_left(budget: Budget, started: float) -> tuple[float, str]:
    seconds = math.inf if budget.time_limit is None else started + budget.time_limit - time.monotonic()
    if (job_seconds := slurm.get_job_seconds_left()) is None:
        return seconds, "time"
    margin = min(_JOB_MARGIN_SECONDS, _JOB_MARGIN_FRACTION * job_seconds)
    return min((seconds, "time"), (job_seconds - margin, "job-end"))


def compute_limits(budget: Budget, started: float, communicator: Communicator, scratch_bytes: int) -> Limits:
    """Collective. `started` is rank 0's. `scratch_bytes` of this rank's memory are not resident yet."""
    job_bytes = communicator.call_on_root(slurm.get_job_memory).get_host_limit() or math.inf
    seconds, reason = communicator.call_on_root(lambda: _get_seconds_left(budget, started))
    deadline = time.monotonic() + seconds
    resident = sum(communicator.allgather_on_host(resources.get_resident_bytes()))
    required = resident + sum(communicator.allgather_on_host(WORKING_BYTES + scratch_bytes))
    available = min(resources.get_available_bytes(), job_bytes - resident)
    default_limit = communicator.allgather_on_host(resident + int(_DEFAULT_MEMORY_FRACTION * available))[0]
    host_bytes = budget.memory_limit or default_limit
    address_reserve = min(resources.get_free_address_space() / 2, _MAX_ADDRESS_RESERVE)

    def check_memory() -> None:
        if host_bytes < required:
            source = "--memory-limit" if budget.memory_limit else "available memory"
            raise InputError(
                f"{source} ({size_text(host_bytes)}) is below the {size_text(required)} that this table "
                f"requires for {counted(len(communicator.host_ranks), 'rank')} on one host"
            )
        if (shortfall := 2 * (_MIN_ADDRESS_RESERVE - address_reserve)) > 0:
            raise InputError(
                "the address-space limit (ulimit -v or -d) is too low to start the search; "
                f"raise it by more than {size_text(shortfall)}"
            )

    communicator.call_on_all(check_memory)
    return Limits(deadline, reason, host_bytes, address_reserve=address_reserve)
