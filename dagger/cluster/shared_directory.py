"""Verifying that a path names the same directory on every rank."""

import contextlib
import os
import secrets
import socket
import time
from pathlib import Path

from dagger.cluster.communicator import Communicator
from dagger.errors import InputError
from dagger.files import write_atomically

_VISIBILITY_TIMEOUT_SECONDS = 3.0  # a network file system may show a new file late
_POLL_INTERVAL_SECONDS = 0.1


def check_shared_directory(communicator: Communicator, directory: Path) -> None:
    """Collective. Raise InputError unless every rank can write to rank 0's `directory` and sees its files.

    Rank 0 creates a probe file with a random name, which a stale copy of the directory cannot contain.
    """
    if communicator.size == 1:
        return
    probe = directory / f".probe-{secrets.token_hex(8)}"

    def create_probe() -> set[str]:
        write_atomically(probe, b"", durable=False)
        return {probe.name, *(path.name for path in directory.glob("[!.]*"))}

    def check_access() -> None:
        if not _wait_until_visible(directory, names):
            fault = "is missing, or is not the directory that rank 0 sees"
        elif not os.access(directory, os.W_OK):
            fault = "is read-only"
        else:
            return
        raise InputError(
            f"on rank {communicator.rank} (host {socket.gethostname()}), {directory.absolute()} {fault}; "
            "the output directory must be on a file system that all ranks share"
        )

    try:
        names = communicator.call_on_root(create_probe)
        communicator.call_on_all(check_access)
    finally:
        with contextlib.suppress(OSError):
            probe.unlink()


def _wait_until_visible(directory: Path, names: set[str]) -> bool:
    deadline = time.monotonic() + _VISIBILITY_TIMEOUT_SECONDS
    while True:
        with contextlib.suppress(OSError):
            unlisted = names - {path.name for path in directory.iterdir()}  # a listing may be cached
            if all(os.path.lexists(directory / name) for name in unlisted):
                return True
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_INTERVAL_SECONDS)
