"""Atomic file replacement and advisory locks. A reader, or a crash, sees all of a write or none of it."""

import contextlib
import errno
import fcntl
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from dagger.errors import DaggerError

_KERNEL_ENOTSUPP = 524  # internal to the Linux kernel, but Cray's DVS returns it
# The errors of cluster file systems that cannot lock a file or sync a directory.
_UNSUPPORTED_ERRNOS = errno.ENOSYS, errno.ENOLCK, errno.EINVAL, errno.ENOTSUP, _KERNEL_ENOTSUPP

# The lease files that this process holds. A write below a lease's directory fails once the lease is gone.
held_leases: set[Path] = set()


@contextlib.contextmanager
def open_atomically(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` on success. On failure `path` is unchanged."""
    partial_path = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial_path.open("x+b") as file:
            yield file
            file.flush()
            if durable:
                os.fsync(file.fileno())
        _check_leases(path)
        partial_path.replace(path)
        if durable:
            _sync_directory(path.parent)
    except OSError as error:
        raise DaggerError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with contextlib.suppress(OSError):
            partial_path.unlink()


def write_atomically(path: Path, data: bytes, durable: bool = True) -> None:
    with open_atomically(path, durable) as file:
        file.write(data)


def remove_partial_files(directory: Path) -> None:
    """Remove the temporary files of killed processes. The caller must have claimed `directory`."""
    with contextlib.suppress(OSError):
        for path in directory.glob(f".*.{'[0-9a-f]' * 8}.partial"):
            path.unlink()


def acquire_lock(file: BinaryIO, blocking: bool) -> bool:
    """Lock `file` until it is closed. Return False if it is already locked; True if locks are unsupported."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if blocking else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    except OSError as error:
        if error.errno not in _UNSUPPORTED_ERRNOS:
            raise
    return True


def _check_leases(path: Path) -> None:
    for lease in tuple(held_leases):
        if path.absolute().is_relative_to(lease.parent) and not lease.exists():
            raise DaggerError(
                f"cannot write {path}: its directory was moved, removed or claimed by another job"
            )


def _sync_directory(directory: Path) -> None:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED_ERRNOS:
            raise
    finally:
        os.close(descriptor)
