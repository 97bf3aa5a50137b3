import csv
import datetime
import io
import random
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from dagger.errors import InputError
from dagger.table.apply import read_rows
from dagger.table.digest import table_digest
from dagger.table.example import balance_scale
from dagger.table.merge import merge_rows
from dagger.table.options import TableOptions
from dagger.table.read import read_table

CSV = "size,sky colour,class\n1.5,pale blue,a\n0,grey,b\n?,grey,a\n"
ARFF_HEADER = """% a comment
@RELATION sky
@attribute size REAL
@attribute 'sky colour' {grey, 'pale blue'} % two
@attribute class{a,b}
@data
"""
FILES = {
    "dense.arff": ARFF_HEADER + "1.5, 'pale blue', a % first\n% none\n\n0,\"grey\",b\n?,grey,a\n",
    "sparse.arff": ARFF_HEADER + "{0 1.5, 1 'pale blue'}\n{2 b}\n% none\n{ 0 ? }\n",
    "keel.dat": "@relation sky\n@attribute size real[0.0, 2]\n@attribute 'sky colour' {grey, pale blue}\n"
    "@attribute class {a, b}\n@inputs size, sky colour\n@outputs class\n@data\n"
    "1.5, pale blue, a\n0, grey, b\n<null>, grey, a\n",
    "rses.tab": 'TABLE "sky"\nATTRIBUTES 3\n size numeric 1\n "sky colour" symbolic\n class symbolic\n'
    'OBJECTS 3\n1.5 "pale blue" a\n0, grey, b\nMISSING grey a\n',
}
LABELLED = (
    "@relation {}\n@attribute p {{0,1}}\n@attribute q {{0,1}}\n@attribute r {{0,1}}\n{}@data\n1,1,0\n0,1,1\n"
)


@pytest.mark.parametrize("name", FILES)
def test_same_as_csv(read, name):
    assert table_digest(read(FILES[name], name)) == table_digest(read(CSV))


def test_cp4im(read, decoded):
    assert decoded(read("1 0 1\n0 1 1 \n", "t.txt")) == {
        "column2": ["0", "1"],
        "column3": ["1", "1"],
        "->": ["1", "0"],
    }


def test_declared_types_win_and_options_win_over_them(read, decoded):
    arff = (
        "@relation r\n@attribute n {1,2,NA}\n@attribute d date 'MM/dd/yyyy'\n"
        "@attribute c {a}\n@data\n2,01/02/2024,a\n"
    )
    assert [each.kind for each in read(arff, "t.arff").schema.attributes] == ["categorical", "date"]
    assert decoded(read(arff, "t.arff"))["d"] == ["2024-01-02"]
    assert read(arff, "t.arff", numeric="n").schema.attributes[0].kind == "numeric"


def test_label_columns_of_each_dialect(read, write, decoded):
    assert decoded(read(LABELLED.format("'m: -C 2'", ""), "m.arff"))["->"] == ["p+q", "q"]
    assert decoded(read(LABELLED.format("'m: -C -2'", ""), "m.arff"))["->"] == ["q", "q+r"]
    assert decoded(read(LABELLED.format("k", "@inputs q\n@outputs r, p\n"), "k.dat"))["->"] == ["p", "r"]
    write('<labels xmlns="urn:mulan"><label name="r"><label name="q"/></label></labels>', "m.xml")
    table = read(LABELLED.format("'m: -C 2'", ""), "m-train.arff")
    assert (table.schema.decisions, decoded(table)["->"]) == (("q", "r"), ["q", "q+r"])


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("dense.arff", "?,grey", "?,green", "line 11: column 'sky colour' holds 'green'"),
        ("dense.arff", "?,grey", "big,grey", "line 11: column 'size' holds 'big'"),
        ("dense.arff", "?,grey", "?,'grey", "line 11: a quote"),
        ("dense.arff", "REAL", "relational", "line 3: expected NAME"),
        ("sparse.arff", "{2 b}", "{3 b}", "line 8: indexes"),
        ("sparse.arff", "{2 b}", "{2 b}, {5}", "line 8: expected {index value"),
        ("keel.dat", "@outputs class", "@outputs klass", "'klass', which is no attribute"),
        ("rses.tab", "OBJECTS 3", "OBJECTS 4", "says OBJECTS 4, but has 3 rows"),
    ],
)
def test_refused(refusal, name, old, new, words):
    assert words in refusal(FILES[name].replace(old, new), name)


def test_damaged_files_are_read_or_refused(read):
    draw = random.Random(0)
    samples = [*FILES.items(), ("t.csv", CSV), ("t.data", CSV[22:]), ("t.txt", "1 0 1\n0 1 1\n")]
    samples.append(("t.csv", 'd;n;class\n01/02/2024;1,5;"a;b"\n13/02/2024 10:00;1.200,5;b\n'))
    pieces = [*"\n\r\t ,;'\"{}%@?\\0-9.eé\0[]/:", "", "1e999", "nan", "99999999999999999999", "@data\n"]
    outcomes = set()
    for _ in range(2500):
        name, text = draw.choice(samples)
        for _ in range(draw.randint(1, 4)):
            at = draw.randrange(len(text) + 1)
            text = text[:at] + draw.choice(pieces) + text[at + draw.choice([0, 0, 1, 1, 2, 15]) :]
        try:
            table = read(text, name)
        except InputError:
            outcomes.add("refused")
            continue
        outcomes.add("read")
        assert np.diff(table.decision_start).min() > 0
        for attribute, codes in zip(table.schema.attributes, table.codes, strict=True):
            assert set(codes) == set(range(len(attribute.values)))
    assert outcomes == {"read", "refused"}


def test_awkward_text_survives_each_quoting(read, decoded):
    draw = random.Random(1)
    for _ in range(60):
        words = ["a" + "".join(draw.choices("b ,;'\"%{}\\", k=3)) + "z" for _ in range(4)]
        words = [" ".join(word.split()) for word in words]
        escaped = ["'" + word.replace("\\", "\\\\").replace("'", "\\'") + "'" for word in words]
        header = f"@relation r\n@attribute x {{{', '.join(escaped)}}}\n@attribute class {{a}}\n@data\n"
        text = io.StringIO()
        csv.writer(text).writerows([("x", "class"), *((word, "a") for word in words)])
        for name, content in (
            ("t.csv", text.getvalue()),
            ("t.arff", header + "".join(f"{each}, a\n" for each in escaped)),
            ("t.arff", header + "".join(f"{{0 {each}}}\n" for each in escaped)),
        ):
            assert decoded(read(content, name))["x"] == words


def test_excel(read, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    for row in (
        [],
        [None, "Sky"],
        [None, "size", "day", "class"],
        [None, 1.234, datetime.date(2024, 3, 1), 1],
    ):
        book.active.append(row)
    book.active.append([None, None, datetime.datetime(2024, 3, 2, 6), 2])
    book.create_sheet("Notes").append(["About this book"])
    book.save(path)
    expected = table_digest(read("size,day,class\n1.234,2024-03-01,1\n,2024-03-02 06:00,2\n"))
    assert (
        table_digest(read_table(path))
        == table_digest(read_table(path, TableOptions(decimal=",")))
        == expected
    )
    book["Notes"].append(["a", "b"])
    book.save(path)
    with pytest.raises(InputError, match="--sheet, one of 'Sheet', 'Notes'"):
        read_table(path)
    assert table_digest(read_table(path, TableOptions(sheet="Sheet"))) == expected


@pytest.mark.parametrize("form", ["excel", "lists", "decimals"])
@pytest.mark.parametrize("decimal", [None, ","])
@pytest.mark.parametrize(("cell", "read_as"), [("?", "1.234"), ("n/a", "1.234"), ("0,5", "0.5")])
def test_stored_numbers_beside_text_have_no_decimal_mark(tmp_path, decoded, form, decimal, cell, read_as):
    number = Decimal if form == "decimals" else float
    source = {"x": [number("1.234"), number("2.125"), cell], "y": ["1,5"] * 3, "class": list("aba")}
    if form == "excel":
        pd.DataFrame(source).to_excel(source := tmp_path / "book.xlsx", index=False)
    table = decoded(read_table(source, TableOptions(decimal=decimal, missing_values="n/a")))
    assert (table["x"], table["y"]) == (["1.234", "2.125", read_as], ["1.5"] * 3)


def test_stored_numbers_say_nothing_of_how_text_is_written():
    with pytest.raises(InputError, match="'1,234', in which the mark may be decimal"):
        read_table({"x": [1.5, "?"], "y": ["1,234", "2,125"], "class": ["a", "b"]})


def test_a_row_of_nulls_in_parquet_is_counted_as_in_a_data_frame(tmp_path):
    frame = pd.DataFrame({"x": [1.0, None], "class": ["a", None]})
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        assert read_table(source).notes["rows_without_decision"] == 1


def test_an_unrelated_xml_file_matters_only_if_the_target_is_open(read, write, refusal):
    write("<notes/>", "m.xml")
    content = LABELLED.format("m", "")
    schema = read(content, "m.arff", target="r").schema
    assert schema.target == "r" and len(read_rows(write(content, "m.arff"), schema)) == 2
    assert "--target" in refusal(content, "m.arff")


def test_a_merged_cell_holds_for_all_its_rows(tmp_path, decoded):
    book = openpyxl.Workbook()
    for row in (["town", "class"], ["Rome", "a"], [None, "b"], ["Oslo", "a"]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "book.xlsx")
    assert decoded(read_table(tmp_path / "book.xlsx"))["town"] == ["Rome", "Rome", "Oslo"]


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.zip"])
def test_not_what_its_name_says(refusal, name):
    assert name in refusal(CSV, name)


def test_data_frames_and_parquet(tmp_path, decoded):
    frame = pd.DataFrame(
        {
            "number": [2.5, np.nan, 1.0],
            "whole": pd.array([None, 7, 7], "Int64"),
            "word": ["NA", None, "NA"],
            "digits": pd.array(["007", "12", "007"], "string"),
            "flag": [True, False, True],
            "grade": pd.Categorical(["high", "low", None], ["low", "mid", "high"], ordered=True),
            "day": pd.to_datetime(["2024-01-02 01:00+01:00", None, "2024-01-01 01:00+01:00"]),
            "class": [["b", "a"], ["a"], ["c, d"]],
        },
        index=[5, 3, 9],
    )
    table = read_table(frame)
    assert decoded(table) == {
        "number": ["2.5", "1", "1"],
        "whole": ["?", "7", "7"],
        "word": ["NA", "?", "NA"],
        "digits": ["007", "12", "007"],
        "flag": ["True", "False", "True"],
        "grade": ["high", "low", "low"],
        "day": ["2024-01-02", "2024-01-01", "2024-01-01"],
        "->": ["b+a", "a", "c, d"],
    }
    assert table.schema.attributes[5].values == ("low", "mid", "high")
    frame.to_parquet(tmp_path / "t.parquet")
    assert table_digest(read_table(tmp_path / "t.parquet")) == table_digest(table)


def test_arrays_with_their_own_decisions_and_weights(decoded):
    table = read_table(np.array([[1, np.nan], [2, 5], [3, 6]]), decisions=["u", "v", "u"], weights=[1, 0, 3])
    assert decoded(table) == {"x0": ["1", "3"], "x1": ["?", "6"], "->": ["u", "u"]}
    assert table.weights.tolist() == [1, 3]
    assert decoded(read_table([[1, "p", 0], [None, "q", 1]])) == {
        "x0": ["1", "?"],
        "x1": ["p", "q"],
        "->": ["0", "1"],
    }
    with pytest.raises(InputError, match="2 rows, but class has 1"):
        read_table(np.zeros((2, 2)), decisions=[1])


def test_decisions_and_weights_are_given_in_one_way_only():
    columns = {"x": [1, 2], "w": [3, 4], "outcome": ["a", "b"]}
    with pytest.raises(InputError, match="y or target, not both"):
        read_table(columns, TableOptions(target="outcome"), decisions=columns["outcome"])
    with pytest.raises(InputError, match="sample_weight or weight, not both"):
        read_table(columns, TableOptions(weight="w"), weights=columns["w"])
    assert read_table(columns, TableOptions(target="outcome", drop="w"), weights=[5, 6]).rows == 11


def test_the_example_is_the_public_table(shared):
    assert table_digest(balance_scale()) == table_digest(read_table(shared / "data/uci/balance-scale.csv"))


def test_public_tables_clean_up_as_published(shared):
    options = TableOptions(categorical="all")
    published = list((shared / "data/clean").glob("*.csv"))
    assert published
    for clean in published:
        ours, theirs = (read_table(path, options) for path in (shared / "data/uci" / clean.name, clean))
        assert np.array_equal(ours.codes, theirs.codes), clean.name
        assert np.array_equal(ours.decisions, theirs.decisions), clean.name


@pytest.mark.parametrize(
    ("path", "twin", "options"),
    [
        ("formats/uci/car.data", "uci/car.csv", {}),
        ("formats/uci/balance-scale.data", "uci/balance-scale.csv", {"target": 1}),
        ("formats/rses/breast-cancer.tab", "uci/breast-cancer.csv", {"target": "class"}),
        ("formats/arff/iris.arff", "uci/iris.csv", {}),
        ("formats/arff/vote.arff", "uci/house-votes-84.csv", {}),
        ("formats/keel/emotions.dat", "multilabel/emotions.arff", {}),
    ],
)
def test_public_formats(shared, path, twin, options):
    table, other = (
        read_table(shared / "data" / path, TableOptions(**options)),
        read_table(shared / "data" / twin),
    )
    assert np.array_equal(table.codes, other.codes)
    assert np.array_equal(table.decisions, other.decisions)


def test_genbase_loses_its_identifier(shared):
    assert merge_rows(read_table(shared / "data/multilabel/genbase.arff"), "mvd").rows == 206
