import contextlib
import json
import os
import pty
import re
import shutil

import pytest

from dagger.result.store import read_record
from scripts.faults import count_shards
from tests.tools import dagger, running, wait_for


def read_contents(directory):
    return {path.name: (path.stat().st_mtime_ns, path.read_bytes()) for path in directory.iterdir()}


def test_the_example_runs_once(tmp_path):
    first = dagger("run", cwd=tmp_path, ranks=2)
    (directory,) = tmp_path.glob("runs/balance-scale-*")
    assert "built-in balance-scale" in first.stderr and first.stdout.count("is exact") == 1
    assert {"nodes": 43, "errors": 87}.items() <= read_record(directory)["trees"]["gm"].items()
    before, second = read_contents(directory), dagger("run", "--time-limit", "4h", cwd=tmp_path)
    assert "finished already" in second.stderr and (second.stdout, read_contents(directory)) == (
        first.stdout,
        before,
    )


def test_another_run_is_refused_with_the_difference(trial, tmp_path):
    directory = shutil.copytree(trial.finished_directory, tmp_path / "run")
    before = read_contents(directory)
    stderr = dagger(*trial.command, "--out", directory, "--max-depth", 2, "--drop", "x0", status=2).stderr
    assert "--max-depth is not given there and 2 here" in stderr and "attributes 7 there and 6 here" in stderr
    assert read_contents(directory) == before


@pytest.mark.parametrize("rows", ["1,x\n", "1,x\n2,x\n", "1,x\n1,y\n"])
def test_a_degenerate_table_gives_one_leaf(rows, tmp_path):
    (tmp_path / "odd.csv").write_text(f"a,class\n{rows}")
    dagger("run", "odd.csv", "--out", "run", cwd=tmp_path, ranks=2)
    record = read_record(tmp_path / "run")
    assert record["exact"] and record["fronts"]["gm"] == [{"nodes": 1, "errors": rows.count("y")}]


def test_a_log_gets_plain_lines(endless, tmp_path):
    log = tmp_path / "log"
    with (
        log.open("w") as file,
        running(*endless, cwd=tmp_path, stderr=file, until=lambda: "proved" in log.read_text()),
    ):
        stderr = log.read_bytes().decode()
    assert re.search(r"\d s  proved gm to \d+, lm to \d+ nodes.*; best: \d+ errors at 7 nodes", stderr)
    assert "\r" not in stderr and "\x1b" not in stderr


def test_a_terminal_gets_a_status_line(endless, tmp_path):
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def count_status_lines():
        with contextlib.suppress(BlockingIOError):
            shown.extend(os.read(screen, 4096))
        return len(re.findall(rb"\r\x1b\[K +\S+ s  proved gm to \d+", shown))

    with running(*endless, cwd=tmp_path, stderr=terminal, until=lambda: True):
        os.close(terminal)
        assert wait_for(lambda: count_status_lines() >= 2)
    os.close(screen)


def test_two_live_jobs_are_refused_and_a_dead_one_does_not_block(endless, tmp_path):
    with running(*endless, "--out", tmp_path, until=lambda: count_shards(tmp_path)) as job:
        refusal = f"another job (process {job.pid} on "
        assert refusal in dagger("resume", tmp_path, status=2).stderr
        (tmp_path / ".lock").unlink()  # as if the file system had no locks
        assert refusal in dagger(*endless, "--out", tmp_path, status=2).stderr
    assert json.loads((tmp_path / "status.json").read_text())["running"]
    assert "time limit cut" in dagger("resume", tmp_path, "--time-limit", 0.1).stdout
