"""dagger.toml: a command's options in a file. Flags win."""

import difflib
import tomllib
from pathlib import Path
from typing import Any

import click

from dagger.errors import InputError
from dagger.options import Budget, SearchOptions

DEFAULT_FILE = Path("dagger.toml")
_PATHS = ("table", "out", "labels")  # these are taken from the file's own folder


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error


def _checked(path: Path, key: str, value: Any, parameter: click.Parameter, context: click.Context) -> Any:
    if isinstance(value, dict) or (isinstance(value, list) and not parameter.multiple and key != "fronts"):
        raise InputError(f"{path}: {key} takes a single value, written as on the command line")
    if parameter.name in _PATHS:
        return path.parent / Path(str(value)).expanduser()
    if parameter.multiple and not isinstance(value, list):
        value = [value]
    if parameter.type.name == "integer":
        value = str(value)  # so that 2.5 and true are refused, not rounded
    try:
        cast = parameter.type_cast_value(context, value)
        for kind in (SearchOptions, Budget):  # now, so that the message can name the file
            if parameter.name in kind.__dataclass_fields__:
                kind(**{parameter.name: cast})
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (click.BadParameter, TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: {key} cannot be {value!r}: {getattr(error, 'message', 'wrong type')}"
        ) from error
    return value


def _load(context: click.Context, _: click.Parameter, given: Path | None) -> None:
    from dagger.cluster.launch import get_communicator

    path = given or DEFAULT_FILE
    settings = get_communicator().call_on_root(lambda: _read(path) if given or path.exists() else {})
    parameters = {each.name: each for each in context.command.params if each.name and each.expose_value}
    defaults = {}
    for key, value in settings.items():
        name = key.replace("-", "_")
        if name in ("no_header", "no_cv") and isinstance(value, bool):
            name, value = name.removeprefix("no_"), not value
        if name not in parameters:
            near = difflib.get_close_matches(name, parameters, n=1)
            hint = (
                f"did you mean {near[0].replace('_', '-')}?" if near else "its keys are the options of `run`"
            )
            raise InputError(f"{path}: there is no option {key!r}; {hint}")
        if name in defaults:
            raise InputError(f"{path}: {key} is given twice")
        defaults[name] = _checked(path, key, value, parameters[name], context)
    context.default_map = defaults
    if settings and get_communicator().rank == 0:
        click.echo(f"Using the options in {path}", err=True)


settings_option = click.option(
    "--config", type=click.Path(path_type=Path), metavar="FILE", is_eager=True, expose_value=False,
    callback=_load, help=f"Take options from this file (default: {DEFAULT_FILE}, if there is one).",
)  # fmt: skip
