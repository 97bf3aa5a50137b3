import csv
import io
import json
import os
import pty
import random
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from dagger.errors import ExportWarning
from dagger.report import predictions
from dagger.report.predictions import as_text
from dagger.result.store import save_result
from dagger.table.apply import read_rows
from dagger.table.schema import Attribute
from dagger.tree.tree import EXPORTS
from tests.forests import noise_table, plain_table, result_of

# The command line, in a process that cannot load what these commands must not need.
WITHOUT_ENGINE = "import sys; sys.modules.update(mpi4py=None, numba=None); import dagger.__main__"


def dagger(*arguments, status=0):
    done = subprocess.run([sys.executable, "-c", WITHOUT_ENGINE, *map(str, arguments)], capture_output=True)
    assert done.returncode == status, done.stderr
    return (done.stderr if status else done.stdout).decode()


@pytest.fixture(scope="module")
def result():
    return result_of(plain_table())


@pytest.fixture
def folder(result, tmp_path):
    save_result(result, tmp_path)
    return tmp_path


@pytest.mark.parametrize("form", EXPORTS)
def test_show_prints_each_form(result, folder, form):
    assert dagger("show", folder, "--tree", "best", "--as", form) == result.trees["best"].export(form)


def test_show_passes_sql_options_and_prints_warnings(tmp_path):
    result = result_of(
        noise_table([Attribute("x", "numeric", np.arange(4.0), 0, decimal_mark=",")], "ab"), sizes=[5]
    )
    save_result(result, tmp_path)
    arguments = ["show", tmp_path, "--as", "sql", "--dialect", "MySQL", "--decision", "b"]
    process = subprocess.run(
        [sys.executable, "-c", WITHOUT_ENGINE, *arguments], capture_output=True, text=True
    )
    with pytest.warns(ExportWarning, match="column 'x': it has decimal commas") as caught:
        assert process.stdout == result.tree().export("sql", dialect="mysql", decision="b")
    assert process.stderr == f"Warning: {caught[0].message}\n"


@pytest.mark.parametrize("arguments", [["show", ".", "--as", "sql"], ["predict", ".", "new.csv"]])
def test_control_characters_are_escaped_on_a_terminal(tmp_path, arguments):
    attribute = Attribute("\x1b[1m", "categorical", ("\x1b[2J", "b"), 0)
    save_result(result_of(noise_table([attribute], ["\x1b[31m", "\x1b[32m"]), sizes=[3]), tmp_path)
    (tmp_path / "new.csv").write_text("\x1b[1m,note\n\x1b[2J,a\nb,c\n")
    controller, terminal = pty.openpty()
    command = [sys.executable, "-c", WITHOUT_ENGINE, *arguments]
    subprocess.run(command, stdout=terminal, stderr=terminal, cwd=tmp_path, check=True)
    os.close(terminal)
    with os.fdopen(controller, "rb", buffering=0) as screen:
        output = screen.read(4096)
    assert rb"\x1b[2" in output and b"\x1b" not in output


def test_show_picks_trees(result, folder):
    assert dagger("show", folder) == result.tree().export()
    assert (
        json.loads(dagger("show", folder, "--front", "greedy", "--nodes", 10, "--as", "json"))["nodes"] == 9
    )
    assert dagger("show", folder, "--tree", "oak", status=2).startswith(
        "Error: this result has no tree 'oak'"
    )
    assert "not a folder with a result.json" in dagger("show", folder / "absent", status=2)


def test_predict_keeps_every_row_and_column(result, folder):
    records = [
        ["count", "=note", "size", "prediction", "colour", "width"],
        ["-3", "=1+1", "small", "old", "red", "0.15"],
        ["", "two\nlines, and a comma", "", "-", "purple", ""],
        ["14", "@home", "huge", "+2", "blue", "9"],
    ]
    with (folder / "new.csv").open("w", newline="") as file:
        csv.writer(file).writerows(records)
    tree = result.trees["best"]
    expected = tree.predict({name: cells for name, *cells in zip(*records, strict=True)}).tolist()

    def predicted(*options):
        printed = dagger("predict", folder, folder / "new.csv", "--tree", "best", *options)
        return list(csv.reader(io.StringIO(printed, newline="")))

    header, *rows = predicted()
    assert header == ["count", "'=note", "size", "prediction (input)", "colour", "width", "prediction"]
    assert [row[-1] for row in rows] == expected
    assert [row[1] for row in rows] == ["'=1+1", records[2][1], "'@home"]
    header, *rows = predicted("--raw", "--probabilities")
    assert [row[:6] for row in rows] == records[1:] and header[6:] == [
        "p(keep)",
        "p(mend)",
        "p(scrap)",
        "prediction",
    ]
    assert [sum(map(float, row[6:9])) for row in rows] == pytest.approx([1, 1, 1], abs=1e-5)


def test_predict_names_a_missing_column(folder):
    (folder / "new.csv").write_text("count,size,width\n1,small,2\n")
    assert "'colour'" in dagger("predict", folder, folder / "new.csv", status=2)


def test_only_formulas_are_marked_as_text():
    for cell in ("-1.5", "+3", "-1e-9", "-1,5", "+", "--", "a=b", "<=50K", ""):
        assert as_text(cell) == cell
    for cell in ("=A1", "+A1", "-1+A1", "@SUM(A1)", "\t=1", "-2-3"):
        assert as_text(cell) == f"'{cell}"


def test_report_writes_the_page_and_the_plots(folder):
    for _ in range(2):  # the second call replaces the first one's files
        assert len(dagger("report", folder).splitlines()) == 5
    assert "The result is exact" in (folder / "report.html").read_text()
    for front in ("gm", "lm"):
        assert (folder / f"front-{front}.png").read_bytes().startswith(b"\x89PNG")
        assert (
            f"{front.upper()} front" in ElementTree.parse(folder / f"front-{front}.svg").getroot().itertext()
        )


def test_any_cell_comes_back_from_predict(result, monkeypatch):
    monkeypatch.setattr(predictions, "_BATCH", 5000)
    draw, tree = random.Random(0), result.tree()
    notes = ["".join(draw.choices("-+=@'\",\r\n .19eé٣", k=draw.randrange(9))).strip() for _ in range(30_000)]
    others = {"count": 1, "size": "small", "colour": "red", "width": 2}
    rows = read_rows(
        {"note": notes} | {name: [cell] * len(notes) for name, cell in others.items()}, tree.schema
    )
    for raw in (False, True):
        text = "\n".join(predictions.prediction_lines(tree, rows, raw=raw))
        printed = [row[0] for row in csv.reader(io.StringIO(text, newline=""))]
        assert printed[1:] == (notes if raw else list(map(as_text, notes)))
