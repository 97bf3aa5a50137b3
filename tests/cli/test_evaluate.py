import json
import shlex

import pytest
from click.testing import CliRunner

from dagger.cli.main import commands
from dagger.errors import InputError
from tests.cli.test_compare import read, write_table
from tests.tools import dagger


def invoke(*arguments):
    return CliRunner().invoke(
        commands, list(map(str, arguments)), standalone_mode=False, catch_exceptions=False
    )


def test_two_ranks_give_what_one_does(tmp_path):
    command = ("evaluate", write_table(tmp_path / "t.csv", 0), "--folds", 2, "--json", "--time-limit", "1d")
    record = json.loads(invoke(*command, "--out", tmp_path / "one").stdout)
    assert json.loads(dagger(*command, "--out", tmp_path / "two", ranks=2).stdout) == record
    assert record["exact"] and record == json.loads((tmp_path / "two" / "evaluation.json").read_bytes())
    rows = read(tmp_path / "two" / "evaluation.csv")
    assert [float(row["CART"]) for row in rows] == [size["cart"] for size in record["sizes"]]
    assert [int(row["at most nodes"]) for row in rows if row["note"]] == [record["recommended"]["nodes"]]


def test_a_table_out_of_reach_ends_by_default(tmp_path, monkeypatch):
    monkeypatch.setattr("dagger.cli.evaluate._DEFAULT_SECONDS", 0.1)
    table = write_table(tmp_path / "hard.csv", 0, 400, 30)
    output = invoke("evaluate", table, "--folds", 2, "--out", tmp_path / "out").stdout
    assert "not exact" in output and "Repeat the command to go on" in output and "Recommended" in output


def test_the_command_that_it_gives_shows_the_recommended_tree(tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("x,y\n" + "".join(f"{x},{'ab'[x > 6]}\n" for x in range(14)))
    output = invoke(
        "evaluate", table, "--test", table, "--time-limit", "1d", "--out", tmp_path / "a b"
    ).stdout
    assert "at most 3 nodes, with 0.00% errors on 14 held-out rows" in output
    assert "x < 6.5" in invoke(*shlex.split(output.split("python -m dagger ")[1].splitlines()[0])).stdout
    with pytest.raises(InputError, match="leave out --folds"):
        invoke("evaluate", table, "--test", table, "--folds", 3)
