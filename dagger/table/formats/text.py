"""Opening a table's file, which may be compressed, and decoding it."""

import bz2
import codecs
import gzip
import io
import lzma
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import webencodings

from dagger.errors import InputError
from dagger.table.limits import LIMITS, get_expansion_limit
from dagger.wording import size_text

COMPRESSIONS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
ENCODING_ADVICE = (
    "give its --encoding (Windows uses cp1252 in Western Europe and the Americas, cp1250 in Central Europe, "
    "or utf-16-le), or its --format if it is not a text file"
)
_CHUNK_SIZE = 1 << 18


def _iterate_chunks(path: Path) -> Iterator[bytes]:
    with COMPRESSIONS.get(path.suffix.lower(), open)(path, "rb") as stream:
        yield from iter(partial(stream.read, _CHUNK_SIZE), b"")


def read_chunks(path: Path) -> Iterator[bytes]:
    """The decompressed content. A compressed file is first measured, in constant memory."""
    if path.suffix.lower() in COMPRESSIONS and path.is_file():
        size, line_count, max_size = 0, 0, get_expansion_limit(path.stat().st_size)
        for chunk in _iterate_chunks(path):
            size, line_count = size + len(chunk), line_count + (chunk.count(b"\n") or chunk.count(b"\r"))
            if line_count > LIMITS["rows"] + 1:
                raise InputError(f"{path} has more than the limit of {LIMITS['rows']:,} rows; take a sample")
            if size > max_size:
                raise InputError(
                    f"{path} expands to more than {size_text(max_size)}, the limit for a compressed file "
                    "of its size; decompress it first"
                )
    return _iterate_chunks(path)


def read_text(path: Path, encoding: str) -> bytes:
    """The file's text as UTF-8, which Arrow parses. A byte-order mark overrides `encoding`."""
    output = io.BytesIO()
    try:
        "".encode(encoding)  # base64 and its like are codecs too, and fail here
        codec = webencodings.Encoding(encoding, codecs.lookup(encoding))
        output.writelines(map(str.encode, webencodings.iter_decode(read_chunks(path), codec, "strict")[0]))
    except LookupError:
        raise InputError(f"--encoding {encoding} is not an encoding; try cp1252 or utf-16") from None
    except UnicodeError as error:
        prefix = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = len((output.getvalue() + prefix + b".").splitlines())
        raise InputError(f"{path}, line {line} is not {encoding} text; {ENCODING_ADVICE}") from None
    return output.getvalue().removesuffix(b"\x1a")  # DOS's end-of-file character


def split_lines(data: bytes) -> list[str]:
    """At LF, CRLF and CR only, unlike `str.splitlines`."""
    return [line.decode() for line in data.splitlines()]
