"""The cache of compiled kernels, which many nodes may share."""

import ast
import shutil
import subprocess
import sys

import pytest

from tests.tools import ROOT, environment, finish

PROGRAM = """
import sys
import numpy as np
from dagger.jit import kernel

@kernel
def first(values):
    return values[0]

print(*(first(np.array([3], dtype)) for dtype in sys.argv[1:]))
"""


@pytest.fixture
def run_kernel(tmp_path):
    """Calls a kernel on arrays of some types. Returns its values, and whether it had to be compiled."""
    (tmp_path / "program.py").write_text(PROGRAM)

    def call(cache, *dtypes, **variables):
        env = environment(NUMBA_CACHE_DIR=str(cache), **variables)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, tmp_path / "program.py", *dtypes]
        done = finish(subprocess.Popen(command, env=env, text=True, **pipes))
        return done.stdout.strip(), "Compiling" in done.stderr

    return call


def test_hosts_without_shared_locks_do_not_corrupt_the_cache(run_kernel, tmp_path):
    """Each starts from an empty cache, and their writes are merged in one directory."""
    assert (run_kernel(tmp_path / "one", "i8"), run_kernel(tmp_path / "two", "f8")) == (
        ("3", True),
        ("3.0", True),
    )
    shutil.copytree(tmp_path / "two", tmp_path / "one", dirs_exist_ok=True)
    assert run_kernel(tmp_path / "one", "i8", "f8") == ("3 3.0", False)


def test_each_cpu_model_has_its_own_kernels(run_kernel, tmp_path):
    cpu_models = [{}, {"NUMBA_CPU_NAME": "generic"}]
    assert [run_kernel(tmp_path, "i8", **model)[1] for model in cpu_models * 2] == [True, True, False, False]


def zero_machine_code(content):
    """The pickle stays valid, so only a checksum can detect this."""
    offset = content.index(b"\x7fELF") + 64
    return content[:offset] + bytes(512) + content[offset + 512 :]


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda first, second: (b"", second[:1000]),
        lambda first, second: (zero_machine_code(first), zero_machine_code(second)),
        lambda first, second: (second, first),
    ],
    ids=["truncated", "zeroed block", "swapped"],
)
def test_a_corrupt_kernel_is_recompiled(corrupt, run_kernel, tmp_path):
    run_kernel(tmp_path, "i8", "f8")
    paths = list(tmp_path.rglob("*.kernel"))
    for path, content in zip(paths, corrupt(*(path.read_bytes() for path in paths)), strict=True):
        path.write_bytes(content)
    assert [run_kernel(tmp_path, "i8", "f8") for _ in range(2)] == [("3 3.0", True), ("3 3.0", False)]


def test_without_a_home_directory_the_cache_is_temporary(run_kernel, tmp_path):
    assert run_kernel("~no-such-user/.cache", "i8", TMPDIR=str(tmp_path)) == ("3", True)
    assert list(tmp_path.glob("dagger-kernels-*/**/*.kernel"))


def test_kernels_import_only_in_the_form_that_their_hash_follows():
    """After `from dagger.engine import boxes`, an edit to boxes.py would leave stale kernels in use."""
    sources = [path.read_text(encoding="utf-8") for path in ROOT.glob("dagger/**/*.py")]
    compiled = [ast.parse(source) for source in sources if "\nfrom dagger.jit import" in source]
    nodes = [node for tree in compiled for node in ast.walk(tree)]
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    package_modules = {name for name in names if name.split(".")[0] == "dagger"}
    assert len(package_modules) > 10 and all(
        (ROOT / f"{name.replace('.', '/')}.py").exists() for name in package_modules
    )
