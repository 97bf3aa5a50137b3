import csv
import json
import random
import signal
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from dagger.cli.main import commands
from dagger.errors import InputError
from tests.tools import dagger, finish, start, wait_for


def write_table(path, seed, rows=40, attributes=4):
    """Noise: with many rows and attributes, far out of exact reach."""
    draw = random.Random(seed)
    lines = [",".join([*(f"x{at}" for at in range(attributes)), "y"])]
    lines += [",".join(draw.choices("abc", k=attributes + 1)) for _ in range(rows)]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def invoke(*arguments):
    """In this process, whose clock started long ago."""
    words = ["compare", *map(str, arguments), "--time-limit", "1d"]
    return CliRunner().invoke(commands, words, standalone_mode=False, catch_exceptions=False)


def read(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_two_ranks_write_what_one_does(tmp_path):
    names = ("a/t.csv", "b/t.csv", "=x_&<b>.csv")
    tables = [write_table(tmp_path / name, seed) for seed, name in enumerate(names)]
    methods = ("--algorithms", "gm", "--approaches", "keep", "--against", "gm/each-value")
    one, two = tmp_path / "one", tmp_path / "two"
    output = invoke(*tables, *methods, "--out", one).stdout
    assert dagger("compare", *tables, *methods, "--out", two, ranks=2).stdout == output.replace(
        str(one), str(two)
    )
    files = [path.name for path in one.iterdir() if path.suffix in (".csv", ".md", ".tex")]
    assert len(files) == 3 * 12
    assert all((one / name).read_bytes() == (two / name).read_bytes() for name in files)
    assert {json.loads(path.read_bytes())["stats"]["ranks"] for path in two.glob("runs/*/result.json")} == {2}

    assert [row["table"] for row in read(one / "nodes.csv")[:3]] == [*map(str, tables[:2]), "'=x_&<b>"]
    assert list(read(one / "gm-change.csv")[0]) == ["table", "gm/best-binary", "misclassification/keep"]
    assert sum(float(row["nodes"]) for row in read(one / "ranks.csv")[:3]) == pytest.approx(1 + 2 + 3)
    pictures = [*one.glob("*-ranks.svg"), *one.glob("fronts/*.svg")]
    assert [ElementTree.parse(path).getroot().tag[-3:] for path in pictures] == ["svg"] * (5 + 3 * 2)


def test_two_methods_are_tested_too(tmp_path):
    tables = [write_table(tmp_path / f"t{seed}.csv", seed, rows=90) for seed in range(6)]
    output = invoke(*tables, "--approaches", "mvd,gd", "--out", tmp_path / "out").stdout
    assert "In nodes, misclassification/mvd is better at level 0.05 than misclassification/gd." in output
    assert [float(row["nodes"]) for row in read(tmp_path / "out" / "ranks.csv")] == pytest.approx(
        [1, 2, 6, 2 / 2**6, 1.96 / 6**0.5], abs=1e-4
    )
    assert "(GM)" not in output  # merged tables have no errors
    invoke(tables[0], "--approaches", "mvd", "--out", tmp_path / "out")
    assert not [*tmp_path.glob("out/*ranks*"), *tmp_path.glob("out/*change*")]


def test_measurements_get_a_hint(tmp_path):
    (tmp_path / "m.csv").write_text("x,y\n" + "".join(f"{i}.5,{'ab'[i // 20]}\n" for i in range(40)))
    assert "--bins" in invoke(tmp_path / "m.csv", "--heuristics", "gini", "--out", tmp_path / "out").stderr


def test_a_signal_stops_it_and_a_time_limit_marks_what_was_cut(tmp_path):
    tables = [write_table(tmp_path / "easy.csv", 0), write_table(tmp_path / "hard.csv", 0, 400, 30)]
    out = tmp_path / "out"
    command = ("compare", *tables, "--algorithms", "gm", "--splits", "best-binary", "--out", out)
    process = start(*command)
    try:
        wait_for(lambda: list(out.glob("runs/hard*/result.json")) or process.poll() is not None)
    finally:
        process.send_signal(signal.SIGUSR1)
    assert "repeat the command" in finish(process, status=75).stderr
    assert not (out / "nodes.csv").exists()
    (easy,) = out.glob("runs/easy*/result.json")
    written = easy.stat().st_mtime_ns
    assert "Repeat the command to go on" in dagger(*command, "--time-limit", 1).stdout
    assert easy.stat().st_mtime_ns == written
    assert [row["not exact"] for row in read(out / "nodes.csv")[:2]] == ["", "all"]


@pytest.mark.parametrize(
    "words, message",
    [
        ("--splits binary", "--splits takes best-binary"),
        ("--against gm", "gm/best-binary, gm/each-value"),
        ("--heuristics gini --max-depth 2", "algorithm U has no limits"),
        ("--algorithms least-depth --max-nodes 5", "--max-nodes"),
        ("./t.csv", "given twice"),
        ("other.csv --drop x3", "other.csv.*x3"),
    ],
)
def test_bad_input_is_refused_before_any_work(tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / "t.csv", 0)
    write_table(tmp_path / "other.csv", 0, attributes=2)
    with pytest.raises(InputError, match=message):
        invoke("t.csv", *words.split())
    assert not (tmp_path / "runs").exists()
