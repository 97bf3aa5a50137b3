"""Splitting lines into cells, for every text format. Arrow parses; Python's `csv` samples and locates."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from dagger.errors import InputError
from dagger.table.arrow import match_regex
from dagger.table.limits import LIMITS, check_shape
from dagger.table.raw import RawColumn, make_text_column
from dagger.threads import map_threaded
from dagger.wording import counted

QUOTED_CELL = r'"[^"]*(?:""[^"]*)*"'


@dataclass(frozen=True)
class Records:
    """Lines of delimited cells, with double quotes as in CSV."""

    origin: str
    data: bytes  # UTF-8
    delimiter: str
    start: int = 0  # the offset of the first record
    line_number: int = 1  # and its line in the file

    def skip_lines(self, count: int) -> Records:
        ends = re.compile(rb"\r\n?|\n|\Z").finditer(self.data, self.start)
        start = max((end.end() for end in islice(ends, min(count, len(self.data)))), default=self.start)
        return replace(self, start=start, line_number=self.line_number + count)

    def iterate_rows(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each record's first line number and its cells."""
        lines = io.TextIOWrapper(pa.BufferReader(pa.py_buffer(self.data).slice(self.start)), "utf-8")
        reader = csv.reader(lines, delimiter=self.delimiter, strict=strict, skipinitialspace=True)
        line_number = self.line_number
        try:
            for cells in reader:
                yield line_number, cells
                line_number = self.line_number + reader.line_num
        except csv.Error:
            raise InputError(
                f"{self.origin}, line {line_number}: a quote that opens a cell does not close it "
                f"(or the cell has over {csv.field_size_limit():,} characters)"
            ) from None

    def parse_columns(self, width: int, advice: str = "") -> list[RawColumn]:
        """Every record must have `width` cells, or be blank. `advice` ends the error if one does not."""
        if len(self.data) > min(LIMITS["cells"], LIMITS["rows"] * width):  # a cell takes a byte at least
            check_shape(self.origin, self.data.count(b"\n", self.start), width)
        has_quotes = self.data.find(b'"', self.start) >= 0
        records = self._strip_around_quotes() if has_quotes else self
        block_size = max(1 << 20, width << 11)  # small blocks stay in the CPU cache, but a line must fit
        table = records._parse_table(width, has_quotes, block_size)
        # A quote left open in the last column would silently absorb the rows below it.
        if table is None or (has_quotes and match_regex(table[-1], r"[\r\n]\s*\S").any()):
            for line_number, cells in records.iterate_rows(strict=has_quotes):
                if len(cells) != width and any(map(str.strip, cells)):
                    raise InputError(
                        f"{self.origin}, line {line_number}: this row has {counted(len(cells), 'cell')}, "
                        f"but the table has {counted(width, 'column')}{advice}"
                    )
        if table is None:
            raise InputError(f"{self.origin} has a line of over {block_size >> 20} MB")

        def locate_row(row: int) -> str:
            line_numbers = (number for number, cells in self.iterate_rows() if len(cells) == width)
            return f"{self.origin}, line {next(islice(line_numbers, row, None), '?')}"

        return map_threaded(lambda each: make_text_column("", each, locate_row), table.columns, len(table))

    def _parse_table(self, width: int, has_quotes: bool, block_size: int) -> pa.Table | None:
        """None if a row does not have `width` cells."""
        keys, buffer = list(map(str, range(width))), pa.py_buffer(self.data).slice(self.start)
        blank = re.compile(rf'[\s"{re.escape(self.delimiter)}]*')
        reading = pyarrow.csv.ReadOptions(block_size=block_size, column_names=keys)
        reading.use_threads = buffer.size > block_size
        parsing = pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=has_quotes)
        parsing.invalid_row_handler = lambda row: "skip" if blank.fullmatch(row.text) else "error"
        types = pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(keys, pa.string()))
        try:
            return pyarrow.csv.read_csv(pa.BufferReader(buffer or b"\n"), reading, parsing, types)
        except pa.ArrowInvalid:
            return None

    def _strip_around_quotes(self) -> Records:
        """Arrow recognizes a quote only as a cell's first character."""
        if max(self.data.find(b' "', self.start), self.data.find(b'" ', self.start)) < 0:
            return self
        inside = rf"[^{re.escape(self.delimiter)}\r\n]"
        pattern = rf"(?<!{inside}) *({QUOTED_CELL}) *(?!{inside})".encode()
        return replace(self, data=re.sub(pattern, rb"\1", self.data[self.start :]), start=0)


def join_records(origin: str, rows: Iterable[Iterable[str]], line_number: int) -> Records:
    """Records from cells that are already split, and quoted as in CSV if they hold a tab or a quote."""
    return Records(origin, b"\n".join("\t".join(row).encode() for row in rows), "\t", 0, line_number)
