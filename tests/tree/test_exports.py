"""Exported code is run, and must predict what the tree predicts."""

import datetime
import json
import math
import operator
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

from dagger.errors import InputError
from dagger.table.schema import Attribute
from dagger.tree.tree import EXPORTS
from dagger.wording import printable
from tests.forests import (
    HOSTILE,
    chain_tree,
    grow,
    hostile_table,
    random_tree,
    table_of,
)
from tests.tools import require
from tests.tree.samples import DAY, draw_records, make_mixed_table, run_python


def run_json(tree, records):
    nodes, signs = (
        json.loads(tree.export("json"))["tree"],
        {"<": operator.lt, ">=": operator.ge, "=": operator.eq},
    )

    def takes(branch, cell):
        if cell is None or cell == "":
            return branch["missing"]
        if "values" in branch:
            return str(cell).strip() in branch["values"]
        tests = [signs[sign](cell, amount) for sign, amount in branch["compare"].items()]
        return all(tests) if tests else not branch["missing"]

    def decide(record, node):
        while taken := [each for each in node.get("branches", ()) if takes(each, record[node["attribute"]])]:
            (branch,) = taken
            node = nodes[branch["node"]]
        return node["decision"]

    return [decide(record, nodes[0]) for record in records]


def assert_exports_predict_alike(tree, count=300):
    records, rows = draw_records(tree, count)
    assert run_python(tree, records) == run_json(tree, records) == tree.predict(rows).tolist()
    assert run_python(tree, records, "apply") == tree.apply(rows).tolist()
    shares = [list(each.values()) for each in run_python(tree, records, "predict_proba")]
    assert shares == tree.predict_proba(rows).tolist()


@pytest.mark.parametrize("seed", range(18))
def test_exports_predict_what_the_tree_predicts(seed):
    assert_exports_predict_alike(random_tree(make_mixed_table(seed), seed, 1 + 6 * seed)[0])


def test_python_reads_the_training_files_date_formats():
    days = np.array(["1955-02-01", "1999-12-31", "2024-01-02"], "datetime64[s]").astype(float)
    attribute = Attribute("x", "date", days, 0, date_formats=("%d/%m/%y",), century_start=1930)
    tree = random_tree(table_of([attribute], [range(3)], range(3), "abc"), 0, each_value=1)[0]
    cells = ["01/02/55", "31/12/99", "02/01/24", "2024-01-02T01:00+01:00", datetime.date(1999, 12, 31)]
    assert run_python(tree, [{"x": cell} for cell in cells]) == list("abccb")


def test_hostile_text_stays_text_in_code():
    assert_exports_predict_alike(random_tree(hostile_table(), 0)[0])


def test_a_very_deep_tree_is_exported_in_every_form():
    tree = chain_tree(1200)[1][0]
    assert_exports_predict_alike(tree, count=20)
    assert all(len(tree.export(form)) < 800 * tree.nodes for form in EXPORTS.keys() - {"sql"})
    assert len(tree.export("sql", dialect="sqlite")) < 600 * tree.nodes
    assert "IF x < 7.5 AND x >= 6.5 THEN class = odd (1 row, 0 errors):" in tree.export("rules")


def test_text_and_rules_use_the_tables_own_words():
    attributes = [
        Attribute("size", "ordered", ("small", "medium", "large"), 1),
        Attribute("sold", "date", DAY * np.array([-math.inf, 0, 2]), 0),
    ]
    table = table_of(attributes, [[0, 0, 0, 1, 2], [0, 1, 2, 1, 1]], [0, 0, 1, 1, 1], ("no", "yes"))
    splits = {1: (0, [[0], [1, 2]], True), 3: (1, [[0, 1], [2]], True)}
    tree = grow(table, lambda _, nodes: splits[nodes])[0]
    assert str(tree).splitlines() == [
        "all rows (5 rows, most often yes)",
        "+- size <= small (3 rows, most often no)",
        "|  +- (sold < 1970-01-02 or missing) -> no (2 rows, 0 errors): no = 100% [34-100]",
        "|  +- sold >= 1970-01-02 -> yes (1 row, 0 errors): yes = 100% [21-100]",
        "+- size > small -> yes (2 rows, 0 errors): yes = 100% [34-100]",
        "",
        "A leaf lists each decision's share of its training rows [95% confidence interval].",
        "Missing cells count as: size = medium",
    ]
    assert tree.export("rules").splitlines()[1] == (
        "IF size <= small AND sold >= 1970-01-02 THEN class = yes (1 row, 0 errors): yes = 100% [21-100]"
    )
    with pytest.raises(InputError, match="not as 'pdf'"):
        tree.export("pdf")


def svg_text(svg):
    root = ElementTree.fromstring(svg)
    assert not root.findall(".//{*}script") and not root.findall(".//{*}img")
    return re.sub(r"\s", "", "".join(each.text or "" for each in root.findall(".//{*}text")))


def test_hostile_text_stays_text_for_readers():
    tree = random_tree(hostile_table(), 0)[0]
    for form in ("text", "rules", "dot", "svg"):
        assert tree.export(form).replace("\n", "").isprintable()
    require(shutil.which("dot"), "needs Graphviz's dot")
    laid_out = subprocess.run(
        ["dot", "-Tsvg"], input=tree.export("dot").encode(), capture_output=True, check=True
    )
    for svg in (tree.export("svg"), laid_out.stdout):
        assert all(printable(each).replace(" ", "") in svg_text(svg) for each in HOSTILE)
