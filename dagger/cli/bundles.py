"""Handing a command many options as one object."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def bundled(kind: Any, argument: str, options: Sequence[Decorator]) -> Decorator:
    """Adds `options` to a command, which gets them as one `argument`: an instance of the dataclass `kind`."""

    def add_options(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def with_bundle(*arguments: Any, **values: Any) -> Any:
            given = {field.name: values.pop(field.name, None) for field in fields(kind)}
            bundle = kind(**{name: value for name, value in given.items() if value is not None})
            return command(*arguments, **{argument: bundle}, **values)

        decorated: Callable[..., Any] = with_bundle
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return add_options
