"""Workbooks, columnar files, arrays, and the limits on what a file may expand to."""

import gzip
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import openpyxl.chart
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from dagger.errors import InputError
from dagger.table.apply import read_rows
from dagger.table.options import TableOptions
from dagger.table.read import read_table

FRAME = pd.DataFrame({"year": [2020, 2020, 2021], "x": [1.5, 2.5, 3.5], "outcome": ["a", "a", "b"]})
EXPECTED = {"year": ["2020", "2020", "2021"], "x": ["1.5", "2.5", "3.5"], "->": ["a", "a", "b"]}


def save_workbook(path, rows, merged_ranges=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell_range in merged_ranges:
        book.active.merge_cells(cell_range)
    book.create_chartsheet().add_chart(openpyxl.chart.BarChart())
    book.save(path)
    return path


def test_feather(tmp_path, decoded):
    FRAME.to_feather(tmp_path / "t.feather")
    assert decoded(read_table(tmp_path / "t.feather")) == EXPECTED


@pytest.mark.parametrize("key", ["year", "outcome"])
def test_partitioned_parquet(tmp_path, decoded, key):
    FRAME.to_parquet(tmp_path / "t", partition_cols=[key])
    assert decoded(read_table(tmp_path / "t")) == EXPECTED


def test_a_partition_key_is_not_the_default_target(tmp_path, decoded):
    pyarrow.parquet.write_to_dataset(pa.table(FRAME.to_dict("list")), tmp_path / "t", ["year"])
    assert decoded(read_table(tmp_path / "t")) == EXPECTED


@pytest.mark.parametrize(
    ("suffix", "name"), [("dta", "Stata"), ("sav", "SPSS"), ("sas7bdat", "SAS"), ("rds", "R ")]
)
def test_statistical_packages_are_named(refusal, suffix, name):
    message = refusal(b"\xff\x00", f"t.{suffix}")
    assert name in message and "CSV" in message and "--encoding" not in message


def test_merged_header_rows_are_joined(tmp_path):
    rows = [["Q1", None, "class"], ["sales", "cost", None], [1, 2, "a"], [3, 4, "b"]]
    table = read_table(save_workbook(tmp_path / "a.xlsx", rows, ["A1:B1", "C1:C2"]))
    assert (table.schema.columns, table.rows) == (("Q1 sales", "Q1 cost", "class"), 2)
    path = save_workbook(tmp_path / "b.xlsx", rows, ["A1:B1"])
    with pytest.raises(InputError, match="merged cells; give --header-rows 2"):
        read_table(path)
    assert read_table(path, TableOptions(header_rows=2)).schema.columns == table.schema.columns


def test_merged_cells_in_opendocument(tmp_path, decoded):
    def make_cell(text, span=1):
        attributes = f'office:value-type="string" table:number-rows-spanned="{span}"'
        return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"

    rows = [
        make_cell("town") + make_cell("class"),
        make_cell("Rome", span=2) + make_cell("a"),
        "<table:covered-table-cell/>" + make_cell("b"),
        make_cell("Oslo") + make_cell("a"),
    ]
    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    body = f'<table:table-row table:number-rows-repeated="2">{margin}</table:table-row>'
    body += "".join(f"<table:table-row>{margin}{row}</table:table-row>" for row in rows)
    names = " ".join(
        f'xmlns:{x}="urn:oasis:names:tc:opendocument:xmlns:{x}:1.0"' for x in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {names}><office:body><office:spreadsheet><table:table table:name="S">'
            f"{body}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert decoded(read_table(tmp_path / "t.ods"))["town"] == ["Rome", "Rome", "Oslo"]


@pytest.mark.parametrize("cell", ["Z1048576", "XFD1048576"])
def test_a_stray_cell_is_rejected_within_the_memory_limit(tmp_path, cell):
    book = openpyxl.Workbook()
    book.active["A1"], book.active[cell] = "x", "stray"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="needs more than 25.* of memory.*stray cell"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    ("line", "message"), [(b"1,a\n", "50,000,000 rows"), (b"aaaa", "expands to more than")]
)
def test_a_compression_bomb_is_rejected_in_constant_memory(write, line, message):
    path = write(gzip.compress(line * 1_000_000) * 100, "t.csv.gz")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read_table(path)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", [float, int, str])
def test_masked_cells_are_missing(decoded, dtype):
    array = np.ma.masked_equal(np.array([[1], [2], [2], [9]]), 9).astype(dtype)
    table = read_table(array, decisions=list("abab"))
    assert decoded(table)["x0"] == ["1", "2", "2", "2"]
    assert read_rows(array, table.schema).values[3] == 2
    assert array.data[3, 0] == dtype(9)


def test_lone_surrogates_stay_distinct():
    table = read_table({"x": ["a\udc80", "a\udc81"], "class": ["p", "q"]})
    assert table.codes.tolist() == [[0, 1]]
    assert read_rows({"x": ["a\udc81"]}, table.schema).values.tolist() == [[1]]


@pytest.mark.parametrize("convert", [pd.DataFrame, pd.DataFrame.to_numpy, pa.table])
def test_decisions_and_weights_may_be_one_column_tables(decoded, convert):
    weights = pd.DataFrame({"w": [1, 2, 3]})
    table = read_table(FRAME[["year", "x"]], decisions=convert(FRAME[["outcome"]]), weights=convert(weights))
    assert (decoded(table), table.weights.tolist()) == (EXPECTED, [1, 2, 3])
    with pytest.raises(InputError, match="y must have one column"):
        read_table(FRAME, decisions=convert(FRAME))
