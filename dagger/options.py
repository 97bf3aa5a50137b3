"""What to search for, and what a search may spend."""

import math
import numbers
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dagger.errors import InputError
from dagger.families import SPLIT_FAMILIES, SplitFamily
from dagger.objectives import OBJECTIVES, SPLIT_COSTS

FAMILIES, FRONTS, COSTS = tuple(SPLIT_FAMILIES), tuple(OBJECTIVES), tuple(SPLIT_COSTS)
UNCERTAINTIES = ("abs", "gini", "entropy", "misclassification", "boundary-subtables")

_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_NUMBER = r"(\d+\.?\d*|\.\d+)"
_MOST_BRANCHES = 2**16
_UNWEIGHTED = ("avg-depth", "avg-depth-errors", "brier")


@dataclass(frozen=True)
class SearchOptions:
    """The options that shape the answer. With the table, they are a run's identity."""

    splits: str = "best-binary"
    fronts: tuple[str, ...] = ("gm", "lm")
    by: tuple[str, ...] = ()  # `optimize`: costs to minimise in turn, at the least possible error
    uncertainty: str = "abs"
    max_depth: int | None = None
    max_nodes: int | None = None
    min_leaf: int = 1
    max_branches: int | None = None
    cv: bool = True  # whether a run sizes a `cv` tree by cross-validation

    def __post_init__(self) -> None:
        _choice("splits", self.splits, FAMILIES)
        _choice("uncertainty", self.uncertainty, UNCERTAINTIES)
        if self.cv not in (True, False):
            raise InputError(f"cv takes True or False; not {self.cv!r}")
        by, fronts = checked_choices("by", self.by, COSTS), checked_choices("fronts", self.fronts, FRONTS)
        settled: dict[str, Any] = {"by": by, "fronts": () if by else tuple(f for f in FRONTS if f in fronts)}
        for name, least in (("max_depth", 0), ("max_nodes", 1), ("min_leaf", 1), ("max_branches", 1)):
            settled[name] = _whole(name, getattr(self, name), least)
        settled["min_leaf"], settled["cv"] = settled["min_leaf"] or 1, bool(self.cv)
        if (settled["max_branches"] or 0) > _MOST_BRANCHES:
            raise InputError(
                f"--max-branches takes at most {_MOST_BRANCHES:,}; leave it out to try every split"
            )
        if self.max_nodes is not None and (by or set(fronts) - {"gm", "lm", "brier"}):
            raise InputError(
                "--max-nodes goes with the gm, lm and brier fronts only; limit the others by --max-depth"
            )
        for name, value in settled.items():
            object.__setattr__(self, name, value)

    def check_table(self, has_costs: bool) -> None:
        """Raise InputError for an objective that needs real row counts where the search has only costs."""
        if has_costs and (name := next(filter(_UNWEIGHTED.__contains__, (*self.fronts, *self.by)), None)):
            raise InputError(
                f"{name} is a mean over real rows, and cannot be optimised with costs: "
                "leave out --class-weight, or give frequencies with --weight"
            )

    @property
    def family(self) -> SplitFamily:
        return SPLIT_FAMILIES[self.splits]


@dataclass(frozen=True)
class Budget:
    """What one launch may spend. Each may also be given as on the command line, such as "90m" or "4G"."""

    time_limit: float | None = None  # seconds
    memory_limit: int | None = None  # bytes on each node; a safe share of what is allowed by default
    checkpoint_every: float = 300.0
    work_limit: float | None = None  # estimated CPU seconds; on one rank, the same trees on any machine

    def __post_init__(self) -> None:
        if self.time_limit is not None:
            object.__setattr__(self, "time_limit", parse_seconds("--time-limit", self.time_limit))
        if self.work_limit is not None:
            object.__setattr__(self, "work_limit", parse_seconds("work_limit", self.work_limit))
        if self.memory_limit is not None:
            object.__setattr__(self, "memory_limit", parse_bytes("--memory-limit", self.memory_limit))
        object.__setattr__(
            self, "checkpoint_every", parse_seconds("--checkpoint-every", self.checkpoint_every)
        )


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{flag(name)} takes {', '.join(choices)}; not {value!r}")


def checked_choices(name: str, given: Any, choices: Sequence[str]) -> tuple[str, ...]:
    if isinstance(given, str):
        given = [each.strip() for each in given.split(",")]
    given = given if isinstance(given, list | tuple) else [given]
    for value in given:
        _choice(name, value, choices)
    return tuple(dict.fromkeys(given))


def _whole(name: str, value: Any, least: int) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{flag(name)} takes a whole number from {least} up; not {value!r}")
    return int(value)


def parse_seconds(option: str, given: Any) -> float:
    text, seconds = str(given).strip().lower(), math.nan
    if isinstance(given, numbers.Real) and not isinstance(given, bool):
        seconds = float(given)
    elif match := re.fullmatch(rf"{_NUMBER} ?({'|'.join(_SECONDS)})", text):
        seconds = float(match[1]) * _SECONDS[match[2]]
    elif match := re.fullmatch(r"(?:(\d+)-)?(\d+):([0-5]?\d):([0-5]?\d)", text):
        seconds = sum(
            int(part or 0) * unit for part, unit in zip(match.groups(), (86400, 3600, 60, 1), strict=True)
        )
    if not seconds > 0:
        raise InputError(f"{option} takes a time above zero: seconds, 90m, 4h or [D-]HH:MM:SS; not {given!r}")
    return seconds


def parse_bytes(option: str, given: Any) -> int:
    match = re.fullmatch(rf"{_NUMBER} ?(?:([KMGT])(?:I?B)?|B?)", str(given).strip().upper())
    size = int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " ")) if match else 0
    if size <= 0:
        raise InputError(f"{option} takes a size above zero, such as 800M or 4G; not {given!r}")
    return size
