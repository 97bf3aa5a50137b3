"""Exclusive use of an output directory, with or without file locks.

A job takes an flock on `.lock`. Some file systems have no locks, or none across hosts, so it also creates a
uniquely named lease file and then looks for others: of two concurrent jobs, at least one sees the other's.
"""

import contextlib
import os
import re
import secrets
import socket
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import psutil

from dagger.errors import InputError
from dagger.files import acquire_lock, held_leases, remove_partial_files
from dagger.output.ownership import check_ownership

LOCK_FILE = ".lock"
HEARTBEAT_SECONDS = 1.0
LEASE_TIMEOUT_SECONDS = 8.0  # another host's lease expires after this long without a heartbeat
_LEASE_NAME = re.compile(r"\.lease-[0-9a-f]{16}-(?P<pid>\d+)-(?P<host>.*)")


@contextlib.contextmanager
def claim_directory(directory: Path, names: Iterable[str] = ()) -> Iterator[None]:
    """Create `directory` and exclude other jobs from it, in order to write the files `names`.

    Raises InputError if another job holds it, or if one of `names` is a file of the user's.
    """
    check_ownership(directory, names)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(_create_directory(directory))
            stack.enter_context(_hold_lock(directory))
            own_lease = stack.enter_context(_hold_lease(directory))
            for lease, holder in _find_leases(directory).items():
                if lease.name == own_lease.name:
                    continue
                if _is_lease_held(lease, holder):
                    raise _make_conflict_error(directory, holder)
                lease.unlink(missing_ok=True)
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise InputError(f"cannot write to the directory {directory}: {cause}") from error
        remove_partial_files(directory)
        yield


@contextlib.contextmanager
def _create_directory(directory: Path) -> Iterator[None]:
    """After a failure, the directories that this created are removed if they are empty."""
    missing = [path for path in (directory, *directory.parents) if not path.exists()]
    directory.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        with contextlib.suppress(OSError):
            for path in missing:
                path.rmdir()
        raise


@contextlib.contextmanager
def _hold_lock(directory: Path) -> Iterator[None]:
    path = directory / LOCK_FILE
    is_new = not path.exists()
    with path.open("ab") as file:
        if not acquire_lock(file, blocking=False):
            raise _make_conflict_error(directory, next(iter(_find_leases(directory).values()), None))
        try:
            yield
        finally:
            if is_new:  # two later jobs may then lock different inodes, but their leases still conflict
                with contextlib.suppress(OSError):
                    path.unlink()


@contextlib.contextmanager
def _hold_lease(directory: Path) -> Iterator[Path]:
    lease = directory.absolute() / f".lease-{secrets.token_hex(8)}-{os.getpid()}-{socket.gethostname()}"
    released = threading.Event()

    def send_heartbeats() -> None:
        while not released.wait(HEARTBEAT_SECONDS):
            with contextlib.suppress(OSError):
                os.utime(lease)

    heartbeat = threading.Thread(target=send_heartbeats, daemon=True)
    try:
        with lease.open("xb"):
            held_leases.add(lease)
            heartbeat.start()
            try:
                yield lease
            finally:
                released.set()
                heartbeat.join()
    finally:
        held_leases.discard(lease)
        with contextlib.suppress(OSError):
            lease.unlink()


def _find_leases(directory: Path) -> dict[Path, re.Match[str]]:
    return {path: holder for path in directory.iterdir() if (holder := _LEASE_NAME.fullmatch(path.name))}


def _is_lease_held(lease: Path, holder: re.Match[str]) -> bool:
    """On this host, whether its process has the file open; on another, whether a heartbeat arrives."""
    try:
        if holder["host"] == socket.gethostname():
            with contextlib.suppress(psutil.AccessDenied):
                open_paths = (Path(file.path) for file in psutil.Process(int(holder["pid"])).open_files())
                return any(path.name == lease.name and path.samefile(lease) for path in open_paths)
        # Timestamps are compared only with each other, because the hosts' clocks may differ.
        first_heartbeat, deadline = _read_heartbeat(lease), time.monotonic() + LEASE_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            time.sleep(HEARTBEAT_SECONDS / 4)
            if _read_heartbeat(lease) != first_heartbeat:
                return True
    except psutil.NoSuchProcess, FileNotFoundError:
        pass
    return False


def _read_heartbeat(lease: Path) -> int:
    with lease.open("rb") as file:  # opening the file bypasses the attribute cache of NFS
        return os.fstat(file.fileno()).st_mtime_ns


def _make_conflict_error(directory: Path, holder: re.Match[str] | None) -> InputError:
    process = f" (process {holder['pid']} on {holder['host']})" if holder else ""
    return InputError(f"another job{process} is working in {directory}; wait for it, or stop it first")
