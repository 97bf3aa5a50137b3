"""What ARFF, KEEL and RSES files declare, and the spellings that their writers use."""

import pytest

from dagger.table.apply import read_rows

HEADER = "@relation r\n@attribute x numeric\n@attribute y {p,'q r'}\n@attribute class {a,b}\n@data\n"
EXPECTED = {"x": ["1", "3", "1"], "y": ["p", "p", "q r"], "->": ["a", "b", "a"]}


def make_arff(declaration, cells):
    return f"@relation r\n@attribute x {declaration}\n@attribute c {{a}}\n@data\n" + "".join(
        f"{x},a\n" for x in cells
    )


@pytest.mark.parametrize(
    "content",
    [
        HEADER + "1 p a\n3\tp  b\n? 'q r' a\n",
        HEADER + "1,p,a,\n3,p,b,\n,'q r',a,\n",
        HEADER + "1,p,a% one\n{0 3,2 b} % two\n?,'q r',a%it's three\n",
        HEADER.replace("{a,b}", "[a, b]") + "1,p,a\n3,p,b\n?,q r,a\n",
        "% note\ntable 'r'\nattributes 3\n x NUMERIC 0 % one\n 'y' symbolic\n class symbolic\nobjects 3\n"
        "1 p a\n% none\n3,p,b\nmissing 'q r' a\n",
    ],
)
def test_spellings(read, decoded, content):
    assert decoded(read(content, "t.txt")) == EXPECTED


@pytest.mark.parametrize(
    ("pattern", "cell", "expected"),
    [
        ('"yy/MM/dd"', "21/03/25", "2021-03-25"),
        ("yyyyMMdd", "20210325", "2021-03-25"),
        ("yyyy-MM", "2021-03", "2021-03-01"),
        ("yyyy-dd-MM", "2021-03-04", "2021-04-03"),
        ("\"dd MMM yyyy'T'HH:mm:ss.SSS\"", "'04 Mar 2021T05:06:07.500'", "2021-03-04 05:06:07.500000"),
        ("HH:mm", "08:15", "08:15:00"),
        ("", "2021-03-04T05:06:07", "2021-03-04 05:06:07"),
    ],
)
def test_date_patterns_apply_to_training_and_new_rows(read, write, decoded, pattern, cell, expected):
    table = read(make_arff(f"date {pattern}", [cell]), "t.arff")
    assert decoded(table)["x"] == [expected]
    new_rows = read_rows(write(f'x\n"{cell.strip("'")}"\n'), table.schema)
    assert new_rows.values[0] == table.schema.attributes[0].values


@pytest.mark.parametrize(
    "values", [["1", "1.0", "2"], ["1", "2", "NA"], ["'?'", "a", "b"], ["10%", "20%", "5%"]]
)
def test_declared_values_stay_distinct(read, write, decoded, values):
    content = make_arff(f"{{{','.join(values)}}}", [*values, "?"])
    table = read(content, "t.arff")
    assert decoded(table)["x"] == [*values, values[0]]
    assert read_rows(write(content, "t.arff"), table.schema).values[:, 0].tolist() == [0, 1, 2, 0]


def test_meka_options(read, refusal, decoded):
    content = "@relation 'r: -c 2'\n@attribute p {0,1,2}\n@attribute q {0,1,2}\n@attribute x real\n@data\n"
    assert decoded(read(content + "1,0,3\n1,1,4\n", "t.arff"))["->"] == ["p", "p+q"]
    assert "--target p" in refusal(content + "2,0,3\n1,2,4\n", "t.arff")
    assert decoded(read(content + "2,0,3\n1,2,4\n", "t.arff", target="p")) == {
        "x": ["3", "4"],
        "->": ["2", "1"],
    }
