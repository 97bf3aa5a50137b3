"""No command overwrites or removes a file that dagger did not write."""

import json
import shutil

import pytest

import dagger as api
from dagger.errors import InputError
from dagger.output.ownership import RUN_FILES, check_ownership
from tests.tools import ROOT, dagger, read_files

CSV = "a,b,class\n" + "1,1,x\n1,2,y\n2,1,y\n2,2,x\n" * 3
USER_CONTENTS = ["my notes\n", '{"format": 1, "running": true, "hash": "mine"}', ""]


@pytest.fixture
def table(tmp_path):
    (tmp_path / "table.csv").write_text(CSV)
    return tmp_path / "table.csv"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def write_user_file(path, content="my notes\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)


def assert_refused(directory, name, *arguments):
    before = read_files(directory)
    assert f"refusing to overwrite {name}" in dagger(*arguments, status=2).stderr
    assert read_files(directory) == before


@pytest.mark.parametrize("content", USER_CONTENTS)
@pytest.mark.parametrize("name", RUN_FILES)
def test_a_search_refuses_to_overwrite_a_user_file(name, content, table, out):
    write_user_file(out / name, content)
    with pytest.raises(InputError, match=f"refusing to overwrite {name} "):
        api.solve(table, out=out)
    assert read_files(out) == {name: content.encode()}


@pytest.mark.parametrize(
    ("command", "name"),
    [("run", "report.html"), ("optimize --by nodes", "status.json"), ("greedy", "result.json")],
)
def test_commands_refuse_to_overwrite_a_user_file(command, name, table, out):
    write_user_file(out / name)
    assert_refused(out, name, *command.split(), table, "--out", out)


@pytest.mark.parametrize("name", ["report.html", "status.json"])
def test_resume_refuses_a_user_file_added_to_a_stopped_run(name, out):
    shutil.copytree(ROOT / "tests/fixtures/checkpoint-2", out)
    write_user_file(out / name)
    assert_refused(out, name, "resume", out)


def test_a_status_file_zeroed_by_a_crash_belongs_to_the_run(out):
    shutil.copytree(ROOT / "tests/fixtures/checkpoint-2", out)
    (out / "status.json").write_bytes(bytes(200))
    dagger("resume", out)
    assert api.load(out).exact


def test_a_table_saved_just_before_a_kill_belongs_to_the_run(out):
    (out / "checkpoint").mkdir(parents=True)
    shutil.copy(ROOT / "tests/fixtures/checkpoint-2/checkpoint/table.h5", out / "checkpoint")
    check_ownership(out, RUN_FILES)
    (out / "checkpoint/table.h5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(500))
    with pytest.raises(InputError, match="table.h5"):
        check_ownership(out, RUN_FILES)


def test_other_user_files_may_share_the_directory(table, out):
    user_files = {"notes.txt": b"1", "checkpoint/model.h5": b"2", ".lock": b"3", "front-page.svg": b"4"}
    for name, content in user_files.items():
        write_user_file(out / name, content.decode())
    api.solve(table, out=out)
    dagger("report", out)
    assert user_files.items() < read_files(out).items()


@pytest.mark.parametrize("name", ["result.json", "report.html"])
def test_save_overwrites_only_results(name, table, out):
    result = api.solve(table)
    result.save(out)
    result.save(out, overwrite=True)
    write_user_file(out / name, '{"mine": 1}')
    before = read_files(out)
    with pytest.raises(InputError, match=f"refusing to overwrite {name} "):
        result.save(out, overwrite=True)
    assert read_files(out) == before


def test_report_overwrites_only_its_own_files(table, out, tmp_path):
    api.solve(table).save(tmp_path / "run")
    command = "report", tmp_path / "run", "--out", out
    dagger(*command)
    dagger(*command)
    for name in ("front-lm.png", "front-gm.svg", "report.html"):
        original = (out / name).read_bytes()
        write_user_file(out / name)
        assert_refused(out, name, *command)
        (out / name).write_bytes(original)


@pytest.mark.parametrize(
    ("command", "name"),
    [("evaluate --no-cart --folds 2", "evaluation.md"), ("compare --heuristics gini", "trees.tex")],
)
def test_a_study_keeps_user_files_and_edited_outputs(command, name, table, out):
    arguments = *command.split(), table, "--out", out
    dagger(*arguments)
    study = json.loads((out / "study.json").read_text())
    del study["outputs"]  # as version 0.1.3 wrote it
    (out / "study.json").write_text(json.dumps(study))
    write_user_file(out / "ranks.pdf")
    dagger(*arguments)
    assert (out / "ranks.pdf").read_text() == "my notes\n"
    write_user_file(out / name)
    assert_refused(out, name, *arguments)
