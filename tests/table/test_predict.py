"""`predict` with a saved tree: the parsing state, unseen values, its options and its output."""

import os
import pty
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner

import dagger
from dagger.cli.predict import command
from dagger.errors import InputError, UnseenValueWarning

DECIMAL_COMMAS = "income\tstatus\n1.250,50\tlate\n980,00\tlate\n2.100\tpaid\n760,20\tlate\n3.400,75\tpaid\n"
MEMBERS = "member,town,status\nyes,Oslo,paid\nno,Oslo,late\nyes,Rome,paid\nno,Rome,late\n"


@pytest.fixture
def save_result(write, tmp_path):
    def solve_and_save(content):
        dagger.solve(write(content), max_nodes=3).save(tmp_path / "result")
        return tmp_path / "result"

    return solve_and_save


def predict_with_export(tree, rows):
    module = {}
    exec(tree.export("python"), module)
    return [module["predict"](row) for row in rows]


def test_the_decimal_mark_is_saved(save_result, write):
    tree = dagger.load(save_result(DECIMAL_COMMAS)).tree()
    assert tree.predict(write("income\tnote\n2.100\ta\n3.000\tb\n")).tolist() == ["paid", "paid"]
    assert tree.predict(write("income,note\n2.100,a\n")).tolist() == ["paid"]
    assert predict_with_export(tree, [{"income": "2.100"}, {"income": "3.000"}]) == ["paid", "paid"]
    assert tree.predict(write("income\n2.100\n2100.5\n")).tolist() == ["late", "paid"]
    assert tree.predict(write("income\n2.100\n"), decimal=".").tolist() == ["late"]


@pytest.mark.parametrize(
    "cells",
    [("8:15", "9:40", "10:05", "1:30 pm"), ("2022-11", "2022-12", "2023-01", "2023-02"), ("", "", "x", "x")],
)
def test_predict_and_the_export_separate_the_training_rows(save_result, cells):
    expected = ["a", "a", "b", "b"]
    content = "x,class\n" + "".join(f"{cell},{label}\n" for cell, label in zip(cells, expected, strict=True))
    tree = dagger.load(save_result(content)).tree()
    assert tree.predict({"x": list(cells)}).tolist() == expected
    assert predict_with_export(tree, [{"x": cell} for cell in cells]) == expected


def test_the_export_distinguishes_declared_values():
    frame = pd.DataFrame({"x": pd.Categorical(["1", "1.0", "2"]), "class": ["a", "b", "a"]})
    tree = dagger.solve(frame, max_nodes=3).tree()
    assert (
        predict_with_export(tree, frame.to_dict("records")) == tree.predict(frame).tolist() == ["a", "b", "a"]
    )


def test_source_names_are_saved(save_result):
    schema = dagger.load(save_result('"monthly  income ",plain,class\n1,1,a\n2,1,b\n')).tree().schema
    assert [attribute.source_name for attribute in schema.attributes] == ["monthly  income ", "plain"]


def test_unseen_values_of_tested_attributes_are_reported(save_result, write):
    directory, path = (
        save_result(MEMBERS),
        write("member,town\nY,Bern\nN,Bern\nY,Bern\nyes,Bern\n", "new.csv"),
    )
    result = CliRunner().invoke(command, [str(directory), str(path)])
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 5)
    assert "'member' has values that the training table lacks, in 3 of 4 rows: 'Y', 'N'" in result.stderr
    assert "town" not in result.stderr
    with pytest.warns(UnseenValueWarning, match="'member'.*3 of 4 rows") as caught:
        dagger.load(directory).predict(path)
    assert [warning.filename for warning in caught] == [__file__]


def test_training_options_are_rejected(save_result, write):
    directory, path = save_result(MEMBERS), write(MEMBERS)
    result = CliRunner().invoke(command, [str(directory), str(path), "--bins", "2"])
    assert result.exit_code == 2 and "No such option" in result.stderr
    with pytest.raises(InputError, match="'bins' is not an option for new rows"):
        dagger.load(directory).predict(path, bins=2)


def test_control_characters_do_not_reach_a_terminal(save_result, write):
    directory = save_result(MEMBERS.replace("paid", "paid\x1b[2J"))
    path = write("member,town,\x1b[1m\nyes,Oslo,\x9b2J\n\x1b[2J,Oslo,\n", "new.csv")
    reader, terminal = pty.openpty()
    arguments = [sys.executable, "-m", "dagger", "predict", directory, path]
    subprocess.run(arguments, stdout=terminal, stderr=terminal, check=True)
    output = os.read(reader, 1 << 16).decode()
    os.close(reader)
    os.close(terminal)
    assert "paid\\x1b[2J" in output and "Warning" in output
    assert "\x1b" not in output and "\x9b" not in output
