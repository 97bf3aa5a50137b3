"""What the launcher's environment variables tell about this process, without loading MPI."""

import functools
import os
from collections.abc import Mapping
from typing import NamedTuple

_SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE")
_RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID", "PMIX_RANK")
_HOST_SIZE_VARIABLES = ("MPI_LOCALNRANKS", "PALS_LOCAL_SIZE")
# Set by launchers that export no size (`mpirun -pmi-port`, Cray PALS), even inside a SLURM step.
_SIZELESS_VARIABLES = ("PMI_PORT", "PALS_RANKID")
_LAUNCHER_PREFIXES = ("PMI_", "PMIX_", "OMPI_COMM_", "PALS_", "HYDRA_", "MPI_LOCAL", "SLURM_STEP_")


class Launch(NamedTuple):
    rank: int = 0
    min_size: int = 1  # a lower bound on the process count
    is_mpi: bool = False  # whether an MPI launcher may have started several ranks


def _read_first_integer(*names: str) -> int | None:
    return next((int(value) for name in names if (value := os.environ.get(name, "")).isdecimal()), None)


def _select_launcher_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name.startswith(_LAUNCHER_PREFIXES)}


def _are_variables_inherited() -> bool:
    """Whether they describe the shell of `srun --pty`, or the step that submitted this batch job."""
    if not (task_pid := _read_first_integer("SLURM_TASK_PID")):
        return False
    is_descendant = task_pid != os.getpid()
    if is_descendant and os.isatty(0):  # launchers connect their ranks to pipes
        return True
    import psutil

    try:
        task = psutil.Process(task_pid)
        is_batch_script = ".batch]" in " ".join(psutil.Process(task.ppid()).cmdline())  # slurmstepd's title
        if not (is_batch_script or (is_descendant and task.terminal())):
            return False
        # A launcher between the task and this process would have changed some variable.
        return _select_launcher_variables(task.environ()) == _select_launcher_variables(os.environ)
    except psutil.Error:
        return False


@functools.cache
def detect_launch() -> Launch:
    if _are_variables_inherited():
        return Launch()
    rank = _read_first_integer(*_RANK_VARIABLES)
    if size := _read_first_integer(*_SIZE_VARIABLES):
        return Launch(rank or 0, size, is_mpi=size > 1)
    step_size = _read_first_integer("SLURM_STEP_NUM_TASKS")
    if _read_first_integer("SLURM_NTASKS") not in (None, step_size):  # srun sets both to the same value
        step_size = None
    if any(name in os.environ for name in _SIZELESS_VARIABLES) or (rank is not None and not step_size):
        min_size = max((rank or 0) + 1, _read_first_integer(*_HOST_SIZE_VARIABLES) or 1)
        return Launch(rank or 0, min_size, is_mpi=True)
    return Launch(_read_first_integer("SLURM_PROCID") or 0, step_size) if step_size else Launch()
