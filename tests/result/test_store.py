import errno
import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dagger.errors import DaggerError, InputError
from dagger.result import store
from dagger.result.store import load_result, result_record, save_result
from tests.forests import hostile_table, plain_table, result_of


@pytest.fixture(scope="module")
def first():
    return result_of(plain_table())


@pytest.fixture(scope="module")
def second():
    return result_of(hostile_table(), sizes=(1, 301), exact=False, limits=["Cut."])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_everything_comes_back(second, tmp_path):
    saved = replace(second, optimum={"by": ["nodes"], "count": 7**9000}, stats={"edges": np.int64(3)})
    save_result(saved, tmp_path / "new" / "run")
    loaded = load_result(tmp_path / "new" / "run")
    assert result_record(loaded) == result_record(saved)
    assert (loaded.options, loaded.optimum) == (saved.options, saved.optimum)
    for group in ("fronts", "baselines"):
        for name, forest in getattr(saved, group).items():
            other = getattr(loaded, group)[name]
            for ours, theirs in zip((*forest.nodes, forest.roots), (*other.nodes, other.roots), strict=True):
                np.testing.assert_array_equal(ours, theirs, strict=True)
            assert other[-1].export("json") == forest[-1].export("json")


def test_the_fixed_keys_of_result_json(first, tmp_path):
    save_result(first, tmp_path)
    record = json.loads((tmp_path / "result.json").read_text())
    assert (record["format"], record["exact"], record["limits"]) == (2, True, [])
    assert (record["table"]["rows"], record["table"]["attributes"]) == (120, 4)
    errors = 120 - max(record["table"]["decisions"].values())
    assert record["fronts"]["gm"][0] == {"nodes": 1, "errors": errors}
    assert record["fronts"]["lm"][0] == {"nodes": 1, "errors": errors, "rows": 120}
    assert {"nodes", "errors", "gm", "lm", "depth", "avg_depth"} <= record["trees"]["glm"].keys()
    assert record["table"]["hash"] and record["versions"]["numpy"] == np.__version__


def test_saving_again_leaves_one_tree_file_and_other_files_alone(first, second, tmp_path):
    (tmp_path / "trees-mine.npz").write_text("mine")
    for result in (first, second, second):
        save_result(result, tmp_path)
    assert set(contents(tmp_path)) == {
        "result.json",
        store.read_record(tmp_path)["tree_file"],
        "trees-mine.npz",
    }


@pytest.mark.parametrize("same_trees", [False, True])
@pytest.mark.parametrize("syncs_that_work", [0, 2])
def test_a_full_disk_spoils_nothing(first, second, tmp_path, monkeypatch, syncs_that_work, same_trees):
    save_result(first, tmp_path)
    before, working = contents(tmp_path), iter(range(syncs_that_work))

    def fsync(_):
        if next(working, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(DaggerError, match="cannot write .*No space left"):
        save_result(replace(first, exact=False) if same_trees else second, tmp_path)
    assert contents(tmp_path) == before


def test_a_folder_that_cannot_be_made(first, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(DaggerError, match="cannot write .*file/run"):
        save_result(first, tmp_path / "file" / "run")


def test_a_save_between_a_readers_two_files(first, second, tmp_path, monkeypatch):
    save_result(first, tmp_path)
    read_bytes, pending = Path.read_bytes, [second]

    def overtaken(path):
        if path.suffix == ".npz" and pending:
            save_result(pending.pop(), tmp_path)
        return read_bytes(path)

    monkeypatch.setattr(Path, "read_bytes", overtaken)
    assert result_record(load_result(tmp_path)) == result_record(second)


@pytest.mark.parametrize(
    ("pattern", "change", "message"),
    [
        ("result.json", None, "not a folder with a result.json"),
        ("result.json", lambda data: data[:200], "result.json is damaged"),
        ("result.json", lambda data: b"[]", "result.json is damaged"),
        ("result.json", lambda data: data.replace(b'"format": 2', b'"format": 99'), "in format 99"),
        ("result.json", lambda data: data.replace(b'"limits"', b'"x"'), "it has no 'limits'"),
        ("result.json", lambda data: data.replace(b'"target"', b'"x"'), "it has no 'target'"),
        ("result.json", lambda data: data.replace(b'"trees-', b'"../'), "names no tree file"),
        ("trees-*", None, "cannot read the trees"),
        ("trees-*", lambda data: data[:900] + b"?" + data[901:], "checksum is wrong"),
    ],
)
def test_damage_gets_a_message(first, tmp_path, pattern, change, message):
    save_result(first, tmp_path)
    (path,) = tmp_path.glob(pattern)
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    with pytest.raises(InputError, match=message):
        load_result(tmp_path)


def test_nodes_that_loop_are_refused(tmp_path):
    result = result_of(plain_table())
    result_record(result)  # measured while it is still sound
    result.fronts["gm"].nodes.children[-1] = 0
    save_result(result, tmp_path)
    with pytest.raises(InputError, match="do not form trees"):
        load_result(tmp_path)
