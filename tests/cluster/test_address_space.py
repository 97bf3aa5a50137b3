"""Searches under `ulimit -v` and `ulimit -d`."""

import resource

import psutil
import pytest

from dagger.driver.status import read_status
from dagger.result.store import load_result
from scripts.faults import count_shards
from tests.tools import dagger, running


@pytest.mark.parametrize(
    ("rlimit", "field", "ranks"), [(resource.RLIMIT_AS, "vms", 2), (resource.RLIMIT_DATA, "data", 1)]
)
def test_a_search_stops_with_a_checkpoint_and_a_result(rlimit, field, ranks, endless, tmp_path):
    """The limit is relative to an idle rank's usage, which depends on the libraries and the core count."""
    command = *endless, "--checkpoint-every", 9999, "--out"

    def limit_to(byte_count):
        return {"preexec_fn": lambda: resource.setrlimit(rlimit, (byte_count, byte_count)), "ranks": ranks}

    def get_status():
        return (status := read_status(tmp_path / "idle")).get("phase") == "searching" and status

    with running(*command, tmp_path / "idle", until=get_status, **limit_to(2**40)):
        idle_bytes = getattr(psutil.Process(get_status()["pid"]).memory_info(), field)
    dagger(*command, tmp_path / "run", **limit_to(idle_bytes + 160 * 2**20))  # a search needs 128 MB
    result = load_result(tmp_path / "run")
    assert result.stats["stopped"] == "memory" and len(result.fronts["gm"]) > 1
    assert count_shards(tmp_path / "run") and (tmp_path / "run" / "report.html").exists()
