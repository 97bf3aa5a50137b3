import pickle
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import dagger
from dagger.options import SearchOptions
from dagger.result.store import save_result
from dagger.table.example import balance_scale
from tests import naive
from tests.forests import HOSTILE, hostile_table, result_of
from tests.tools import mpirun

FRAME = pd.DataFrame(
    {
        "income": [18, 21, 24, 26, 31, None, 45, 52],
        "housing": ["rent", "rent", "own", "family", "own", "rent", "rent", "family"],
        "outcome": ["no", "no", "yes", "no", "yes", "no", "yes", "yes"],
    }
)


def python(code, *launcher):
    done = subprocess.run(
        [*launcher, sys.executable, "-c", code], capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing_loads_nothing_and_solving_needs_no_mpi():
    printed = python(
        "import sys, dagger; assert 'numpy' not in sys.modules\n"
        "sys.modules.update(mpi4py=None, sklearn=None)\n"
        "print(dagger.solve({'x': [1, 2, 3], 'y': list('aab')}).points())\n"
        "try: dagger.DaggerClassifier\nexcept ImportError as error: print(error)"
    )
    assert "[{'nodes': 1, 'errors': 1}, {'nodes': 3, 'errors': 0}]" in printed and "[sklearn]" in printed


def test_every_kind_of_source_gives_the_same_trees(tmp_path):
    FRAME.to_csv(tmp_path / "loans.csv", index=False)
    results = [
        dagger.solve(FRAME),
        dagger.solve(tmp_path / "loans.csv", target="outcome"),
        dagger.solve(FRAME.drop(columns="outcome"), FRAME["outcome"], sample_weight=[1] * 8),
        dagger.solve(dagger.read_table(FRAME), fronts="gm", time_limit="5m", memory_limit="2G"),
    ]
    assert len({result.tree("best").export("rules") for result in results}) == 1
    assert all(result.exact for result in results) and "lm" not in results[-1].fronts
    assert results[0].tree("best").predict(FRAME.iloc[:, ::-1]).tolist() == FRAME["outcome"].tolist()


def test_options_reach_the_search():
    table = naive.random_table(5, rows=14, attributes=4)
    result = dagger.solve(table, splits="each-value", max_depth=2)
    assert result.options == SearchOptions(splits="each-value", max_depth=2)
    assert result.fronts["gm"].measures.depth.max() <= 2
    assert dagger.solve(FRAME, by="nodes").tree().nodes == dagger.solve(FRAME).tree("best").nodes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_dept": 3}, "did you mean 'max_depth'"),
        ({"splits": "oak"}, "oak"),
        ({"fronts": "gm,oak"}, "oak"),
        ({"max_depth": -1}, "depth"),
        ({"max_nodes": 2.5}, "nodes"),
        ({"time_limit": "soon"}, "soon"),
        ({"target": "outcome"}, "encoded already"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(dagger.InputError, match=message):
        dagger.solve(dagger.read_table(FRAME), **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": [0.5 + row for row in range(8)]}, "looks continuous"),
        ({"y": pd.Series(range(8)) / 7}, "looks continuous"),
        ({"y": "decision"}, "a value for each row"),  # eight letters are not eight rows
        ({"bins": "3"}, "whole number"),
        ({"class_weight": 5}, "balanced"),
    ],
)
def test_bad_table_options_are_refused(options, message):
    with pytest.raises(dagger.InputError, match=message):
        dagger.read_table(FRAME, **options)


def test_rows_and_options_as_python_has_them():
    result = dagger.solve(FRAME, target=np.int64(3), ordered={"housing": "rent,family,own"})
    tree, records = result.tree("best"), FRAME.to_dict("records")
    assert tree.predict(records).tolist() == FRAME["outcome"].tolist()
    assert [tree.predict(row).item() for row in records] == FRAME["outcome"].tolist()
    with pytest.raises(dagger.InputError, match="differ in length"):
        tree.predict({"income": [1, 2, 3], "housing": "own"})


def test_results_are_saved_loaded_and_pickled(tmp_path):
    result = dagger.solve(FRAME, out=tmp_path / "run")
    result.save(tmp_path / "copy")
    for other in (
        dagger.load(tmp_path / "run"),
        dagger.load(tmp_path / "copy"),
        pickle.loads(pickle.dumps(result)),
    ):
        assert other.summary() == result.summary() and (other.predict(FRAME) == result.predict(FRAME)).all()
    assert (tmp_path / "run" / "report.html").exists() and (tmp_path / "copy" / "report.html").exists()
    with pytest.raises(dagger.InputError, match="already holds a result"):
        result.save(tmp_path / "copy")


def test_the_notebook_view_keeps_text_as_text(tmp_path):
    save_result(result_of(hostile_table(), limits=list(HOSTILE)), tmp_path)
    parser, tags, texts = HTMLParser(), [], []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(dagger.load(tmp_path)._repr_html_())
    assert tags.count("svg") == 3 and "table" in tags and not {"script", "img"} & set(tags)
    assert HOSTILE[0] in texts


def test_each_half_of_a_users_communicator_solves_its_own_table():
    expected = [dagger.solve(balance_scale(), max_depth=depth).tree().errors for depth in (1, 2)]
    code = (
        "from mpi4py import MPI; import dagger; from dagger.table.example import balance_scale\n"
        "half = MPI.COMM_WORLD.rank // 2; comm = MPI.COMM_WORLD.Split(half)\n"
        "try: dagger.solve('absent.csv', comm=comm)\n"
        "except dagger.InputError: table = None if comm.rank else balance_scale()\n"
        "errors = MPI.COMM_WORLD.gather(dagger.solve(table, max_depth=half + 1, comm=comm).tree().errors)\n"
        "if errors: print(errors)"
    )
    printed = python(code, *mpirun(3))
    assert printed.strip() == str([expected[0], *expected])
