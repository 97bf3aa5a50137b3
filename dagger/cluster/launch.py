"""Initializing MPI for the ranks that a launcher started, and exiting without leaving any rank blocked."""

import contextlib
import functools
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING

from dagger.cluster.launcher_variables import detect_launch
from dagger.errors import DaggerError, InputError

if TYPE_CHECKING:
    from dagger.cluster.communicator import Communicator

_EXIT_DELAY_SECONDS = 2.0
_SHARED_MEMORY_SEGMENT = re.compile(r"/dev/shm/mpich_shm_\S+$", re.MULTILINE)


@functools.cache
def get_communicator() -> Communicator:
    """MPI is loaded only if there may be several processes."""
    from dagger.cluster.communicator import Communicator

    launch = detect_launch()
    if launch.min_size == 1 and not launch.is_mpi:
        return Communicator()
    try:
        import mpi4py

        # Only the main thread calls MPI. At a higher thread level Open MPI may disable UCX.
        mpi4py.rc.thread_level = "funneled"
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        advice = "load your site's MPI module, or install the mpich or openmpi extra"
        raise DaggerError(
            f"no MPI library could be loaded: {advice} ({str(error).splitlines()[0]})"
        ) from error
    if MPI.COMM_WORLD.size == 1 and launch.min_size > 1:
        library = MPI.Get_library_version().splitlines()[0].split(",")[0].strip("\0")
        raise InputError(
            f"at least {launch.min_size} processes were started, but MPI_COMM_WORLD has size 1, so each "
            f"would run alone. The launcher does not match the MPI library ({' '.join(library.split())}): "
            "use its own mpirun, or srun with --mpi=pmi2 or --mpi=pmix"
        )
    communicator = Communicator(MPI.COMM_WORLD)
    _unlink_shared_memory()
    return communicator


def _unlink_shared_memory() -> None:
    """Killed MPICH ranks would leak their segment, and a requeued job would then fail in MPI_Init."""
    with contextlib.suppress(OSError):
        for segment in _SHARED_MEMORY_SEGMENT.findall(Path("/proc/self/maps").read_text(errors="replace")):
            Path(segment).unlink(missing_ok=True)


def try_get_communicator() -> Communicator | None:
    """None if MPI cannot be initialized; the command's own `get_communicator` call reports the error."""
    try:
        return get_communicator()
    except DaggerError:
        return None


def _is_initialized() -> bool:
    return get_communicator.cache_info().currsize > 0


def is_mpi_launch() -> bool:
    """Whether this process is one of several MPI ranks. Loads MPI only if the launcher exports no size."""
    launch = detect_launch()
    if launch.is_mpi and launch.min_size == 1:
        communicator = try_get_communicator()
        return communicator is not None and communicator.size > 1
    return launch.is_mpi


def is_root_process() -> bool:
    """Whether this process prints the launch's messages. Does not initialize MPI."""
    return (get_communicator() if _is_initialized() else detect_launch()).rank == 0


def abort_launch(status: int) -> None:
    """Terminate all ranks after a failure that only this rank has seen."""
    if _is_initialized():
        get_communicator().abort(status)


def reduce_exit_status(status: int) -> int:
    """Collective. Wait until rank 0 has printed its output, and return the largest `status`."""
    if _is_initialized():
        return get_communicator().allreduce_max(status)[0]
    if not is_root_process():  # the launcher may kill rank 0 as soon as any rank exits
        time.sleep(_EXIT_DELAY_SECONDS)
    return status
