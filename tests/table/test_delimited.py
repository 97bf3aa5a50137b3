"""A CSV file as people save it gives the clean file's table, or a message that names the cause."""

import bz2
import gzip
import lzma

import pytest

from dagger.errors import InputError
from dagger.table.digest import table_digest
from dagger.table.formats import text
from dagger.table.read import read_table

CLEAN = "size,city,class\n1.5,Zürich,a\n1200.25,New York,b\n3,Zürich,a\n-4,Oslo,b\n"
HEADER, BODY = CLEAN.split("\n", 1)
QUOTED = "".join(",".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in CLEAN.splitlines())
SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "grouped": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "money": CLEAN.replace("1200.25", "$1 200.25").replace("-4", "(4)"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   ").replace("New York", '"New York"'),
    "spaces and a title": "Sales\n"
    + (CLEAN + (HEADER + "\n") * 15).replace(",", " ").replace("New York", '"New York"'),
    "declared": "sep=;\n" + CLEAN.replace(",", ";"),
    "mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line feed": CLEAN.rstrip(),
    "quotes": QUOTED,
    "spaces round quotes": QUOTED.replace(",", " , "),
    "stray spaces": CLEAN.replace(",", " ,\u00a0").replace("New York", "New  York"),
    "decomposed": CLEAN.replace("ü", "u\u0308", 1),
    "empty rows": "\n" + CLEAN.replace("a\n", "a\n\n,,\n  \n") + ",,\n",
    "title": "Sales\n\n" + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "title with a comma": "Sales, 2024\n\n" + CLEAN,
    "comments": "# made on Monday, by hand\n" + CLEAN,
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing in rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing in header": HEADER + ",\n" + BODY,
    "margin": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "header again": CLEAN.replace("3,", HEADER + "\n3,"),
    "footnote": CLEAN + "Total,,\n",
}


@pytest.mark.parametrize("name", SAME)
def test_same_as_clean(read, name):
    assert table_digest(read(SAME[name])) == table_digest(read(CLEAN))


def test_clean(read, decoded):
    assert decoded(read(CLEAN)) == {
        "size": ["1.5", "1200.25", "3", "-4"],
        "city": ["Zürich", "New York", "Zürich", "Oslo"],
        "->": ["a", "b", "a", "b"],
    }


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed(read, refusal, suffix, module):
    packed = module.compress(CLEAN.encode())
    table = read(packed, f"sales.csv.{suffix}")
    assert (table.name, table_digest(table)) == ("sales", table_digest(read(CLEAN)))
    assert "cannot be read" in refusal(packed[:-12], f"sales.csv.{suffix}")


@pytest.mark.parametrize(
    ("content", "words", "settled"),
    [
        (CLEAN.encode("cp1252"), "line 2 is not utf-8 text; give its --encoding", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16-le"), "--encoding", {"encoding": "utf-16-le"}),
        ("a,b,c,d\n" + CLEAN, "--skip-rows", {"skip_rows": 1}),
    ],
)
def test_an_option_settles_it(read, refusal, content, words, settled):
    assert words in refusal(content)
    assert table_digest(read(content, **settled)) == table_digest(read(CLEAN))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        (HEADER, "no rows"),
        (CLEAN + "\n5,a\n", "line 7: this row has 2 cells, but the table has 3 columns"),
        (CLEAN.replace("3,", "3,4,"), "line 4: this row has 4 cells"),
        ('x,class\n"two\nlines",a\n1,2,3\nu,b\n', "line 4: this row has 3 cells"),
        (CLEAN.replace(",b", ',"b', 1), "line 3: a quote"),
        ("city,class\n" + BODY, "line 1: the header has 2 cells"),
        (BODY, "--no-header"),
        ("u,v,a\nu,w,b\nt,v,a\n", "--no-header"),
        ("x,x,class\n1,2,a\n", "'x' is repeated, in columns 1, 2"),
        ("class,x\na,1\n", "--target"),
        ("x,y,class\nu,1,0\nv,2,1\nu,3,1\nTotal,6,2\n", "line 5: this looks like a row of totals"),
        ('[{"x": 1}]', "JSON"),
    ],
)
def test_refused(refusal, content, words):
    assert words in refusal(content)


def test_no_such_file(tmp_path):
    with pytest.raises(InputError, match="no such file: .*nothing.csv"):
        read_table(tmp_path / "nothing.csv")
    with pytest.raises(InputError, match="cannot be read"):
        read_table(tmp_path)


def test_headers(read, refusal):
    assert read(BODY, header=False).schema.columns == ("column1", "column2", "column3")
    assert read(BODY, header=True).rows == 3
    assert read("1,,\n2,3,a\n4,5,b\n", header=False).notes["rows_without_decision"] == 1
    assert read("2019,2020,class\n1,2,a\n3,4,b\n").schema.columns == ("2019", "2020", "class")
    assert read("x,x,class\n1,2,a\n", drop="2").schema.attributes[0].values == [1]
    assert "only one column" in refusal("class\na\nb\n")
    assert "--header" in refusal(CLEAN, "table.data")
    assert "--target 1 or --target 2" in refusal("a,1\nb,2\na,3\n", "table.data")


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_the_line_of_a_byte_that_is_no_text(tmp_path, end):
    (tmp_path / "text").write_bytes(end.join([b"x,y", b"a,b", b"\xff,b"]))
    with pytest.raises(InputError, match="line 3 is not utf-8"):
        text.read_text(tmp_path / "text", "utf-8")


@pytest.mark.parametrize("delimiter", ",; ")
def test_lines_far_longer_than_a_cell_may_be(read, delimiter):
    names = [f"{'measurement' * 40}{at}" for at in range(400)]
    rows = [[*names, "class"], *([str(row)] * 400 + ["ab"[row % 2]] for row in range(4))]
    assert read("".join(delimiter.join(row) + "\n" for row in rows)).codes.shape == (400, 4)
