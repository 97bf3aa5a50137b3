"""Dates and times of day: inferred formats, ambiguous cells, and the state that a tree saves."""

import random
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from dagger.errors import InputError
from dagger.table.apply import read_rows
from dagger.table.options import TableOptions
from dagger.table.read import read_table
from dagger.table.schema import EPOCH

DATE_FORMATS = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d. %m. %Y", "%d-%m-%y",
    "%m/%d/%y", "%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%A, %d %B %Y", "%a %b %d %Y", "%Y-%b-%d",
)  # fmt: skip
TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", "T%H:%M:%S.%f", ", %I:%M %p", " %H:%M:%SZ", " %H:%M:%S UTC")


def make_csv(cells):
    return "x,class\n" + "".join(f'"{cell}",a\n' for cell in cells)


@pytest.mark.parametrize("date_format", DATE_FORMATS)
def test_formatted_dates_round_trip(read, write, date_format):
    generator = random.Random(date_format)
    for time_format in TIME_FORMATS:
        moments = [datetime(1990, 1, 1) + timedelta(days=generator.uniform(0, 15000)) for _ in range(30)]
        cells = [moment.strftime(date_format + time_format) for moment in moments]
        expected = [
            (datetime.strptime(cell, date_format + time_format) - EPOCH).total_seconds() for cell in cells
        ]
        table = read(make_csv(cells))
        assert table.schema.attributes[0].values[table.codes[0]].tolist() == expected
        for cell, seconds in zip(cells[:4], expected, strict=False):  # alone, a cell may be ambiguous
            assert read_rows(write(make_csv([cell])), table.schema).values.tolist() == [[seconds]]


@pytest.mark.parametrize(
    ("cells", "options", "kind", "expected"),
    [
        (["2022-11", "2023-01"], {}, "date", ["2022-11-01", "2023-01-01"]),
        (["11/2022", "Jan 2023", "2023-W02"], {}, "date", ["2022-11-01", "2023-01-01", "2023-01-09"]),
        (["1st Sept 2024", "May 22nd, 2024"], {}, "date", ["2024-09-01", "2024-05-22"]),
        (["8:15", "10:05:30", "1:00 pm"], {}, "time", ["08:15:00", "10:05:30", "13:00:00"]),
        (["14/03/98", "14/03/02"], {}, "date", ["1998-03-14", "2002-03-14"]),
        (["14/03/55", "14/03/91"], {"century_start": 1920}, "date", ["1955-03-14", "1991-03-14"]),
        (["21/03/25"], {"date_format": "%y/%m/%d"}, "date", ["2021-03-25"]),
        (["1234-05", "5678-11"], {}, "categorical", ["1234-05", "5678-11"]),
        (["10-14", "15-19"], {}, "categorical", ["10-14", "15-19"]),
        (["Marina 12", "{12}-1-2020"], {}, "categorical", ["Marina 12", "{12}-1-2020"]),
    ],
)
def test_inferred_kind_and_values(read, decoded, cells, options, kind, expected):
    table = read(make_csv(cells), **options)
    assert (table.schema.attributes[0].kind, decoded(table)["x"]) == (kind, expected)


def test_a_century_that_decides_the_order_is_requested_and_saved(read, refusal, write):
    content = make_csv(["14/03/55", "14/03/68", "14/03/69"])
    assert "--century-start" in refusal(content)
    schema = read(content, century_start=1920).schema
    expected = (datetime(1940, 2, 1) - EPOCH).total_seconds()
    assert read_rows(write("x\n01/02/40\n"), schema).values.tolist() == [[expected]]


def test_dotted_dates_are_day_first_with_a_note(read):
    assert "day first" in read(make_csv(["01.02.2024"]), target="class").notes["reading"][0]
    assert not read(make_csv(["01.02.2024", "13.02.2024"]), target="class").notes


def test_new_rows_may_show_or_be_given_another_order(read, write):
    schema = read(make_csv(["01/13/1970"])).schema
    assert read_rows(write("x\n02/01/1970\n13/01/1970\n"), schema).values[0] == 86400
    assert read_rows(write("x\n02/01/1970\n"), schema, TableOptions(date_order="dmy")).values[0] == 86400


def test_a_time_is_not_accepted_as_a_date(read, write):
    with pytest.raises(InputError, match="'8:15', which is not a date"):
        read_rows(write("x\n8:15\n", "new.csv"), read(make_csv(["2024-01-01"])).schema)


@pytest.mark.parametrize(
    "frequency", ["Y", "Y-MAR", "Q", "Q-JAN", "M", "2M", "W", "W-WED", "W-MON", "D", "h"]
)
def test_periods_are_their_start_dates(tmp_path, frequency):
    periods = pd.Series([*pd.period_range("2024-05-15", periods=3, freq=frequency), None])
    frame = pd.DataFrame({"x": periods, "class": "a"})
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        attribute = read_table(source).schema.attributes[0]
        assert attribute.kind == "date"
        assert attribute.values.tolist() == [period.start_time.timestamp() for period in periods[:3]]


def test_nanosecond_timestamps_are_rejected_only_if_they_collide():
    start = np.datetime64("2024-01-01", "ns")
    assert read_table({"x": start + np.array([1, 1001]), "class": ["a", "b"]}).codes.tolist() == [[0, 1]]
    colliding = {"x": start + np.array([1, 2]), "class": ["a", "b"]}
    with pytest.raises(InputError, match="too many digits"):
        read_table(colliding)
    assert read_table(colliding, TableOptions(keep="x")).codes.tolist() == [[0, 0]]
    assert read_table(colliding, TableOptions(categorical="x")).codes.tolist() == [[0, 1]]


def test_arrow_times(decoded):
    times = pa.array([3600 * 10**9 + 1, 7200 * 10**9], pa.time64("ns"))
    assert decoded(read_table({"x": times, "class": ["a", "b"]}))["x"] == ["01:00:00", "02:00:00"]
