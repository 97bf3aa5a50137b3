"""Rows and columns that are not data: extra header rows, footers, row names and indexes."""

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from dagger.errors import InputError
from dagger.table.apply import read_rows
from dagger.table.digest import table_digest
from dagger.table.read import read_table

HEADER = "status,region,visits\n"
ROWS = [f"{'open' if i % 3 else 'shut'},{('east', 'west')[i % 2]},{10 + 3 * i}\n" for i in range(12)]
CLEAN = HEADER + "".join(ROWS)


@pytest.fixture(params=["csv", "xlsx"])
def read_either(request, read, write):
    """Reads comma-separated text as a CSV file or as the cells of a workbook."""

    def read_content(content, **options):
        if request.param == "xlsx":
            book = openpyxl.Workbook()
            for line in content.splitlines():
                book.active.append(
                    [int(cell) if cell.isdigit() else cell or None for cell in line.split(",")]
                )
            book.save(path := write(b"", "book.xlsx"))
            content = path.read_bytes()
        return read(content, f"table.{request.param}", target="status", **options)

    return read_content


@pytest.mark.parametrize("footer", ["\nSource: a survey\n", ",,\nSource: a survey,,\nRounded,,\n,,\n"])
def test_notes_below_a_blank_row_are_skipped(read_either, footer):
    table = read_either(CLEAN + footer)
    assert table_digest(table) == table_digest(read_either(CLEAN))
    assert "below the table, from 'Source: a survey'" in table.notes["reading"][0]


@pytest.mark.parametrize("footer", ["Source: a survey,,\n", "Total,,390\n"])
def test_skip_footer_settles_any_other_footer(read_either, footer):
    with pytest.raises(InputError, match="14: .*--skip-footer"):
        read_either(CLEAN + footer)
    assert table_digest(read_either(CLEAN + footer, skip_footer=1)) == table_digest(read_either(CLEAN))
    assert read_either(CLEAN + footer, skip_footer=0).rows == 13


def test_a_truncated_or_multi_line_last_row_is_no_footer(read, refusal):
    assert "line 14: this row has 1 cell" in refusal(CLEAN + "open\n", target="status")
    content = 'x,class\n1,a\n2,"b\n\nc d"\n'
    assert read(content).schema.decisions == ("a", "b c d")


def test_a_second_header_row_is_rejected_until_header_rows_is_given(read_either):
    content = HEADER + "Response,Response,count\n" + "".join(ROWS)
    with pytest.raises(InputError, match="2: .*--header-rows"):
        read_either(content)
    assert table_digest(read_either(content, header_rows=2)) == table_digest(read_either(CLEAN))
    assert read_either(content, header_rows=1, categorical="visits", keep="visits").rows == 13


def test_a_rare_class_in_the_first_row_is_data(read_either):
    assert read_either(HEADER + "rare,east,7\n" + "".join(ROWS)).rows == 13


def test_orange_header_declares_types_and_roles(read, decoded):
    table = read(
        "y\tcode\tsize\tnote\nd\td\tcontinuous\ts\nclass\t\t\tmeta\na\t1\t2\tp\nb\t2\t3\tq\n", "t.tab"
    )
    assert decoded(table) == {"code": ["1", "2"], "size": ["2", "3"], "->": ["a", "b"]}
    assert [attribute.kind for attribute in table.schema.attributes] == ["categorical", "numeric"]
    assert read("x\ty\tclass\nc\td\tc\nc\tc\tm\nd\td\tm\n", "t.tab").rows == 3


@pytest.mark.parametrize("delimiter", " \t,")
def test_row_names_without_a_header_cell_are_dropped(read, write, decoded, delimiter):
    content = '"area" "choice"\n"7" 30 "buy"\n"2" 31 "skip"\n"5" 32 "buy"\n'.replace(" ", delimiter)
    table = read(content, "t.txt")
    assert decoded(table) == {"area": ["30", "31", "32"], "->": ["buy", "skip", "buy"]}
    assert read_rows(write(content, "t.txt"), table.schema).values.tolist() == [[30], [31], [32]]


@pytest.mark.parametrize("name", ["", "Unnamed: 0"])
def test_an_unnamed_index_is_dropped_even_if_it_repeats(read, name):
    content = f"{name},x,class\n0,p,a\n1,q,b\n0,q,a\n"
    assert read(content).notes["identifiers"] == [name or "unnamed1"]
    assert len(read(content, keep="1").codes) == 2


def test_a_named_pandas_index_is_never_used(tmp_path, decoded):
    frame = pd.DataFrame({"x": [1, 2], "status": ["a", "b"]}, pd.Index(["p", "q"], name="key"))
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet", pa.table(frame), pa.table(frame.rename_axis(None))):
        assert decoded(read_table(source)) == {"x": ["1", "2"], "->": ["a", "b"]}


def test_an_identifier_is_not_guessed_to_be_the_target(read, refusal):
    content = "left,employee\n" + "".join(f"{i % 2},Person {i}\n" for i in range(14))
    assert "--target" in refusal(content)
    for options in ({"target": "employee"}, {"decisions": "mvd"}, {"categorical": "all"}):
        assert len(read(content, **options).schema.decisions) == 14


@pytest.mark.parametrize("options", [{}, {"header": False}, {"format": "csv", "header": False}])
def test_a_file_with_no_attribute_is_rejected(refusal, options):
    assert "--format" in refusal(
        "+1 1:0.1 3:0.9\n-1 1:0.2 2:1 3:0.8\n+1 2:1\n-1 1:3 2:1 3:1 4:1\n", "t.svm", **options
    )
