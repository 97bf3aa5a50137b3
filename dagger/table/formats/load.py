"""Choosing the reader for a source."""

import lzma
import os
import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dagger.errors import InputError
from dagger.table.formats.arff import read_arff
from dagger.table.formats.delimited import read_cp4im, read_delimited
from dagger.table.formats.frames import read_columnar, read_frame
from dagger.table.formats.rses import read_rses
from dagger.table.formats.text import COMPRESSIONS, read_text, split_lines
from dagger.table.options import TableOptions
from dagger.table.raw import RawTable

_FORMAT_BY_SUFFIX = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".feather", ".arrow", ".ipc"), "feather"),
    ".arff": "arff",
}
_UNSUPPORTED_BY_SUFFIX = {
    ".dta": "a Stata file",
    **dict.fromkeys((".sav", ".zsav", ".por"), "an SPSS file"),
    **dict.fromkeys((".sas7bdat", ".xpt"), "a SAS file"),
    **dict.fromkeys((".rds", ".rda", ".rdata"), "an R data file"),
    **dict.fromkeys((".zip", ".7z", ".tar"), "an archive"),
}
_COMMENTS = rb"(?:\s|%[^\r\n]*)*+"
# Tried in order on the start of a text file.
_FORMAT_BY_CONTENT = {
    "arff": _COMMENTS + rb"(?i:@relation|@attribute)\s",
    "rses": _COMMENTS + rb"(?i:(TABLE\b[^\r\n]*" + _COMMENTS + rb")?ATTRIBUTES[ \t]+\d+\s)",
    "HTML, XML or JSON": rb"\s*(<[!?a-zA-Z][^,;\t\r\n]*>\s*[<\r\n]|\[\s*\{|\{\s*\")",
    "LIBSVM": rb"([-+.,\d]+( +\d+:[-+.\deE]+){2,} *[\r\n]+){2}",
}
_HEADERLESS_SUFFIXES = (".data", ".test")  # as the UCI repository has them
_HEAD_SIZE = 1 << 18


def load_raw_table(source: Any, options: TableOptions, expected_names: Sequence[str] = ()) -> RawTable:
    """`expected_names` are a saved tree's columns: a first row that has one of them is a header."""
    if not isinstance(source, str | os.PathLike):
        return read_frame(source)
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    try:
        return _read_file(path, options, expected_names)
    except FileNotFoundError:
        raise InputError(f"no such file: {path}") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _read_file(path: Path, options: TableOptions, expected_names: Sequence[str]) -> RawTable:
    plain_path = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    suffix = plain_path.suffix.lower()
    file_format = options.format or _FORMAT_BY_SUFFIX.get(suffix) or ("parquet" if path.is_dir() else None)
    if file_format in ("parquet", "feather"):
        return read_columnar(RawTable(plain_path.stem, str(path)), path, file_format)
    raw = RawTable(plain_path.stem, str(path), has_padding=True)
    if file_format == "excel":
        from dagger.table.formats.workbook import read_workbook

        return read_workbook(raw, path, options, expected_names)
    if not file_format and suffix in _UNSUPPORTED_BY_SUFFIX and path.exists():
        raise InputError(
            f"{path} is {_UNSUPPORTED_BY_SUFFIX[suffix]}; save the table in it as CSV or Parquet"
        )
    data = read_text(path, options.encoding)
    match file_format := file_format or _infer_text_format(data[:_HEAD_SIZE], suffix, options):
        case "arff" | "keel":
            labels = None if options.target or expected_names else _find_label_file(plain_path)
            return read_arff(raw, split_lines(data), Path(options.labels) if options.labels else labels)
        case "rses":
            return read_rses(raw, split_lines(data))
        case "cp4im":
            return read_cp4im(raw, data)
        case "csv":
            return read_delimited(raw, data, options, suffix not in _HEADERLESS_SUFFIXES, expected_names)
    raise InputError(f"{path} looks like {file_format}; save it as CSV, or give --format csv if it is")


def _infer_text_format(head: bytes, suffix: str, options: TableOptions) -> str:
    for name, pattern in _FORMAT_BY_CONTENT.items():
        if re.match(pattern, head):
            return name
    if suffix in (".csv", *_HEADERLESS_SUFFIXES) or options.header or options.delimiter or options.skip_rows:
        return "csv"
    lines = list(filter(bytes.strip, head.splitlines()[: -1 if len(head) == _HEAD_SIZE else None]))
    return "cp4im" if lines and all(re.fullmatch(rb" *-?\d+( +[01])+ *", line) for line in lines) else "csv"


def _find_label_file(table: Path) -> Path | None:
    """Mulan's emotions.xml serves emotions.arff, emotions-train.arff and emotions-test.arff."""
    stems = (table.stem, re.sub(r"([-_](train|test|sparse))+$", "", table.stem))
    return next((path for stem in stems if (path := table.with_name(f"{stem}.xml")).is_file()), None)
