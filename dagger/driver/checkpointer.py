"""Saving the bounds of searches, and loading them on any number of ranks.

Bounds only ever tighten, and any subset of them is valid. Shards can therefore be loaded in any order, and
a damaged one loses only its own work.
"""

import secrets
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from dagger.arrays import compute_offsets
from dagger.checkpoint.manifest import FORMAT, FileEntry, Manifest, SavedSearch, commit
from dagger.checkpoint.shards import Shard, fault_of, opened, write_shard
from dagger.cluster.communicator import Communicator
from dagger.driver.migration import read_legacy_fronts
from dagger.driver.monitor import RunMonitor
from dagger.driver.progress import Progress
from dagger.engine.dag.partition import PackedFronts
from dagger.engine.search.sweep import LevelSweep
from dagger.errors import DaggerError

_INITIAL_BYTES_PER_SECOND = 100e6  # on each host, until a write has been timed
_MIN_TIMED_BYTES = 2**25
_MAX_FILES_PER_RANK = 4  # then a search's shards are compacted into one for each rank


class Checkpointer:
    """Every method but `estimate_write_seconds` and `discard` is collective."""

    def __init__(
        self, communicator: Communicator, directory: Path, manifest: Manifest, progress: Progress
    ) -> None:
        self.communicator, self.directory, self.manifest = communicator, directory, manifest
        self._progress = progress
        self.write_seconds = self.load_seconds = 0.0
        self._bytes_per_second = _INITIAL_BYTES_PER_SECOND / len(communicator.host_ranks)
        self._saved_work: dict[str, int] = {}

    def _is_compaction_due(self, name: str) -> bool:
        saved = self.manifest.searches.get(name)
        max_count = (_MAX_FILES_PER_RANK - 1) * self.communicator.size
        return saved is not None and (saved.shard_format < FORMAT or len(saved.files) > max_count)

    def estimate_write_seconds(self, sweeps: dict[str, LevelSweep]) -> float:
        """The share of the bounds that changed since the last checkpoint is taken to be that of the work."""
        total = 0.0
        for name, sweep in sweeps.items():
            saved_share = (
                0 if self._is_compaction_due(name) else self._saved_work.get(name, 0) / max(sweep.work, 1)
            )
            total += sweep.dag.partition.bounds_bytes * (1 - saved_share)
        return total / self._bytes_per_second

    def save(self, sweeps: dict[str, LevelSweep]) -> None:
        started, byte_count = time.monotonic(), 0
        for name, sweep in sweeps.items():
            is_compacted = self._is_compaction_due(name)
            saved = self.manifest.searches.setdefault(name, SavedSearch(sweep.strategy.beam_budget))
            # No file name is used twice: ranks of a killed launch may still be writing.
            path = (
                self.directory
                / f"{name}-{len(saved.files)}-{secrets.token_hex(4)}-{self.communicator.rank}-bounds.h5"
            )
            written = self.communicator.call_on_all(partial(_write_bounds, path, sweep, not is_compacted))
            by_rank = self.communicator.allgather_objects(
                (written, np.flatnonzero(sweep.expander.is_incomplete).tolist())
            )
            saved.files = saved.files * (not is_compacted) + [
                entry for entries, _ in by_rank for entry in entries
            ]
            saved.incomplete = sorted({index for _, indices in by_rank for index in indices})
            saved.shard_format, self._saved_work[name] = FORMAT, sweep.work
            byte_count += sum(entry[1] for entry in written)
        self.communicator.call_on_root(lambda: commit(self.directory, self.manifest))
        seconds = time.monotonic() - started
        self.write_seconds += seconds
        if byte_count > _MIN_TIMED_BYTES:
            self._bytes_per_second = 0.6 * byte_count / seconds

    def discard(self, name: str) -> None:
        """Its files are removed at the next commit."""
        self.manifest.searches.pop(name, None)
        self._saved_work.pop(name, None)

    def load(self, name: str, sweep: LevelSweep, monitor: RunMonitor) -> str | None:
        """Returns the reason if a limit stops it. `sweep` must then not be saved."""
        started, communicator, saved = time.monotonic(), self.communicator, self.manifest.searches[name]
        saved.files = self._list_intact_files(saved.files)
        shards = [Shard(*entry) for entry in saved.files]
        if saved.shard_format < FORMAT:
            batches = read_legacy_fronts(self.directory, shards, saved.is_bounded, sweep)
        else:
            batches = self._read_bounds(shards[communicator.rank :: communicator.size])
        empty = PackedFronts(np.zeros((0, 2), np.int64), np.zeros(1, np.int64), np.zeros(0, sweep.loss_type))
        stop_reason = None
        while True:
            fronts = next(batches, None)
            status = monitor.poll(sweep.estimate_required_bytes(), values=[fronts is not None])
            if not status.totals[0]:
                break
            if stop_reason := status.stop_reason or ("memory" if status.is_memory_short else None):
                break
            sweep.dag.import_fronts(fronts or empty)
        sweep.expander.is_incomplete[saved.incomplete] = 1
        self.load_seconds += time.monotonic() - started
        return stop_reason

    def _list_intact_files(self, files: list[FileEntry]) -> list[FileEntry]:
        communicator = self.communicator

        def find_faults(entries: list[FileEntry]) -> dict[str, str]:
            return {
                entry[0]: fault for entry in entries if (fault := fault_of(self.directory, Shard(*entry)))
            }

        local_faults = communicator.call_on_all(
            lambda: find_faults(files[communicator.rank :: communicator.size])
        )
        faults = {
            name: fault
            for found in communicator.allgather_objects(local_faults)
            for name, fault in found.items()
        }
        confirmed = communicator.call_on_root(
            lambda: find_faults([entry for entry in files if entry[0] in faults])
        )
        if unconfirmed := faults.keys() - confirmed.keys():
            name = min(unconfirmed)
            raise DaggerError(f"{self.directory / name} {faults[name]} on one rank, but intact on rank 0")
        if faults:
            name, others = min(faults), f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
            self._progress.log_warning(
                f"{self.directory / name} {faults[name]}{others}: its part of the search is repeated"
            )
        return [entry for entry in files if entry[0] not in faults]

    def _read_bounds(self, shards: list[Shard]) -> Iterator[PackedFronts]:
        for shard in shards:
            with opened(self.directory, shard) as file:
                end = 0
                for start in range(0, len(file["keys"]), 2**16):
                    offsets = compute_offsets(file["lengths"][start : start + 2**16])
                    first, end = end, end + int(offsets[-1])
                    yield PackedFronts(
                        file["keys"][start : start + 2**16], offsets, file["records"][first:end]
                    )


def _write_bounds(path: Path, sweep: LevelSweep, only_unsaved: bool) -> list[FileEntry]:
    """The bounds are copied out in batches, once for each dataset, so that writing takes little memory."""
    dag = sweep.dag
    if not len(nodes := dag.take_changed_nodes(only_unsaved)):
        return []
    batches = [nodes[start : start + 2**16] for start in range(0, len(nodes), 2**16)]
    lengths = np.concatenate([np.diff(dag.partition.measure(batch)).astype(np.int32) for batch in batches])
    datasets = {
        "keys": ((len(nodes), 2), np.int64, map(dag.partition.get_keys, batches)),
        "lengths": (lengths.shape, np.int32, [lengths]),
        "records": (
            (int(lengths.sum(dtype=np.int64)),),
            sweep.loss_type,
            (dag.partition.pack(batch)[1] for batch in batches),
        ),
    }
    return [list(write_shard(path, datasets))]
