import numpy as np
import openpyxl
import pandas as pd
import pytest

from dagger.errors import InputError
from dagger.table.apply import held_out_rows, read_rows
from dagger.table.dataset import read_dataset
from dagger.table.fit import fit_table
from dagger.table.options import TableOptions
from dagger.table.read import read_table
from dagger.table.rows import table_rows

TRAINING = "size,city,class\n1,Oslo,a\n2,Rome,b\n9,Rome,a\n"


def test_columns_match_by_name_and_every_row_is_kept(read, write, written):
    rows = read_rows(write("note;City;size\nx;oslo;1,5\n;;\n;Bern;2\n;;\n", "new.csv"), read(TRAINING).schema)
    assert rows.values.tolist() == [[1.5, 0], [2, 1], [2, -1]]
    assert written(rows) == [("x", "oslo", "1,5"), ("", "", ""), ("", "Bern", "2")]
    assert rows.source.notes == ("Read 1 blank row as missing in every column",)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("size,citty\n1,Oslo\n", "lacks the column 'city'; did you mean 'citty'"),
        ("size,city\nbig,Oslo\n", "line 2: column 'size' holds 'big', which is not a number"),
        ("size,city,size\n1,Oslo,2\n", "repeated"),
        ("1,Oslo\n2,Rome\n", "--no-header"),
    ],
)
def test_refused(read, write, content, words):
    with pytest.raises(InputError, match=words):
        read_rows(write(content, "new.csv"), read(TRAINING).schema)


@pytest.mark.parametrize("content", ["9,Oslo\n", "9,Oslo,b\n"])
def test_columns_with_no_names_match_by_position(read, write, content):
    schema = read(TRAINING).schema
    assert read_rows(write(content), schema, TableOptions(header=False)).values.tolist() == [[9, 0]]


@pytest.mark.parametrize(
    ("header", "line", "values"),
    [
        ("a,b,class", "1,", [1, 5]),
        ("a,b,class", "1,,", [1, 5]),
        ("a,b,class", "1,2,,,", [1, 2]),
        ("id,a,b,class", "7,1,?", [1, 5]),
        ("id,a,b,class", "7,1,2,", [1, 2]),
        ("id,a,b,class", "7,1,,x", [1, 5]),
        ("id,a,b,class", "7,1,", None),  # b is missing, or the line is a and b with a delimiter after them
    ],
)
def test_an_empty_last_column_does_not_shift_the_others(read, write, header, line, values):
    dropped = ["id"] * header.startswith("id")
    schema = read(f"{header}\n{'0,' * len(dropped)}4,5,x\n", drop=dropped).schema
    arguments = write(line, "new.csv"), schema, TableOptions(header=False)
    if values:
        assert read_rows(*arguments).values.tolist() == [values]
    else:
        with pytest.raises(InputError, match="may be a margin or missing cells"):
            read_rows(*arguments)


def test_last_rows_of_missing_cells_are_kept(read, write, tmp_path):
    schema = read("x,y,class\n4,5,a\n").schema
    pd.DataFrame({"x": [1.0, None], "y": [2.0, None]}).to_parquet(tmp_path / "new.parquet")
    book = openpyxl.Workbook()
    for row in (["x", "y"], [1.0, 2.0], ["?", "NA"]):
        book.active.append(row)
    book.save(tmp_path / "new.xlsx")
    for name in ("new.parquet", "new.xlsx"):
        assert read_rows(tmp_path / name, schema).values.tolist() == [[1, 2], [4, 5]]

    large = write("x,y\n" + "".join(f"{row}.5,{row}\n" for row in range(500)) + "?,NA\n,\n", "new.csv")
    assert read_rows(large, schema).values[499:].tolist() == [[499.5, 499], [4, 5]]


@pytest.mark.parametrize("order", ["1,2,3", "1,2,more"])
@pytest.mark.parametrize("other", ["", "2\n"])
def test_na_is_missing_in_an_order_of_numbers_whatever_the_other_rows(read, write, order, other):
    schema = read("x,class\n1,a\n2,b\n2,b\nNA,a\n", ordered=f"x={order}").schema
    assert read_rows(write(f"x\nNA\n{other}", "new.csv"), schema).values[0].tolist() == [1]


def test_weights_match_by_case_as_other_columns_do(read, write):
    schema = read("x,count,class\n1,2,a\n", weight="count").schema
    assert read_rows(write("X,Count,Class\n1,7,a\n"), schema, truth=True).weights.tolist() == [7]
    assert read_rows(write("x,class\n1,a\n"), schema, truth=True).weights.tolist() == [1]
    with pytest.raises(InputError, match="'count' is repeated"):
        read_rows(write("x,count,count,class\n1,7,8,a\n"), schema, truth=True)


def test_a_column_never_stands_in_for_another_that_differs_by_case(read, write):
    schema = read("n,N,y,Y\n1,2,3,a\n", weight="N").schema
    assert read_rows(write("n,y,Y\n7,3,a\n"), schema, truth=True).weights.tolist() == [1]
    with pytest.raises(InputError, match="lacks the column 'Y'"):
        read_rows(write("n,y\n7,3\n"), schema, truth=True)
    with pytest.raises(InputError, match="lacks the column 'n'"):
        read_rows(write("N,y\n7,3\n"), schema)


@pytest.mark.parametrize(("drop", "kept"), [(1, 8), (2, 7)])
def test_drop_settles_a_repeated_name_and_nothing_else(read, write, drop, kept):
    schema, options = read("x,x,class\n1,2,a\n", drop=drop).schema, TableOptions(drop=drop)
    for source in (write("x,x,class\n7,8,a\n"), np.array([[7, 8]])):
        assert read_rows(source, schema, options).values.tolist() == [[kept]]
        with pytest.raises(InputError, match="repeated"):
            read_rows(source, schema)
    assert read_rows(write("x\n9\n"), schema, options).values.tolist() == [[9]]


def test_no_rows(read, write):
    schema = read(TRAINING).schema
    assert read_rows(write("size,city\n"), schema).values.shape == (0, 2)


def test_a_float_array_is_filled_and_never_changed():
    array = np.array([[1.0, 5], [2, 6], [3, 7]])
    schema = read_table(array, decisions=[0, 1, 0]).schema
    array[0, 1] = np.nan
    assert read_rows(array, schema).values[0].tolist() == [1, 6]
    assert np.isnan(array[0, 1])
    with pytest.raises(InputError, match="1 column"):
        read_rows(array[:, :1], schema)


def test_categories_match_across_types(read):
    schema = read("code,flag,class\n01,TRUE,a\n2.50,FALSE,b\n", categorical="code").schema
    frame = pd.DataFrame({"code": [2.5, 1, 3], "flag": [False, True, True]})
    assert read_rows(frame, schema).values.tolist() == [[1, 0], [0, 1], [-1, 1]]


def test_the_order_of_dates_is_remembered(read, write):
    schema = read("day,class\n01/13/1970,a\n").schema
    assert read_rows(write("day\n01/02/1970\n"), schema).values.tolist() == [[86400]]


@pytest.mark.parametrize("missing", ["auto", "mode", "category"])
@pytest.mark.parametrize("bins", [None, 2])
def test_training_rows_read_again_are_the_table(write, missing, bins):
    path = write(
        "n,day,city,grade,w,tags\n1,2024-01-01,p,S,1,a\n?,2024-01-03,?,L,2,a;b\n"
        "few,,q,?,1,c\n7,2024-02-01,NA,L,3,b\n8,2024-02-01,-,M,1,c;a\n"
    )
    options = TableOptions(
        missing=missing,
        bins=bins,
        numeric="n",
        ordered="grade=S,M,L",
        weight="w",
        label_separator=";",
        missing_values="-",
    )
    table = read_table(path, options)
    own = table_rows(table)
    for rows in (
        read_rows(path, table.schema, truth=True),
        held_out_rows(read_dataset(path, options), table.schema),
    ):
        assert np.array_equal(rows.values, own.values)
        assert np.array_equal(rows.truth.members, table.decisions)
        assert np.array_equal(rows.weights, table.weights)


def test_folds_learn_from_their_training_rows_only(write):
    dataset = read_dataset(write("x,city,class\n1,p,a\n9,q,b\n9,q,b\n?,?,a\n"))
    schema = fit_table(dataset.take(np.array([0]))).schema
    rows = held_out_rows(dataset.take(np.array([1, 3])), schema)
    assert rows.values.tolist() == [[9, -1], [1, 0]]
    assert rows.hits(np.array([0, 0])).tolist() == [False, True]


def test_decisions_that_training_lacked_are_never_hit(read, write):
    rows = read_rows(
        write("class,size,city\nz,1,Oslo\nb,1,Oslo\n?,1,Oslo\n", "new.csv"), read(TRAINING).schema, truth=True
    )
    assert (rows.truth.members.tolist(), rows.weights.tolist()) == ([2, 1], [1, 1, 0])


@pytest.mark.parametrize("other", ["1", "NA", "EU"])
@pytest.mark.parametrize(("trained", "counted"), [("1,2", 0), ("1,EU,NA", 1)])
def test_the_training_table_says_whether_na_is_a_decision(read, write, trained, counted, other):
    schema = read("x,class\n" + "".join(f"1,{each}\n" for each in trained.split(","))).schema
    assert (
        read_rows(write(f"x,class\n1,NA\n1,{other}\n", "new.csv"), schema, truth=True).weights[0] == counted
    )
