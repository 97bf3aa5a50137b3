"""Whatever happens to a checkpoint's files, a run gives the right trees or one clear error."""

import json
import random
import shutil

import h5py
import pytest

from dagger.driver.solve import resume_run, solve_table
from dagger.engine.dag.distributed import DistributedDag
from dagger.errors import DaggerError, InputError
from dagger.options import SearchOptions
from tests import naive
from tests.checkpoint.snapshots import get_trees, list_shards, solve_with_snapshots

TABLE, OPTIONS = naive.random_table(3, rows=20, attributes=4), SearchOptions(cv=False)


def flip_bit(path, seed=0):
    data = bytearray(path.read_bytes())
    data[random.Random(seed).randrange(len(data))] ^= 1
    path.write_bytes(data)


CORRUPTIONS = {
    "flipped": (flip_bit, "is damaged"),
    "zeroed": (lambda path: path.write_bytes(bytes(path.stat().st_size)), "is damaged"),
    "extended": (lambda path: path.write_bytes(path.read_bytes() + b"x"), "is damaged"),
    "halved": (lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]), "is truncated"),
    "emptied": (lambda path: path.write_bytes(b""), "is truncated"),
    "removed": (lambda path: path.unlink(), "is missing"),
}
each_corruption = pytest.mark.parametrize(("corrupt", "fault"), CORRUPTIONS.values(), ids=CORRUPTIONS)


@pytest.fixture(scope="module")
def expected():
    return naive.fronts(TABLE, OPTIONS)


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    """With three shards, late in the search."""
    _, snapshots = solve_with_snapshots(TABLE, OPTIONS, tmp_path_factory.mktemp("stopped"), (15, 30, 45))
    assert len(list_shards(snapshots[-1])) == 3
    return snapshots[-1]


@pytest.fixture(scope="module")
def resumed_expansions(stopped, tmp_path_factory):
    """Of a launch that resumes the intact checkpoint."""
    count = resume_run(shutil.copytree(stopped, tmp_path_factory.mktemp("intact") / "run")).stats[
        "expansions"
    ]
    assert count < solve_table(TABLE, OPTIONS).stats["expansions"]
    return count


@pytest.fixture
def directory(stopped, tmp_path):
    return shutil.copytree(stopped, tmp_path / "run")


@each_corruption
def test_any_shard_can_be_lost(corrupt, fault, stopped, expected, tmp_path, caplog):
    for shard in list_shards(stopped):
        directory = shutil.copytree(stopped, tmp_path / shard.name)
        corrupt(directory / "checkpoint" / shard.name)
        caplog.clear()
        with caplog.at_level("WARNING", "dagger"):
            assert get_trees(resume_run(directory)) == expected
        (message,) = caplog.messages
        assert message.endswith(f"{shard.name} {fault}: its part of the search is repeated")


@pytest.mark.parametrize("index", range(3))
def test_a_damaged_shard_loses_only_its_own_bounds(index, directory, monkeypatch):
    shards, imported_keys, import_fronts = list_shards(directory), [], DistributedDag.import_fronts
    flip_bit(shards.pop(index))
    expected_keys = []
    for shard in shards:
        with h5py.File(shard, locking=False) as file:
            expected_keys += file["keys"][()].tolist()

    def record_keys(dag, fronts):
        imported_keys.extend(fronts.keys.tolist())
        import_fronts(dag, fronts)

    monkeypatch.setattr(DistributedDag, "import_fronts", record_keys)
    resume_run(directory)
    assert sorted(imported_keys) == sorted(expected_keys) != []


def test_a_shard_overwritten_by_another_is_detected(directory, expected, caplog):
    source, target, _ = list_shards(directory)
    shutil.copy(source, target)
    assert get_trees(resume_run(directory)) == expected
    assert f"{target} is " in caplog.text


@pytest.mark.parametrize("seed", range(8))
def test_damage_between_every_two_launches(seed, tmp_path):
    options = SearchOptions("all-binary", cv=False, **[{"max_depth": 4}, {"max_nodes": 15}][seed % 2])
    table, generator = (
        naive.random_table(seed, rows=14, attributes=3, values=9, ordered=True),
        random.Random(seed),
    )
    for launch in range(4):
        result, snapshots = solve_with_snapshots(
            table, options, tmp_path / str(launch), range(seed % 3, 40, 9)
        )
        assert launch or get_trees(result) == naive.fronts(table, options)
        assert get_trees(result) == get_trees(resume_run(tmp_path / "0" / "run"))
        directory = shutil.copytree(generator.choice(snapshots), tmp_path / str(launch + 1) / "run")
        flip_bit(generator.choice(sorted(directory.glob("checkpoint/exact-*"))), seed)


@each_corruption
def test_a_lost_table_is_restored_by_repeating_the_run(
    corrupt, fault, directory, expected, resumed_expansions
):
    corrupt(directory / "checkpoint" / "table.h5")
    with pytest.raises(DaggerError, match=f"table.h5 {fault}; repeat the `run` command"):
        resume_run(directory)
    result = solve_table(TABLE, OPTIONS, out=directory)
    assert get_trees(result) == expected and result.stats["expansions"] <= resumed_expansions


@each_corruption
@pytest.mark.parametrize(
    "name", ["checkpoint/manifest.json", "checkpoint/manifest-copy.json", "result.json", "trees-*"]
)
def test_no_work_is_lost_with_any_other_file(name, corrupt, fault, directory, expected, resumed_expansions):
    corrupt(next(directory.glob(name)))
    result = resume_run(directory)
    assert get_trees(result) == expected and result.stats["expansions"] <= resumed_expansions
    assert {"greedy", "greedy-mvd"} <= result.baselines.keys()


def test_two_damaged_manifests_stop_the_run(directory, expected):
    for path in directory.glob("checkpoint/manifest*"):  # still valid JSON
        path.write_text(json.dumps(json.loads(path.read_text()) | {"passes": {}}))
    for launch in (lambda: resume_run(directory), lambda: solve_table(TABLE, OPTIONS, out=directory)):
        with pytest.raises(
            InputError, match="is damaged, and has no intact copy; remove .*checkpoint and repeat"
        ):
            launch()
    shutil.rmtree(directory / "checkpoint")
    assert get_trees(solve_table(TABLE, OPTIONS, out=directory)) == expected


@each_corruption
def test_a_finished_result_that_is_damaged_is_not_overwritten(corrupt, fault, tmp_path):
    solve_table(TABLE, OPTIONS, out=tmp_path)
    corrupt(next(tmp_path.glob("trees-*")))
    with pytest.raises(InputError, match="trees-.*To start afresh"):
        solve_table(TABLE, OPTIONS, out=tmp_path)


def test_leftovers_of_a_kill_go_and_the_users_files_stay(directory):
    leftovers = [
        directory / ".result.json.0123abcd.partial",
        directory / "checkpoint" / "exact-9-0123abcd-0-bounds.h5",
    ]
    notes = [directory / "notes.partial", directory / "checkpoint" / "notes.h5"]
    for path in leftovers + notes:
        path.touch()
    resume_run(directory)
    assert [path for path in leftovers + notes if path.exists()] == notes
