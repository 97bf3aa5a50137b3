"""A checkpoint's HDF5 files. Each is written once, and its hash is checked before HDF5 sees it again."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import h5py
import numpy as np
import xxhash

from dagger.errors import DaggerError
from dagger.files import open_atomically
from dagger.table.store import table_from_parts, table_to_parts
from dagger.table.table import Table

_BLOCK_BYTES = 2**20
Dataset = tuple[tuple[int, ...], Any, Iterable[np.ndarray]]  # its shape, its type, and its rows in batches


class Shard(NamedTuple):
    name: str
    size: int
    hash: str


def _hash_of(file: BinaryIO) -> str:
    file.seek(0)
    digest = xxhash.xxh3_128()
    while block := file.read(_BLOCK_BYTES):
        digest.update(block)
    return digest.hexdigest()


def write_shard(path: Path, datasets: Mapping[str, Dataset]) -> Shard:
    offsets = {}
    with open_atomically(path) as file:
        # HDF5 lays the file out in memory and Python writes it: a full disk is then a plain OSError.
        layout = _Layout()
        with h5py.File(layout, "w", libver=("v110", "v110")) as shard:
            for name, (shape, dtype, _) in datasets.items():
                settings = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
                settings.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
                settings.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
                dataset = shard.create_dataset(name, shape, dtype, dcpl=settings)
                offsets[name] = dataset.id.get_offset() or 0
        for offset, data in layout.writes:
            file.seek(offset)
            file.write(data)
        for name, (_, _, parts) in datasets.items():
            file.seek(offsets[name])
            file.writelines(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data for part in parts)
        file.truncate(layout.size)
        return Shard(path.name, layout.size, _hash_of(file))


class _Layout:
    """A file for HDF5 to write its metadata to, with holes where the data go."""

    def __init__(self) -> None:
        self.writes: list[tuple[int, bytes]] = []
        self.size = self._position = 0

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position

    def write(self, data: Any) -> int:
        self.writes.append((self._position, bytes(data)))
        self._position += len(self.writes[-1][1])
        self.size = max(self.size, self._position)
        return len(self.writes[-1][1])

    def truncate(self, size: int) -> None:
        self.size = size

    def read(self, size: int) -> bytes:
        return b""

    def flush(self) -> None:
        pass


def fault_of(folder: Path, shard: Shard) -> str | None:
    """What is wrong with a file, if anything."""
    try:
        with (folder / shard.name).open("rb") as file:
            if file.seek(0, 2) < shard.size:
                return "is truncated"
            return None if _hash_of(file) == shard.hash else "is damaged"
    except FileNotFoundError:
        return "is missing"
    except OSError as error:  # this may pass, so nothing is given up for it
        advice = "if that lasts, remove the file and go on without it"
        raise DaggerError(f"cannot read {folder / shard.name}: {error.strerror}; {advice}") from error


@contextmanager
def opened(folder: Path, shard: Shard) -> Iterator[Any]:
    """Only after `fault_of`: HDF5 may crash or hang on damaged metadata."""
    with h5py.File(folder / shard.name, "r", locking=False) as file:
        yield file


def write_table(path: Path, table: Table) -> Shard:
    header, arrays = table_to_parts(table)
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    arrays = {"header": text, **arrays}
    return write_shard(path, {name: (array.shape, array.dtype, [array]) for name, array in arrays.items()})


def load_table(folder: Path, shard: Shard) -> Table:
    with opened(folder, shard) as file:
        arrays = {name: dataset[()] for name, dataset in file.items()}
    return table_from_parts(json.loads(arrays.pop("header").tobytes()), arrays)
