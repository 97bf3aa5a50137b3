import json

import pytest

from dagger.driver.status import read_status
from scripts.faults import count_shards
from tests.tools import dagger, running


def get_status_json(directory):
    return json.loads(dagger("status", directory, "--json").stdout)


def test_status_follows_a_run(endless, tmp_path):
    def is_searching():
        return count_shards(tmp_path) and "rate" in read_status(tmp_path)

    with running(*endless, "--out", tmp_path, ranks=2, until=is_searching) as job:
        live, lines = get_status_json(tmp_path), dagger("status", tmp_path).stdout.splitlines()
        assert job.poll() is None
    assert live["state"] == "running" and len(live["memory"]) == live["ranks"] == 2 and live["subtables"] > 0
    rows = "State Phase Proof Subtables Rate Memory Checkpoint Front"
    assert [line.split(":")[0] for line in lines] == rows.split()
    assert "stopped (killed)" in dagger("status", tmp_path).stdout
    dagger("resume", tmp_path, "--time-limit", 0.1)
    assert {"state": "stopped", "stopped": "time"}.items() <= get_status_json(tmp_path).items()


def test_a_finished_run_and_no_run(trial, tmp_path):
    assert "finished, exact" in dagger("status", trial.finished_directory).stdout
    assert "holds no run" in dagger("status", tmp_path, status=2).stderr


@pytest.mark.parametrize("text", ["", "[]", '{"running": true}', '{"running": true, "time": "now"}'])
def test_a_damaged_status_is_no_status(text, tmp_path):
    (tmp_path / "status.json").write_text(text)
    assert read_status(tmp_path) == {}
