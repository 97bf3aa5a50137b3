"""The Numba settings of every kernel, and the cache of compiled kernels."""

import contextlib
import functools
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import xxhash
from numba import types
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from dagger.errors import DaggerError
from dagger.files import acquire_lock, write_atomically

_config: Any = numba.config
_njit: Any = numba.njit  # its stubs lack some options
_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^from dagger\.([\w.]+) import", re.MULTILINE)
_CHECKSUM_BYTES = 16

_is_quiet = False


@functools.cache
def get_cache_directory() -> Path:
    """The first writable directory of $NUMBA_CACHE_DIR, the user's cache and a private temporary one."""
    base = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    try:
        directory = Path(base).expanduser() / "dagger"
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError, RuntimeError:  # RuntimeError: the user has no home directory, as in some containers
        directory = Path(tempfile.gettempdir()) / f"dagger-kernels-{os.getuid()}"
        directory.mkdir(mode=0o700, exist_ok=True)
        if directory.lstat().st_uid != os.getuid():  # the cache holds code, so nobody else may own it
            directory = Path(tempfile.mkdtemp(prefix="dagger-kernels-"))
    return directory


@functools.cache
def hash_sources(path: Path) -> str:
    """Hash a module and its transitive imports from the package; Numba checks only the defining file."""
    source = path.read_text(encoding="utf-8")
    imported = (_PACKAGE.joinpath(*name.split(".")).with_suffix(".py") for name in _IMPORT.findall(source))
    parts = [source, *(hash_sources(other) for other in imported if other.exists())]
    return _hash_text("".join(parts))


def _hash_text(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode())


class _KernelFiles:
    """One file per signature and CPU model, named by their hash: a checksum, then the pickled kernel.

    Numba numbers its files through a shared index. Without cross-host locks, two hosts could allocate the
    same number, and a kernel would then be loaded for the wrong argument types.
    """

    def __init__(self, stem: Path, version: str) -> None:
        self.stem, self._version = stem, version

    def _get_path(self, key: Any) -> Path:
        return Path(f"{self.stem}-{_hash_text(f'{self._version} {key}')}.kernel")

    def _compute_checksum(self, key: Any, payload: bytes) -> bytes:
        """Covers the file name too, so that another kernel's intact file is rejected."""
        return xxhash.xxh3_128_digest(os.fsencode(self._get_path(key).name) + payload)

    def load(self, key: Any) -> Any:
        """Return None, which causes a recompilation, if the file is missing or corrupt."""
        try:
            content = self._get_path(key).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return pickle.loads(payload) if checksum == self._compute_checksum(key, payload) else None

    def save(self, key: Any, data: Any) -> None:
        payload = dumps(data)
        write_atomically(self._get_path(key), self._compute_checksum(key, payload) + payload)


class _SharedCache(FunctionCache):
    """One process compiles a kernel while the others wait for it."""

    def __init__(self, function: Any) -> None:
        sources = hash_sources(Path(function.__code__.co_filename))
        previous, _config.CACHE_DIR = _config.CACHE_DIR, str(get_cache_directory() / sources)
        try:
            super().__init__(function)
        finally:
            _config.CACHE_DIR = previous
        version = f"{sources} {numba.__version__} {bool(_config.BOUNDSCHECK)}"
        self._cache_file: Any = _KernelFiles(Path(self.cache_path, self._impl.filename_base), version)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if found := super().load_overload(sig, target_context):
            return found
        _log_compilation()
        self._lock = Path(f"{self._cache_file.stem}.lock").open("ab")
        acquire_lock(self._lock, blocking=True)
        if found := super().load_overload(sig, target_context):
            self._lock.close()
        return found

    def save_overload(self, sig: Any, data: Any) -> None:
        with self._lock, contextlib.suppress(OSError, DaggerError):  # a full disk only means compiling again
            super().save_overload(sig, data)


def compile_quietly() -> None:
    """Suppress the compilation message in this process."""
    global _is_quiet
    _is_quiet = True


def _log_compilation() -> None:
    if not _is_quiet:
        print(
            f"Compiling kernels, once: they are kept in {get_cache_directory()}", file=sys.stderr, flush=True
        )
    compile_quietly()


def _widen_type(numba_type: Any) -> Any:
    if isinstance(numba_type, types.Tuple | types.UniTuple):
        return types.BaseTuple.from_types([_widen_type(element) for element in numba_type])
    return types.int64 if numba_type == types.int32 else types.unliteral(numba_type)


def _make_decorator(cache: bool = False, **options: bool | str) -> Callable[[Callable[..., Any]], Any]:
    def compile_lazily(function: Callable[..., Any]) -> Any:
        dispatcher = _njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
        if cache:
            dispatcher._cache = _SharedCache(function)
        # By default Numba specializes a routine for every literal value and integer width of its arguments.
        get_template = dispatcher.get_call_template
        dispatcher.get_call_template = lambda args, kwargs: get_template(
            tuple(map(_widen_type, args)), kwargs
        )
        return dispatcher

    return compile_lazily


# Reference counting costs more than the work in a tight loop, so these cannot make or return arrays.
kernel = _make_decorator(cache=True, nogil=True, _nrt=False)  # called from Python
routine = _make_decorator(no_cpython_wrapper=True, _nrt=False)  # called from kernels only
inlined = _make_decorator(no_cpython_wrapper=True, _nrt=False, forceinline=True)  # a small routine
# Inlined in Numba's IR, which skips the separate optimization of a large routine with a single caller.
spliced = _make_decorator(no_cpython_wrapper=True, _nrt=False, inline="always")

# Casts in kernels. An unsigned index skips the wraparound check; signed + unsigned yields a float.
signed: Any = np.int64
unsigned: Any = np.uint64
