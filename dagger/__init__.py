"""Exact Pareto fronts of decision trees.

result = dagger.solve("table.csv", max_depth=4)
print(result.tree(nodes=15))
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dagger.api import Result, load, read_table, solve
    from dagger.classifier import DaggerClassifier as DaggerClassifier
    from dagger.errors import DaggerError, InputError

__version__ = "0.2.0"
# Without DaggerClassifier, so that `from dagger import *` does not need scikit-learn.
__all__ = ["DaggerError", "InputError", "Result", "load", "read_table", "solve"]

_MODULES = {"DaggerClassifier": "classifier", "DaggerError": "errors", "InputError": "errors"}


def __getattr__(name: str) -> Any:
    """Each name is loaded on first use, so that a command pays only for what it needs."""
    if name not in __all__ and name not in _MODULES:
        raise AttributeError(f"module 'dagger' has no attribute {name!r}")
    return getattr(importlib.import_module(f"dagger.{_MODULES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_MODULES})
