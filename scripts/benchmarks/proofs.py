"""Tables out of exact reach, for a minute on 2 ranks: the proved size, and the front beside 0.1.3's."""

import os
import tempfile
from pathlib import Path

import numpy as np

from scripts.benchmarks.common import command, target
from scripts.benchmarks.previous_release import export_release

TABLES = ("uci/adult.csv", "applied/telco.csv", "applied/german-credit.csv")
SECONDS = 60


def get_errors(record: dict, node_counts: np.ndarray) -> np.ndarray:
    nodes, errors = np.array([(point["nodes"], point["errors"]) for point in record["fronts"]["gm"]]).T
    return errors[nodes.searchsorted(node_counts, "right") - 1]


def main(shared: Path) -> bool:
    proved_counts, worse_shares = [], []
    with tempfile.TemporaryDirectory() as directory:
        release = export_release(Path(os.environ.get("DAGGER_RELEASE") or directory))
        in_release = {"cwd": release, "env": os.environ | {"PYTHONPATH": str(release)}}
        for name in TABLES:
            path = shared.resolve() / "data" / name
            for how in (in_release, {}):
                command(path, "--max-depth", 1, ranks=2, **how)  # compiles the kernels
            old = command(path, "--time-limit", SECONDS, ranks=2, watched=False, **in_release)
            new = command(path, "--time-limit", SECONDS, "--no-cv", ranks=2, watched=False)
            node_counts = np.array([point["nodes"] for point in old["fronts"]["gm"]])
            excess = get_errors(new, node_counts) - get_errors(old, node_counts)
            proved_counts.append(new["proved_nodes"]["gm"])
            worse_shares.append((excess > 0).mean())
            print(
                f"  {name:26} proved to {proved_counts[-1]} nodes; of 0.1.3's {len(excess):,} points,"
                f" better at {(excess < 0).mean():.0%} and worse at {worse_shares[-1]:.0%};"
                f" errors {excess.mean():+.1f} in the mean, {excess.max():+} at worst",
                flush=True,
            )
    return all([
        target(f"GM proved to 13 nodes: at least {min(proved_counts)}", min(proved_counts) >= 13),
        target(f"no point worse than 0.1.3's: at most {max(worse_shares):.0%} are", max(worse_shares) == 0),
    ])  # fmt: skip
