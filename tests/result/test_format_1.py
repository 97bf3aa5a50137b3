"""A result that version 0.1.0 saved must keep opening. The folder is never made again.

It is `run --ordered size=S,M,L --fronts gm,lm,depth-errors` on the first 60 rows of predicted.csv, which
were generated. best.txt and the last column are what `show` and `predict` gave for `--tree best`.
"""

import csv
import json
import re
from pathlib import Path

import dagger
from dagger.report.page import report_html
from dagger.result.store import result_record
from dagger.tree.export.text import SHARES_NOTE

FOLDER = Path(__file__).parents[1] / "fixtures" / "result-1"
ROWS = FOLDER / "predicted.csv"


def column(name):
    with ROWS.open(encoding="utf-8") as file:
        return [row[name] for row in csv.DictReader(file)]


def test_it_opens_whole():
    result, saved = dagger.load(FOLDER), json.loads((FOLDER / "result.json").read_text())
    record = result_record(result)
    for key in ("exact", "table", "default_tree", "trees", "fronts", "stats", "identity", "versions"):
        assert record[key] == saved[key]
    text = result.tree("best").export().replace(f"{SHARES_NOTE}\n", "")  # 0.1.0 printed no shares
    assert re.sub(r"(errors?\)): .*", r"\1", text) == (FOLDER / "best.txt").read_text(encoding="utf-8")
    assert "exact among best-binary trees" in result.summary()
    assert result.identity in report_html(result)


def test_it_predicts_as_before():
    result = dagger.load(FOLDER)
    assert result.tree("best").predict(ROWS).tolist() == column("prediction")
    for front in result.fronts.values():
        for tree in front:
            assert (tree.predict(ROWS)[:60] != column("class")[:60]).sum() == tree.errors
