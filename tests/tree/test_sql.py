"""The SQL export runs on real databases, on imported CSV files, and must return what `predict` returns.

MySQL is tested too if $DAGGER_TEST_MYSQLD is the path of its server.
"""

import csv
import os
import random
import warnings
from dataclasses import replace

import numpy as np
import pytest
import sqlglot
from sqlglot import exp

from dagger.errors import ExportWarning, InputError
from dagger.table.options import MISSING_RULES, TableOptions
from dagger.table.read import read_table
from dagger.table.schema import Attribute
from dagger.tree.export.dialects import DIALECTS
from tests.forests import HOSTILE, chain_tree, grow, hostile_table, noise_table, random_tree, table_of
from tests.tree.databases import DuckDB, SQLite, start_mysql, start_postgresql
from tests.tree.samples import draw_records, make_mixed_table, run_python

MYSQLD = os.environ.get("DAGGER_TEST_MYSQLD")
pytestmark = pytest.mark.filterwarnings("ignore::dagger.errors.ExportWarning")


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql", *["mysql"] * bool(MYSQLD)])
def database(request, tmp_path_factory):
    if request.param in ("sqlite", "duckdb"):
        yield SQLite(tmp_path_factory.mktemp("sqlite")) if request.param == "sqlite" else DuckDB()
    else:
        with start_postgresql() if request.param == "postgresql" else start_mysql(MYSQLD) as server:
            yield server


def write_csv(path, records):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [*records[0], "filler"], restval="x", lineterminator="\n")
        writer.writeheader()
        writer.writerows(records)
    return path


def list_dialects(database, portable=True):
    return [database.dialect, *["portable"] * (portable and database.dialect != "mysql")]


def assert_selects(database, tree, expected, portable=True):
    for dialect in list_dialects(database, portable):
        assert database.select(tree.export("sql", dialect=dialect)) == expected, dialect


def assert_matches_predict(database, tree, path, types=None, portable=True):
    expected = tree.predict(path).tolist()
    assert len(set(expected)) > 1
    with path.open(newline="", encoding="utf-8") as file:
        assert run_python(tree, csv.DictReader(file)) == expected
    database.load_csv(path, types or {})
    assert_selects(database, tree, expected, portable)


def fit_column(path, cells, name="x", **options):
    """Write the column to `path`, and return trees that give each distinct value a decision of its own."""
    write_csv(path, [{name: cell, "y": f"d{index}"} for index, cell in enumerate(cells)])
    table = read_table(path, TableOptions(target="y", drop="filler", **options))
    return [random_tree(table, 0, each_value=share)[0] for share in (0, 1)]


@pytest.mark.parametrize("seed", range(9))
def test_random_trees(database, tmp_path, seed):
    tree = random_tree(make_mixed_table(seed), seed, 1 + 14 * seed)[0]
    records, rows = draw_records(tree, 200)
    database.load_csv(write_csv(tmp_path / "t.csv", records), {})
    assert_selects(database, tree, tree.predict(rows).tolist())


@pytest.mark.parametrize("seed", range(3))
def test_messy_cells(database, tmp_path, seed):
    cells = {
        "age": ([1, 2, 5, 9, -999, None], [-999.0, 3.5, "NaN", "?", " 7 ", "unknown"]),
        "city": (
            ["Oslo", "New York", "Évry", "unknown", "NA"],
            ["OSLO.", " new  york", "ÉVRY", "Rome", None],
        ),
        "paid": (["True", "False", None], ["TRUE", "false", 1, 0]),
        "doors": (["2", "4", "5", "NA"], [2, 4.0, 3, -999]),
        "size": (["S", "M", "L", "unknown"], ["m", None]),
    }
    rng = random.Random(seed)
    columns = {name: rng.choices(seen, k=200) for name, (seen, _) in cells.items()}
    options = TableOptions(
        missing_values="-999,unknown", categorical="doors", ordered="size=S,M,L", missing=MISSING_RULES[seed]
    )
    tree = random_tree(read_table(columns, options, rng.choices("abc", k=200)), seed)[0]
    records = [{name: rng.choice(seen + new) for name, (seen, new) in cells.items()} for _ in range(300)]
    assert run_python(tree, records) == tree.predict(records).tolist()
    assert_matches_predict(database, tree, write_csv(tmp_path / "t.csv", records))
    invalid_records = [records[0] | {"size": "XL"}, records[0] | {"age": "12 years"}]
    database.load_csv(write_csv(tmp_path / "t.csv", invalid_records), {})
    assert_selects(database, tree, [None, None])
    for record in invalid_records:
        with pytest.raises(ValueError, match="'XL' is not one of|12"):
            run_python(tree, [record])


COLUMNS = {
    "missing numbers": (["10", "20", "", "NaN", "25", "30", "40"], {}),
    "missing as a value": (["10", "", "NaN", "-5", "30"], {"missing": "category"}),
    "decomposed accents": (["cafe\u0301", "cafe", "péso", "peso", "Évry"], {}),
    "yes and no": (["yes", "no", "", "yes"], {}),
    "t and f": (["t", "f", "f"], {}),
    "case": (["a", "A", "b", "c."], {"case": "keep"}),
    "spaces": (["New  York", "Los\xa0Angeles", " Oslo ", "NewYork"], {}),
    "numeric categories": (["1.50", "2", "0.25", "10"], {"categorical": "x"}),
    "leading zeros": (["01", "02", "1", "010"], {"categorical": "x"}),
    "thousands": (["1,250.50", "$980", "2,100", "12%"], {}),
    "dates": (["2024-01-31", "2024-02-01", "", "2023-12-31", "1900-01-01"], {"missing_values": "1900-01-01"}),
    "timestamps": (["2024-01-31T10:00:00", "2024-01-31 10:00:01", "2024-01-31", "2024-01-31 09:59"], {}),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_column_contents(database, tmp_path, name):
    cells, options = COLUMNS[name]
    for tree in fit_column(tmp_path / "t.csv", cells, **options):
        assert_matches_predict(database, tree, tmp_path / "t.csv")


def test_cells_that_need_a_dialect(database, tmp_path):
    offsets = ["2024-01-31T10:00:00+02:00", "2024-01-31T09:00:00Z", "2024-01-31T04:30:00-05:00"]
    for cells in (offsets, ["a\tb", "c\nd", "e\t", "\x1b[2Jf"]):
        for tree in fit_column(tmp_path / "t.csv", cells):
            assert_matches_predict(database, tree, tmp_path / "t.csv", portable=False)
            assert tree.export("sql", dialect=database.dialect).replace("\n", "").isprintable()


@pytest.mark.parametrize("name", ["monthly  income ", "two\nlines", "a\tb", "cafe\u0301", 'a"b`c]', "select"])
def test_source_column_names(database, tmp_path, name):
    if database.dialect == "mysql":  # whose names cannot end with a space, nor LOAD DATA skip such a header
        name = name.rstrip().replace("\n", "\t")
    tree = fit_column(tmp_path / "t.csv", [10, 20, 30], name)[0]
    assert_matches_predict(database, tree, tmp_path / "t.csv", portable=not name.endswith(" "))


@pytest.mark.parametrize(
    ("column_type", "training_cells", "new_cells", "options"),
    [
        ("REAL", ["0.6", "0.8", "0.1", "0.3"], ["0.7", "0.2", "0.45"], {}),
        ("DOUBLE PRECISION", ["0.1", "0.2", "0.7"], ["0.15", "0.14999999"], {}),
        ("NUMERIC(4,2)", ["1.5", "2", "0.25"], [], {"categorical": "x"}),
        ("INTEGER", ["01", "02", "10"], [], {"categorical": "x"}),
        ("DATE", ["2024-01-01", "2024-01-02", "2024-01-04"], ["2024-01-03"], {}),
        ("TIMESTAMP", ["2024-01-01", "2024-01-02", "2024-01-04"], ["2024-01-01 12:00:00"], {}),
    ],
)
def test_typed_columns(database, tmp_path, column_type, training_cells, new_cells, options):
    trees = fit_column(tmp_path / "t.csv", training_cells, **options)
    path = write_csv(tmp_path / "new.csv", [{"x": cell} for cell in training_cells + new_cells])
    database.load_csv(path, {"x": column_type})
    for tree in trees:
        assert_selects(database, tree, tree.predict(path).tolist())


def test_postgresql_types(tmp_path):
    with start_postgresql() as database:
        database.connection.execute("CREATE TYPE answer AS ENUM ('yes', 'no'); SET DateStyle = 'German'")
        for column_type, cells in (
            ("answer", ["yes", "no", ""]),
            ("boolean", ["yes", "no", ""]),
            ("float8", ["1", "NaN", "", "5", "9"]),
            ("timestamptz", ["2024-01-31T10:00:00+02:00", "2024-01-31T09:00:00Z", "2024-01-31T09:30:00Z"]),
        ):
            for tree in fit_column(tmp_path / "t.csv", cells):
                types, portable = {"x": column_type}, column_type != "timestamptz"
                assert_matches_predict(database, tree, tmp_path / "t.csv", types, portable)
        assert database.select(tree.export("sql")) == [None] * 3


@pytest.mark.parametrize(
    "options", [{"categorical": "x"}, *({"ordered": f"x=2,4,5{end}"} for end in ("", ",more", ",NA"))]
)
def test_every_spelling_of_not_a_number(database, tmp_path, options):
    table = read_table({"x": list("22455")}, TableOptions(**options), list("aabcc"))
    table = replace(table, weights=np.array([1, 1, 1, 9, 9]))  # so the root's decision is not the fill's
    tree = grow(table, lambda rows, _: (0, [[0], [1, 2]], True) if len(rows) == 5 else None)[0]
    records = [{"x": cell} for cell in ("NaN", "nan", "NAN", "Nan", "NA", "na")]
    expected = list("aaaacc" if "NA" in options.get("ordered", "") else "aaaaaa")
    assert tree.predict(records).tolist() == run_python(tree, records) == expected
    database.load_csv(write_csv(tmp_path / "t.csv", records), {})
    assert_selects(database, tree, expected)


def test_decimal_commas(database, tmp_path):
    (tmp_path / "t.tsv").write_text("x\ty\n1.250,50\ta\n980,00\tb\n2.100\tc\n3.400,75\td\n")
    tree = random_tree(read_table(tmp_path / "t.tsv"), 0, each_value=0)[0]
    records = [{"x": cell} for cell in ("2.100", "3.400", "980", "1.250,5")]
    assert run_python(tree, [*records, {"x": 2.125}]) == list("cdbab")
    database.load_csv(write_csv(tmp_path / "t.csv", records), {})
    assert_selects(database, tree, list("cdba"), portable=False)
    database.load_csv(write_csv(tmp_path / "t.csv", [{"x": 2.125}, {"x": 2100}]), {"x": "DOUBLE PRECISION"})
    assert_selects(database, tree, list("bc"))


@pytest.mark.parametrize("each_value", [0, 1])
def test_times_of_day(database, tmp_path, each_value):
    attribute = Attribute("x", "time", np.array([0, 34200, 36000, 36001.5, 82800]), 2)
    tree = random_tree(table_of([attribute], [range(5)], range(5), "abcde"), 0, each_value=each_value)[0]
    records = [{"x": cell} for cell in ("00:00", "9:30", "10:00:00", "10:00:01.5", "23:00", "")]
    database.load_csv(write_csv(tmp_path / "t.csv", records), {})
    assert run_python(tree, records) == list("abcdec")
    assert_selects(database, tree, list("abcdec"))


def test_hostile_text_stays_text(database, tmp_path):
    tree = random_tree(hostile_table(), 0, 41)[0]
    records, rows = draw_records(tree, 100)
    database.load_csv(write_csv(tmp_path / "t.csv", records), {})
    assert_selects(database, tree, tree.predict(rows).tolist())


def test_deep_trees(database, tmp_path):
    tree = chain_tree(300)[1][0]
    assert_matches_predict(
        database, tree, write_csv(tmp_path / "t.csv", [{"x": x} for x in (0, 7, 150, 299)])
    )


def test_a_rule_with_hundreds_of_attributes(tmp_path):
    count, database = 260, SQLite(tmp_path)
    attributes = [Attribute(f"x{index}", "numeric", np.arange(2.0), 1) for index in range(count)]
    table = table_of(attributes, np.eye(count, count + 1), np.arange(count + 1) % 2, "ab")
    tree = grow(table, lambda rows, _: (rows[0], [[0], [1]], True))[0]
    records = [{f"x{index}": int(index == row) for index in range(count)} for row in (0, 1, 258, 259, 260)]
    database.load_csv(write_csv(tmp_path / "t.csv", records), {})
    assert database.select(tree.export("sql", dialect="sqlite")) == list("ababa")


def test_probabilities_and_leaf_ids(database, tmp_path):
    tree = random_tree(make_mixed_table(1), 1, 25)[0]
    records, rows = draw_records(tree, 100)
    database.load_csv(write_csv(tmp_path / "t.csv", records), {})
    shares = tree.predict_proba(rows)
    for options, expected in (
        ({"output": "leaf"}, tree.apply(rows)),
        ({"output": "probability"}, shares.max(axis=1)),
        ({"decision": "it's"}, shares[:, 2]),
    ):
        values = database.select(tree.export("sql", dialect=database.dialect, **options))
        assert list(map(float, values)) == expected.tolist()


@pytest.mark.parametrize(("dialect", "parser"), [("mysql",) * 2, ("sqlserver", "tsql"), ("bigquery",) * 2])
def test_other_dialects_parse(dialect, parser):
    for table in (make_mixed_table(1), hostile_table()):
        tree = random_tree(table, 0)[0]
        (case,) = sqlglot.parse(tree.export("sql", dialect=dialect), parser)
        names = {".".join(part.name for part in column.parts) for column in case.find_all(exp.Column)}
        assert isinstance(case, exp.Case) and names == {
            each.name for each in tree.outline().tested_attributes()
        }
        for inner in case.find_all(exp.Case, exp.Nullif, exp.Coalesce):
            nesting = 0
            while inner:
                inner, nesting = inner.find_ancestor(exp.Case, exp.Nullif, exp.Coalesce), nesting + 1
            assert nesting <= 10  # SQL Server's limit


@pytest.mark.parametrize("dialect", sorted(DIALECTS.keys() - {"portable"}))
def test_control_characters_in_values_are_escaped(dialect):
    table = noise_table([Attribute("x", "categorical", tuple(sorted(HOSTILE)), 0)], HOSTILE)
    assert random_tree(table, 0)[0].export("sql", dialect=dialect).replace("\n", "").isprintable()


NUMBER = Attribute("x", "numeric", np.array([1.0, 2.0]), 0)
DATE = Attribute("x", "date", np.array([0.0, 3600.0]), 0)


@pytest.mark.parametrize(
    ("attribute", "dialect", "reason"),
    [
        (NUMBER, "portable", None),
        (DATE, "postgresql", None),
        (DATE, "portable", "UTC offset"),
        (DATE, "mysql", "time zone"),
        (replace(DATE, date_formats=("%d/%m/%Y",)), "duckdb", "%d/%m/%Y"),
        (replace(DATE, values=np.array([0.0, 0.0001])), "sqlite", "milliseconds"),
        (replace(NUMBER, decimal_mark=","), "duckdb", "decimal commas"),
        (replace(NUMBER, has_formatted_numbers=True), "sqlite", "formatted"),
        (replace(NUMBER, values=np.array([0.1 + 0.2, 1])), "portable", "15 digits"),
        (replace(NUMBER, raw_name="x "), "portable", "DuckDB"),
        (replace(NUMBER, raw_name="x "), "bigquery", "change its name"),
        (replace(NUMBER, raw_name="x\t"), "sqlite", "unprintable"),
        (replace(NUMBER, raw_name="x\t"), "postgresql", None),
        (replace(NUMBER, name="CLASS"), "duckdb", "only by case"),
        (Attribute("x", "categorical", ("a", "é"), 0), "sqlite", "ASCII"),
        (Attribute("x", "categorical", ("01", "1"), 0), "duckdb", "import it as text"),
    ],
)
def test_warnings_name_the_column_and_the_reason(attribute, dialect, reason):
    tree = random_tree(noise_table([attribute], "ab"), 0)[0]
    with warnings.catch_warnings(record=True, action="always", category=ExportWarning) as caught:
        tree.export("sql", dialect=dialect)
    messages = [str(warning.message) for warning in caught]
    assert [reason in each and repr(attribute.source_name) in each for each in messages] == [True] * bool(
        reason
    )


@pytest.mark.parametrize(
    ("form", "options", "message"),
    [
        ("sql", {"dialect": "oracle"}, "dialect must be one of"),
        ("sql", {"output": "score"}, "output must be one of"),
        ("sql", {"decision": "c"}, "must be one of a, b"),
        ("sql", {"decision": "a", "output": "leaf"}, "applies only to --output probability"),
        ("text", {"dialect": "mysql"}, "--dialect applies only"),
    ],
)
def test_invalid_options(form, options, message):
    with pytest.raises(InputError, match=message):
        random_tree(noise_table([NUMBER], "ab"), 0)[0].export(form, **options)
