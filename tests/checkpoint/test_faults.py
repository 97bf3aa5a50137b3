"""The quick version of scripts/faults.py, and writes that fail."""

import random
import resource
import shutil

from scripts.faults import KILL_POINTS, count_shards, read_answer
from tests.tools import bound_by_permissions, dagger


def test_a_kill_at_every_point_changes_nothing(trial):
    points = ["commit", *KILL_POINTS[:2], *KILL_POINTS[3:]]
    kills = trial.run_with_kills(points, random.Random(2), max_ranks=2)
    assert [kill.split(",")[0] for kill in kills] == points


def test_a_full_disk_loses_nothing(trial, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    command = *trial.command, "--out", tmp_path, "--checkpoint-every", 0.001
    stderr = dagger(*command, status=1, preexec_fn=limit_files).stderr
    assert stderr.count("Error: cannot write") == 1 and "File too large" in stderr
    assert count_shards(tmp_path) > 0 and not list(tmp_path.rglob("*.partial"))
    assert "checkpoint" not in dagger("resume", tmp_path, ranks=2).stderr.replace(str(tmp_path), "")
    assert read_answer(tmp_path) == trial.expected


def test_a_read_only_directory_is_refused_unless_its_run_is_finished(trial, endless, tmp_path):
    stopped, finished = tmp_path / "stopped", shutil.copytree(trial.finished_directory, tmp_path / "finished")
    dagger(*endless, "--out", stopped, "--time-limit", 0.1)
    (finished / "report.html").unlink()
    paths = [path for directory in (stopped, finished) for path in (directory, *directory.rglob("*"))]
    for path in paths:
        path.chmod(0o555)
    stderr = dagger("resume", stopped, status=2, before=bound_by_permissions()).stderr
    assert stderr == f"Error: cannot write to the directory {stopped}: Permission denied\n"
    done = dagger(*trial.command, "--out", finished, before=bound_by_permissions())
    assert "is exact" in done.stdout and "Warning: cannot write" in done.stderr
    for path in paths:
        path.chmod(0o755)
