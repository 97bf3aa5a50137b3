"""Names for the array types in signatures, and ragged arrays. Kernels take writable, C-contiguous ones."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Shorts = NDArray[np.int16]


def compute_offsets(lengths: np.ndarray | list[int]) -> Longs:
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=starts[1:])
    return starts


def entries(start: Longs, owners: np.ndarray) -> tuple[Longs, Longs]:
    """The positions of all that `owners` own in a ragged array, and where each one's begin among these."""
    lengths = start[owners + 1] - start[owners]
    gathered = compute_offsets(lengths)
    return np.repeat(start[owners] - gathered[:-1], lengths) + np.arange(gathered[-1]), gathered
