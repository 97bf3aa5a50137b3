import time

import pytest

from dagger.cluster.resources import read_cgroup_available_bytes
from dagger.cluster.slurm import get_job_memory, get_job_seconds_left


def test_cgroup_usage_other_than_page_cache_is_subtracted_from_every_limit(tmp_path):
    files = {
        "job/step/memory.max": "max\n",
        "job/step/memory.high": "3000\n",
        "job/step/memory.current": "100\n",
        "job/memory.max": "4096\n",
        "job/memory.current": "3096\n",
        "job/memory.stat": "anon 2000\nfile 1096\nshmem 96\nactive_file 400\ninactive_file 600\n",
        "memory/v1/memory.limit_in_bytes": "8192\n",
        "memory/v1/memory.usage_in_bytes": "5000\n",
        "memory/v1/memory.stat": "inactive_file 1\ntotal_active_file 300\ntotal_inactive_file 508\n",
        "memory/other/memory.limit_in_bytes": "1\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    membership = "0::/job/step\n4:memory:/v1\n3:cpu:/other\n"
    assert read_cgroup_available_bytes(membership, tmp_path) == [2900, 2000, 4000]


@pytest.mark.parametrize(
    ("job_id", "variables", "expected_mib"),
    [
        ("7", {"MEM_PER_NODE": "6"}, 6),
        ("7", {"MEM_PER_CPU": "2"}, 6),
        ("7", {"MEM_PER_NODE": "1", "MEM_PER_CPU": "2"}, 6),
        ("", {"MEM_PER_NODE": "6"}, 0),
    ],
)
def test_without_scontrol_job_memory_comes_from_the_environment(
    job_id, variables, expected_mib, monkeypatch, tmp_path
):
    monkeypatch.setenv("PATH", str(tmp_path))
    defaults = {"JOB_ID": job_id, "CPUS_ON_NODE": "3", "MEM_PER_NODE": "", "MEM_PER_CPU": ""}
    for name, value in (defaults | variables).items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert get_job_memory().get_host_limit() == expected_mib * 2**20


def test_without_squeue_the_end_time_comes_from_the_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("SLURM_JOB_END_TIME", str(int(time.time()) + 9000))
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    assert get_job_seconds_left() is None
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    assert get_job_seconds_left() == pytest.approx(9000, abs=100)
