"""Which part each column plays, from the options, the format and the names."""

from collections.abc import Mapping
from dataclasses import dataclass

from dagger.errors import InputError
from dagger.table.categories import normalize_text
from dagger.table.limits import check_limit
from dagger.table.names import TARGET_NAMES, clean_name, find_columns, repeated_name
from dagger.table.options import TableOptions, as_list
from dagger.table.raw import RawTable
from dagger.table.schema import MISSING_MARKS, Kind
from dagger.wording import quoted


@dataclass(frozen=True)
class Roles:
    """Columns by position."""

    targets: list[int]
    weight: int | None
    attributes: list[int]
    dropped: list[int]
    unused: list[int]  # excluded by the file itself
    kept: set[int]  # never dropped as identifiers
    kinds: dict[int, Kind]  # as options say
    orders: dict[int, tuple[str, ...]]


def assign_roles(raw: RawTable, options: TableOptions) -> Roles:
    names = raw.names
    kept = set(find_columns(names, options.keep, "--keep"))
    dropped = find_columns(names, options.drop, "--drop")
    weights = find_columns(names, options.weight, "--weight")
    if len(weights) > 1:
        raise InputError("--weight takes one column")
    given = find_columns(names, options.target, "--target")
    _check_apart(names, {"--drop": dropped, "--weight": weights, "--target": given})
    _check_apart(names, {"--drop": dropped, "--keep": list(kept)})
    # Where --target picks some of several declared targets, the others would leak the answer.
    other_targets = raw.targets if given and set(given) < set(raw.targets) else ()
    unused = sorted({*raw.unused, *other_targets} - {*kept, *given, *dropped, *weights})
    out = {*dropped, *weights, *unused}
    left = [position for position in range(len(names)) if position not in out]
    _check_repeats(names, [*left, *weights])
    targets = (
        sorted(given)
        or [each for each in raw.targets if each not in out]
        or [_last_column(raw, left, dropped)]
    )
    attributes = sorted(set(left) - set(targets))
    check_limit(raw.origin, "attributes", len(attributes), "leave some out with --drop")

    every = as_list(options.categorical) == ["all"] and "all" not in names
    categorical = [] if every else find_columns(names, options.categorical, "--categorical")
    numeric = find_columns(names, options.numeric, "--numeric")
    orders = _orders(names, options)
    _check_apart(names, {"--categorical": categorical, "--numeric": numeric, "--ordered": list(orders)})
    kinds: dict[int, Kind] = dict.fromkeys(attributes if every else categorical, "categorical")
    kinds.update(dict.fromkeys(numeric, "numeric"))
    kinds.update(dict.fromkeys(orders, "ordered"))
    return Roles(targets, weights[0] if weights else None, attributes, dropped, unused, kept, kinds, orders)


def _last_column(raw: RawTable, left: list[int], dropped: list[int]) -> int:
    names = raw.names
    if not left:
        raise InputError(f"{raw.origin} has no column left to be the target")
    last = left[-1]
    if names[last].casefold() not in TARGET_NAMES:
        for position in left:
            if names[position].casefold() in TARGET_NAMES:
                raise InputError(
                    f"{raw.origin}: the target may be the last column, {quoted(names[last])}, or the "
                    f"one named {quoted(names[position])}; say which with --target"
                )
        for position in dropped:
            if position > last and names[position].casefold() in TARGET_NAMES:
                raise InputError(f"--drop leaves out {quoted(names[position])}; give another --target")
    return last


def _check_apart(names: tuple[str, ...], chosen: dict[str, list[int]]) -> None:
    seen: dict[int, str] = {}
    for option, positions in chosen.items():
        for position in positions:
            if seen.setdefault(position, option) != option:
                raise InputError(
                    f"column {quoted(names[position])} is given to both {seen[position]} and {option}"
                )


def _check_repeats(names: tuple[str, ...], used: list[int]) -> None:
    seen: dict[str, int] = {}
    for position in used:
        if seen.setdefault(names[position], position) != position:
            raise repeated_name(
                names[position], sorted(each for each in used if names[each] == names[position])
            )


def _orders(names: tuple[str, ...], options: TableOptions) -> dict[int, tuple[str, ...]]:
    if isinstance(options.ordered, Mapping):
        pairs = [
            (name, values.split(",") if isinstance(values, str) else list(values))
            for name, values in options.ordered.items()
        ]
    else:
        parts = (str(item).partition("=") for item in as_list(options.ordered))
        pairs = [(name, values.split(",")) for name, _, values in parts]
    orders = {}
    for name, values in pairs:
        order = tuple(clean_name(str(value)) for value in values)
        if not order or set(order) & set(MISSING_MARKS) or len(set(map(normalize_text, order))) < len(order):
            raise InputError(
                f"--ordered {name}: list each value once, from the least, as in --ordered size=S,M,L"
            )
        orders.update(dict.fromkeys(find_columns(names, name, "--ordered"), order))
    return orders
