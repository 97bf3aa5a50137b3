"""The collective operations of a run. A single process is a communicator of size 1 and needs no MPI."""

import math
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from dagger.errors import DaggerError
from dagger.threads import usable_cores

_SPIN_SECONDS = 0.1  # a rank with a dedicated core polls this long before it sleeps between polls
_POLL_BATCH_SIZE = 64
_MIN_SLEEP_SECONDS, _MAX_SLEEP_SECONDS = 50e-6, 5e-3
_FAILURE_TIMEOUT_SECONDS = 10.0  # for the other ranks to raise too


def _describe_buffer(rows: np.ndarray, counts: list[int]) -> list[Any]:
    """An Alltoallv buffer with `counts[rank]` consecutive rows for each rank."""
    element_counts = [count * math.prod(rows.shape[1:]) for count in counts]
    # An empty array may have the other side's address, which Open MPI takes for an exchange in place.
    array = rows if rows.size else np.empty(1, rows.dtype)
    return [array, (element_counts, list(accumulate(element_counts[:-1], initial=0)))]


class Communicator:
    """Every method is collective: all ranks call it, in the same order."""

    def __init__(self, comm: Any = None) -> None:
        self.rank: int = comm.rank if comm else 0
        self.size: int = comm.size if comm else 1
        self.bytes_sent, self.wait_cpu_seconds = 0, 0.0
        self._comm = comm
        self._spin_seconds = 0.0
        if self.size > 1:
            from mpi4py import MPI
            from mpi4py.util import pkl5

            self._mpi = MPI
            self._objects = pkl5.Intracomm(comm)  # for objects over 2 GB
            cores = set().union(*self.allgather_on_host(usable_cores()))
            self._spin_seconds = _SPIN_SECONDS if len(self.host_ranks) <= len(cores) else 0.0

    @cached_property
    def host_ranks(self) -> list[int]:
        """The ranks on this rank's host."""
        if self.size == 1:
            return [0]
        hosts = self.allgather_objects(self._mpi.Get_processor_name())
        return [rank for rank, host in enumerate(hosts) if host == hosts[self.rank]]

    def allgather_on_host[T](self, value: T) -> list[T]:
        host_ranks, values = self.host_ranks, self.allgather_objects(value)
        return [values[rank] for rank in host_ranks]

    def _wait(self, request: Any, timeout_seconds: float = math.inf) -> bool:
        """Return False on timeout. MPI_Wait would spin, and starve busy ranks on oversubscribed cores."""
        started, cpu_seconds, sleep = time.perf_counter(), time.thread_time(), _MIN_SLEEP_SECONDS
        while True:
            for _ in range(_POLL_BATCH_SIZE):  # each moves only a few buffers of a large exchange
                if request.Test():
                    self.wait_cpu_seconds += time.thread_time() - cpu_seconds
                    return True
            elapsed_seconds = time.perf_counter() - started
            if elapsed_seconds > timeout_seconds:
                return False
            if elapsed_seconds > self._spin_seconds:
                time.sleep(sleep)
                sleep = min(sleep * 1.5, _MAX_SLEEP_SECONDS)

    def barrier(self) -> None:
        if self.size > 1:
            self._wait(self._comm.Ibarrier())

    def allreduce_max(self, *values: int) -> list[int]:
        """Each value's maximum over the ranks."""
        if self.size == 1:
            return list(values)
        local, result = np.array(values, np.int64), np.empty(len(values), np.int64)
        self._wait(self._comm.Iallreduce(local, result, self._mpi.MAX))
        return result.tolist()

    def allgather_floats(self, values: Sequence[float]) -> np.ndarray:
        """[rank, value]"""
        local = np.array(values, np.float64)
        if self.size == 1:
            return local[None]
        result = np.empty((self.size, len(local)))
        self._wait(self._comm.Iallgather(local, result))
        return result

    def broadcast[T](self, value: T) -> T:
        if self.size == 1:
            return value
        self.barrier()
        received = self._objects.bcast(value)
        return value if self.rank == 0 else received

    def gather[T](self, value: T) -> list[T]:
        """Every rank's value on rank 0, and an empty list elsewhere."""
        if self.size == 1:
            return [value]
        self.barrier()
        return self._objects.gather(value) or []

    def allgather_objects[T](self, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        return self.broadcast(self.gather(value))

    def call_on_root[T](self, function: Callable[[], T]) -> T:
        """Call `function` on rank 0. Every rank returns its value or raises its DaggerError."""
        return _unwrap(self.broadcast(_capture_error(function) if self.rank == 0 else (None, None)))

    def call_on_all[T](self, function: Callable[[], T]) -> T:
        """Call `function` on every rank. If it raises a DaggerError on any, all raise the first."""
        value, error = _capture_error(function)
        if self.allreduce_max(error is not None)[0]:
            raise next(filter(None, self.allgather_objects(error)))
        return value

    def alltoallv(self, rows: np.ndarray, sent: list[int], received: list[int]) -> Any:
        """Send the next `sent[r]` of `rows` to each rank r, and receive `received[r]` rows from it."""
        if self.size == 1:
            return rows
        outgoing, incoming = (
            np.ascontiguousarray(rows),
            np.empty((sum(received), *rows.shape[1:]), rows.dtype),
        )
        self.bytes_sent += (sum(sent) - sent[self.rank]) * math.prod(rows.shape[1:]) * rows.itemsize
        self._wait(
            self._comm.Ialltoallv(_describe_buffer(outgoing, sent), _describe_buffer(incoming, received))
        )
        return incoming

    def alltoall_with_maxima(self, sent: np.ndarray, *values: int) -> tuple[np.ndarray, list[int]]:
        """Row r of `sent` goes to rank r. Returns the rows received, and the maximum of each of `values`."""
        if self.size == 1:
            return sent, list(values)
        width = sent.shape[1]
        outgoing, incoming = np.empty((2, self.size, width + len(values)), np.int64)
        outgoing[:, :width], outgoing[:, width:] = sent, values
        self._wait(self._comm.Ialltoall(outgoing, incoming))
        return incoming[:, :width], incoming[:, width:].max(axis=0).tolist()

    def abort(self, status: int) -> None:
        """Terminate every rank. Not collective."""
        if self.size > 1:
            self._comm.Abort(status)

    @contextmanager
    def abort_on_partial_failure(self) -> Iterator[None]:
        """Propagate an exception if every rank raises one; otherwise print it and terminate all ranks.

        The ranks that did not raise would block forever in their next collective.
        """
        if self.size == 1:
            yield
            return
        failure_comm, request = self._comm.Idup()  # its barrier cannot match a pending collective
        self._wait(request)
        try:
            yield
        except BaseException as error:
            if not self._wait(failure_comm.Ibarrier(), _FAILURE_TIMEOUT_SECONDS):
                is_expected = isinstance(error, DaggerError)
                details = f"{error}\n" if is_expected else traceback.format_exc()
                print(
                    f"Error on rank {self.rank} of {self.size}: {details}",
                    end="",
                    file=sys.stderr,
                    flush=True,
                )
                self.abort(error.status if isinstance(error, DaggerError) else 1)
            raise
        finally:
            failure_comm.Free()


def _capture_error(function: Callable[[], Any]) -> tuple[Any, DaggerError | None]:
    try:
        return function(), None
    except DaggerError as error:
        return None, error


def _unwrap(outcome: tuple[Any, DaggerError | None]) -> Any:
    if outcome[1]:
        raise outcome[1]
    return outcome[0]
