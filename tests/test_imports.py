"""Imports run one way, and the libraries for MPI and HDF5 each have one importer."""

import ast
import graphlib

import pytest

from tests.tools import ROOT

# A part may import only from the layers before its own.
LAYERS = (
    "families glossary objectives svg",
    "arrays errors simd threads wording", "files options", "jit output", "table",
    "tree", "criteria cluster checkpoint", "greedy engine result", "report validation", "driver",
    "study", "api", "classifier cli", "__init__ __main__",
)  # fmt: skip
LAYER_OF = {part: number for number, layer in enumerate(LAYERS) for part in layer.split()}
FILES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.glob("dagger/**/*.py")}


def imported_by(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


TREES = {module: ast.parse(path.read_text(encoding="utf-8")) for module, path in FILES.items()}
IMPORTS = {module: set(imported_by(ast.walk(tree))) for module, tree in TREES.items()}


def part_of(module):
    return module.split(".")[1]


def test_parts_import_only_from_lower_layers():
    pairs = [(module, other) for module, imported in IMPORTS.items() for other in imported & FILES.keys()]
    assert len(pairs) > 100
    across = [(module, other) for module, other in pairs if part_of(module) != part_of(other)]
    assert not [pair for pair in across if LAYER_OF[part_of(pair[0])] <= LAYER_OF[part_of(pair[1])]]


def test_no_module_needs_itself_to_load():
    graph = {module: set(imported_by(tree.body)) & FILES.keys() for module, tree in TREES.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(FILES)


@pytest.mark.parametrize(
    ("library", "part"), [("mpi4py", "cluster"), ("h5py", "checkpoint"), ("click", "cli")]
)
def test_a_library_has_one_importer(library, part):
    users = {module for module, names in IMPORTS.items() if library in {name.split(".")[0] for name in names}}
    assert set(map(part_of, users)) == {part}
