import errno
import fcntl
import os

import pytest

from dagger.files import acquire_lock


def test_a_lock_is_held_until_its_file_is_closed(tmp_path):
    with (tmp_path / "lock").open("ab") as second:
        with (tmp_path / "lock").open("ab") as first:
            assert acquire_lock(first, blocking=False) and not acquire_lock(second, blocking=False)
        assert acquire_lock(second, blocking=False)


@pytest.mark.parametrize("error_number", [errno.ENOSYS, errno.ENOLCK, 524], ids=["Lustre", "NFS", "Cray DVS"])
def test_a_file_system_without_locks_does_not_stop_a_run(error_number, tmp_path, monkeypatch):
    def fail(*arguments):
        raise OSError(error_number, os.strerror(error_number))

    monkeypatch.setattr(fcntl, "flock", fail)  # every local file system supports it
    with (tmp_path / "lock").open("ab") as file:
        assert acquire_lock(file, blocking=False)
