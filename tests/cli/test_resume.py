import shutil

from scripts.faults import count_shards, read_answer
from tests.tools import dagger, running


def test_a_moved_run_resumes_from_elsewhere_without_its_table(trial, tmp_path):
    table, directory = shutil.copy(trial.table_path, tmp_path), tmp_path / "old" / "run"
    with running(
        "run",
        table,
        "--no-cv",
        "--out",
        directory,
        "--checkpoint-every",
        0.001,
        until=lambda: count_shards(directory) > 2,
    ):
        pass
    (tmp_path / "table.csv").unlink()
    moved = directory.rename(tmp_path / "née run")
    assert "Going on" in dagger("resume", "../née run", cwd=tmp_path / "old", ranks=2).stderr
    assert read_answer(moved) == trial.expected
    assert "finished already" in dagger("resume", moved).stderr
