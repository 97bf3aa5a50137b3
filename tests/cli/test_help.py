import re

import click
import pytest
from click.testing import CliRunner

from dagger.cli.main import COMMANDS, commands


def get_help(*arguments):
    return CliRunner().invoke(commands, [*arguments, "--help"], catch_exceptions=False).stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_listed_once_in_a_short_group(name):
    options = [each for each in commands.get_command(None, name).params if isinstance(each, click.Option)]
    groups = [
        re.findall(r"^  (--[\w-]+)", section, re.MULTILINE) for section in get_help(name).split("\n\n")[1:]
    ]
    assert sorted(sum(groups, [])) == sorted(
        ["--help", *(each.opts[0] for each in options if not each.hidden)]
    )
    assert max(map(len, groups)) <= 15


@pytest.mark.parametrize("arguments", [[], ["run"], ["show"], ["predict"], ["evaluate"], ["compare"]])
def test_terms_are_defined(arguments):
    text = " ".join(get_help(*arguments).split())
    for definition in (
        "GM global misclassification",
        "LM local misclassification",
        "glm GLM",
        "training errors",
    ):
        assert definition in text
