"""Types, missing values, identifiers, targets and weights."""

import random
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from dagger.errors import InputError
from dagger.table.describe import describe, describe_lines
from dagger.table.limits import LIMITS
from dagger.table.options import TableOptions


def one_column(cells, name="x", delimiter=","):
    return f"{name}{delimiter}class\n" + "".join(f'"{cell}"{delimiter}a\n' for cell in cells)


@pytest.mark.parametrize(
    ("cells", "options", "kind", "expected"),
    [
        (["1e3", "+.5", "-0", "5."], {}, "numeric", "1000 0.5 0 5"),
        (["12%", "−3", "4-", "€1'000"], {}, "numeric", "0.12 -3 -4 1000"),
        (["1,5", "1,234"], {}, "numeric", "1.5 1.234"),
        (["1,234,567", "1,234"], {}, "numeric", "1234567 1234"),
        (["1,234"], {"decimal": "."}, "numeric", "1234"),
        (["1.234"], {"decimal": ","}, "numeric", "1234"),
        ([1, 2, 8, 9, "", "?", "NA", "NaN", "<null>"], {}, "numeric", "1 2 8 9 2 2 2 2 2"),
        ([1, 2, 3, 9, 9, ""], {"missing": "mode"}, "numeric", "1 2 3 9 9 9"),
        ([-5, ""], {"missing": "category"}, "numeric", "-5 ?"),
        ([3, 4, "-999.0", "n/a"], {"missing_values": "-999,n/a"}, "numeric", "3 4 3 3"),
        ([3, 4, "few"], {"numeric": "x"}, "numeric", "3 4 3"),
        (["x", "", "x"], {}, "categorical", "x ? x"),
        ([1, "", 1], {}, "numeric", "1 ? 1"),
        (["x", "", "x"], {"missing": "mode"}, "categorical", "x x x"),
        ([1, 2, "#N/A", "#DIV/0!"], {}, "numeric", "1 2 1 1"),
        (["a", "b", "#REF!"], {}, "categorical", "a b a"),
        (["0.1", "0.10000000000000001", "0.100000000000000000"], {}, "numeric", "0.1 0.1 0.1"),
        (["b", "a", "?"], {}, "categorical", "b a a"),
        (["NA", "None", "NA", ""], {}, "categorical", "NA None NA NA"),
        ([10, 9, "NA"], {"categorical": "all"}, "categorical", "10 9 9"),
        (["07", "7", "7.0"], {"categorical": "x"}, "categorical", "07 7 7"),
        (["yes", "Yes", "Yes"], {"case": "merge"}, "categorical", "Yes Yes Yes"),
        (["aa", "Aa"], {"case": "keep"}, "categorical", "aa Aa"),
        ([2, 3, "5more"], {}, "categorical", "2 3 5more"),
        (["1.2.10", "1.3.11"], {}, "categorical", "1.2.10 1.3.11"),
        (["L", "S", ""], {"ordered": "x=S,M,L"}, "ordered", "L S S"),
        (
            ["2024-03-01", "5 Jan 2024", "March 2, 2024", ""],
            {},
            "date",
            "2024-03-01 2024-01-05 2024-03-02 2024-03-01",
        ),
        (["01/02/2024", "13/02/24"], {}, "date", "2024-02-01 2024-02-13"),
        (["01/02/2024", "2/13/2024 12:05 AM"], {}, "date", "2024-01-02 2024-02-13 00:05:00"),
        (["01/02/2024"], {"date_order": "mdy"}, "date", "2024-01-02"),
        (["01.02.2024"], {}, "date", "2024-02-01"),
        (["2024-03-01T01:30:00+02:00"], {}, "date", "2024-02-29 23:30:00"),
    ],
)
def test_column(read, decoded, cells, options, kind, expected):
    table = read(one_column(cells), **options)
    assert (table.schema.attributes[0].kind, " ".join(decoded(table)["x"])) == (kind, expected)


@pytest.mark.parametrize(
    ("cells", "options", "words"),
    [
        ([*range(9), "ten"], {}, "line 11: column 'x' holds 'ten', which is not a number as the rest are"),
        ([1, "inf"], {}, "line 3: column 'x' holds 'inf', which is not finite"),
        (["1,234", "5"], {}, "--decimal"),
        (["1.5", "2.5", "3,5"], {}, "line 4: column 'x' holds '3,5', whose decimal mark"),
        (["01/02/2024"], {}, "--date-order"),
        (["13/02/2024", "14/02/2024", "02/13/2024"], {}, "line 4"),
        ([*(f"2024-01-1{day}" for day in range(9)), "2024-02-30"], {}, "'2024-02-30', which is not a date"),
        (["yes", "no", "Yes"], {}, "line 4: column 'x' holds 'Yes', and elsewhere 'yes'"),
        (["S", "XL"], {"ordered": "x=S,M"}, "line 3: column 'x' holds 'XL'"),
        ([f"{each}.5 kg" for each in range(12)], {}, "measurements"),
        ([2**53, 2**53 + 1], {}, "too many digits"),
        (
            [f"{2**53}.0", f"{2**53 + 1}.0"],
            {},
            "line 3: column 'x' holds '9007199254740993.0', which has too",
        ),
        (["0.12345678901234567891", "0.12345678901234567892"], {}, "too many digits"),
        (["2024-01-01 00:00:00.000000001", "2024-01-01 00:00:00.000000002"], {}, "--keep x to round"),
        (["a"], {"numeric": "x"}, "no number at all"),
        (["a"], {"drop": "clas"}, "no column 'clas'; did you mean 'class'?"),
        (["a"], {"target": "3"}, "numbered from 1 to 2"),
        (["a"], {"drop": "class"}, "give another --target"),
        (["a"], {"numeric": "x", "categorical": "x"}, "both --categorical and --numeric"),
        (["a"], {"ordered": "x"}, "list each value once"),
        (["a"], {"encoding": "base64"}, "not an encoding"),
        (["a"], {"delimiter": "ab"}, "one ASCII character"),
        ([1.5], {"weight": "x"}, "line 2: column 'x' holds '1.5', but a weight is a whole number"),
        ([2**31 - 1, 1], {"weight": "x"}, "rows by weight"),
        (["a"], {"class_weight": "b=2"}, "no decision 'b'"),
        (["a"], {"class_weight": "a=0"}, "numbers above 0"),
    ],
)
def test_refused(refusal, cells, options, words):
    assert words in refusal(one_column(cells), **options)


def test_other_columns_settle_the_decimal_mark(read, refusal, decoded):
    assert "--decimal" in refusal("x;class\n1.234;a\n")
    assert decoded(read("x;y;class\n1.234;0,5;a\n"))["x"] == ["1234"]
    assert decoded(read("x;y;class\n1.234;0.5;a\n"))["x"] == ["1.234"]
    assert decoded(read('x,y,class\n1.234,"1,2",a\n'))["x"] == ["1.234"]


@pytest.mark.parametrize(
    ("name", "cells", "options", "dropped"),
    [
        ("word", [f"w{each}" for each in [*range(19), 0]], {}, True),
        ("word", [f"w{each}" for each in [*range(18), 0, 1]], {}, False),
        ("word", [f"w{each}" for each in range(9)], {}, False),
        ("word", [f"w{each}" for each in range(10)], {"categorical": "word"}, True),
        ("word", [f"w{each}" for each in range(10)], {"keep": "word"}, False),
        ("PassengerId", [*range(9), 0], {}, True),
        ("sample-code", range(10), {"categorical": "all"}, True),
        ("", range(10), {}, True),
        ("id", [*range(8), 0, 1], {}, False),
        ("id", [each + 0.5 for each in range(10)], {}, False),
        ("area", range(10), {"categorical": "all"}, False),
        ("price index", range(10), {}, False),
        ("name", [f"2024-01-1{day}" for day in range(10)], {}, False),
    ],
)
def test_identifiers(read, name, cells, options, dropped):
    table = read(one_column(cells, name), **options)
    assert (len(table.codes), "identifiers" in table.notes) == (not dropped, dropped)


def test_decisions_are_numbered_by_first_appearance(read):
    table = read("x,class\n1,z\n2,?\n3,a\n4,z\n")
    assert (table.schema.decisions, table.decisions.tolist()) == (("z", "a"), [0, 1, 0])
    assert table.notes["rows_without_decision"] == 1


def test_a_continuous_target_is_refused(read, refusal):
    def targets(values):
        return "x,y\n" + "".join(f"1,{value}\n" for value in values)

    for values in ([each / 7 for each in range(30)], range(1000, 9000, 70)):
        assert "looks continuous" in refusal(targets(values))
        assert len(read(targets(values), categorical="y").schema.decisions) == len(values)
    assert len(read(targets(range(1000))).schema.decisions) == 1000


def test_sets_of_decisions(read, refusal, decoded):
    assert decoded(read("p,x,q\n0,1,1\nyes,2,1\n0,3,0\n", target="q,p"))["->"] == ["q", "p+q"]
    assert decoded(read("x,d1,d2\n1,b,a\n2,c,\n3,a,a\n", target="d1..d2"))["->"] == ["b+a", "c", "a"]
    assert decoded(read("x,tags\n1,b; a\n2,a\n", label_separator=";"))["->"] == ["b+a", "a"]
    assert decoded(read("x,tags\n1,\"['b', 'a']\"\n2,[]\n", label_separator=","))["->"] == ["b+a"]
    assert "--label-separator ';'" in refusal("x,tags\n1,b;a\n2,a\n")
    assert "line 8: column 'q' holds '2'" in refusal("x,p,q\n" + "1,0,1\n" * 6 + "1,1,2\n", target="p,q")


@pytest.mark.parametrize("rule", ["auto", "mode", "category"])
def test_a_weight_acts_as_copies(read, decoded, rule):
    def counted_rows(table):
        counts = Counter()
        for row, weight in zip(zip(*decoded(table).values(), strict=True), table.weights, strict=True):
            counts[row] += weight
        return counts, table.schema.decisions, [each.fill for each in table.schema.attributes]

    draw = random.Random(rule)
    for _ in range(25):
        rows = [(",".join(map(draw.choice, ("12345?", "pqr?", "abc"))), draw.randrange(4)) for _ in range(12)]
        weighted = read(
            "w,x,y,class\n" + "".join(f"{w},{row}\n" for row, w in rows), weight="w", missing=rule
        )
        copied = read("x,y,class\n" + "".join(f"{row}\n" * w for row, w in rows), missing=rule)
        assert counted_rows(weighted) == counted_rows(copied)


def test_class_weights(read):
    text = "x,class\n" + "1,<=5\n" * 6 + '2,"b,c"\n' * 4
    for options, expected_costs, expected_counts in (
        ({"class_weight": "balanced"}, [1, 1.5], [6, 4]),
        ({"class_weight": "b,c=0.25,<=5=2"}, [2, 0.25], [6, 4]),
        ({"class_weight": {"b,c": 5e20}, "weight": "x"}, None, [6, 8]),
    ):
        table = read(text, **options)
        costs = (table.weights / table.frequencies * table.schema.cost_unit)[[0, -1]]
        assert costs.tolist() == expected_costs if expected_costs else costs[1] == pytest.approx(5e20)
        assert table.decision_counts().tolist() == expected_counts


def test_costs_change_neither_fills_nor_bins(read):
    text = "x,class\n" + "".join(f"{x},{'ab'[x > 7]}\n" for x in range(10)) + ",a\n"
    plain, weighted = read(text, bins=2), read(text, bins=2, class_weight="b=50")
    assert plain.notes["filled"] == weighted.notes["filled"]
    assert plain.codes.tolist() == weighted.codes.tolist()


def test_bins(read, decoded):
    table = read(one_column([*range(1, 10), ""]), bins=3, missing="category")
    assert Counter(decoded(table)["x"]) == {"< 4": 3, "[4, 7)": 3, ">= 7": 3, "?": 1}
    assert decoded(read(one_column([0] * 20 + [1, 2, 3]), bins=2))["x"] == ["< 1"] * 20 + [">= 1"] * 3
    with pytest.raises(InputError, match="--bins"):
        TableOptions(bins=1)


@pytest.mark.parametrize("what", ["rows", "columns", "cells", "attributes", "decisions", "categories"])
def test_limits(read, refusal, monkeypatch, what):
    text = "x,y,z,class\n1,2,p,a\n1,2,q,b\n1,2,r,c\n"
    count = {"columns": 4, "cells": 12}.get(what, 3)
    monkeypatch.setitem(LIMITS, what, count)
    assert read(text).rows == 3
    monkeypatch.setitem(LIMITS, what, count - 1)
    assert f"has {count} {what}, and the limit is {count - 1}" in refusal(text)


def test_the_summary_says_what_was_done(read):
    rows = (f"{row},t{row // 2},{row % 3 or ''},{'ab'[row % 2]}\x1b[2J\n" for row in range(40))
    lines = describe_lines(describe(read("id,town,x,class\n" + "".join(rows))))
    assert lines[0] == "Target class: a\\x1b[2J (20), b\\x1b[2J (20)"
    assert "Dropped as identifiers (--keep overrides): id" in lines
    assert "Missing cells filled: x = 1 (14)" in lines
    assert "town has 20 values with under 5 rows each, which lets a tree memorise 40 rows" in lines[-1]


def test_kernels_can_take_the_arrays(read):
    for approach in ("keep", "mvd", "mcd", "gd"):
        table = read("x,y,class\n1,p,a\n1,p,b\n2,q,a\n", decisions=approach)
        arrays = table.codes, table.decision_start, table.decisions, table.weights
        assert [array.dtype for array in arrays] == [np.int32, np.int64, np.int32, np.int64]
        assert all(array.flags.c_contiguous and array.flags.writeable for array in arrays)


def test_reading_csv_loads_nothing_slow(write):
    path = write("d;x;y;class\n2024-01-01;1,5;p;a\n2024-01-02;?;q;b\n")
    code = (
        "import sys; from dagger.table.read import read_table; read_table(sys.argv[1]); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    assert "pyarrow" in loaded
    assert not {"pandas", "numba"} & set(loaded)


def test_a_stray_word_in_a_short_column_is_pointed_out(read):
    assert "x mixes numbers and text" in read("x,class\n1.5,a\n2.5,b\nabc,a\n3,b\n").notes["reading"][0]
    assert not read("doors,class\n2,a\n3,b\n4,a\n5more,b\n").notes


@pytest.mark.parametrize(
    ("remarks", "doubt"), [("a,,,b,", "is mostly empty"), ("a,a,a,a,a", "has only one decision")]
)
def test_a_last_column_of_remarks_is_pointed_out(read, remarks, doubt):
    text = "x,outcome,remark\n" + "".join(
        f"{x},{'pq'[x % 2]},{each}\n" for x, each in enumerate(remarks.split(","))
    )
    assert any(doubt in line and "--target" in line for line in describe_lines(describe(read(text))))
    assert "reading" not in read(text, target="remark").notes


def test_advice_can_be_pasted_into_a_shell(refusal):
    assert "--numeric 'cost ($)' to read" in refusal(one_column([*range(20), "n/a"], "cost ($)"))


def test_options_ignore_the_case_of_a_name_if_one_column_then_matches(read, refusal):
    assert read("STATUS,x\na,1\n", target="status").schema.target == "STATUS"
    assert "no column 'ab'" in refusal("AB,Ab,x\na,b,1\n", target="ab")
