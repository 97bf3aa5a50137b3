import os
from pathlib import Path

import pytest

from scripts.faults import SCENARIOS, Scenario, Trial, write_table
from tests.tools import ROOT, require


@pytest.fixture(scope="session")
def shared():
    """The directory of public tables and right answers. It is not part of the project."""
    directory = Path(os.environ.get("DAGGER_SHARED") or ROOT.parent / "shared").resolve()
    reason = "needs the public tables and expected answers, in ../shared or $DAGGER_SHARED"
    require((directory / "expected").is_dir(), reason)
    return directory


@pytest.fixture(scope="session")
def endless(tmp_path_factory):
    """The arguments of a run that cannot finish, so that a test never races with its end."""
    path = tmp_path_factory.mktemp("endless") / "endless.csv"
    write_table(path, Scenario((400, 40, 3), False, "run"))
    return ["run", path, "--no-cv", "--checkpoint-every", 0.1]


@pytest.fixture(scope="session")
def trial(tmp_path_factory):
    """A run of about a second: its `command`, and the `expected` answer."""
    return Trial(SCENARIOS["best-binary"], tmp_path_factory.mktemp("trial"))
