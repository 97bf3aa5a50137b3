"""Writing and reloading the checkpoint of a search that has run for some seconds."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from dagger.options import Budget
from dagger.result.store import read_record
from scripts.benchmarks.common import large_arguments, target

SEARCH_SECONDS, MAX_SHARE = 6, 0.03
DAGGER = [sys.executable, "-m", "dagger"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "check": True}


def main(shared: Path) -> bool:
    with tempfile.TemporaryDirectory() as directory:
        arguments = [
            *large_arguments(shared, "breast-cancer"),
            "--no-cv",
            "--time-limit",
            str(SEARCH_SECONDS),
        ]
        subprocess.run([*DAGGER, "run", *arguments, "--out", directory], **QUIET)
        stats = read_record(Path(directory))["stats"]
        size = json.loads(subprocess.check_output([*DAGGER, "status", directory, "--json"]))[
            "checkpoint_bytes"
        ]
        subprocess.run([*DAGGER, "resume", directory], **QUIET)
        record, seconds = read_record(Path(directory)), stats["seconds"]
    print(
        f"  breast-cancer: {stats['subtables']:,} subtables, {size / 2**20:,.0f} MB after"
        f" {seconds['solve']:.1f} s; written in {seconds['checkpoints']:.2f} s,"
        f" reloaded in {record['stats']['seconds']['reloading']:.2f} s"
    )
    share = seconds["checkpoints"] / Budget().checkpoint_every
    return target(
        f"writing takes under 3% of the default interval: {share:.2%}", record["exact"] and share < MAX_SHARE
    )
