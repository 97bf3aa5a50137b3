"""Both papers' studies against the clock, and what `evaluate` shows on ten tables."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from dagger.result.store import load_result
from scripts.check_fronts import has_fronts
from scripts.faults import MPIRUN

SCRIPTS = Path(__file__).parents[1]
TEN_TABLES = (
    "balance-scale", "breast-cancer", "car", "house-votes-84", "tic-tac-toe",
    "banknote", "wdbc", "yeast", "kr-vs-kp", "adult",
)  # fmt: skip
EVALUATE_SECONDS = 20
SIZES = (7, 15, 31)


def timed(*command) -> tuple[str, float, float]:
    """Its output, and its wall and CPU seconds."""
    before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=1800)
    if done.returncode:
        sys.exit(done.stderr)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return done.stdout, time.perf_counter() - start, cpu


def right_fronts(folder: Path, shared: Path) -> tuple[int, int]:
    """How many of the study's searches are exact and have the expected fronts, and how many there are."""
    results = [load_result(path.parent) for path in folder.glob("runs/*/result.json")]
    right = 0
    for result in results:
        stem = shared / "expected" / "fronts" / f"{result.table['name']}.{result.options.splits}"
        path = next(path for end in ("json", "numeric.json") if (path := Path(f"{stem}.{end}")).exists())
        right += has_fronts(result, json.loads(path.read_bytes()))
    return right, len(results)


def papers(shared: Path, scratch: Path) -> bool:
    timed(sys.executable, "-m", "dagger", "run", "--out", scratch / "warm")  # compiles the kernels
    _, wall, cpu = timed(
        sys.executable, SCRIPTS / "paper_2014.py", shared / "data", "--out", scratch / "2014"
    )
    print(f"The 2014 study: {wall:.1f} s ({cpu:.1f} s of CPU)")
    script = (sys.executable, SCRIPTS / "paper_2020.py", shared / "data" / "clean", "--out", scratch / "2020")
    _, wall, cpu = timed(MPIRUN, "-n", 2, *script)
    right, searches = right_fronts(scratch / "2020", shared)
    print(f"The 2020 study on 2 ranks: {wall:.1f} s ({cpu:.1f} s of CPU; target: under 120 s)")
    print(f"  {right} of its {searches} searches are exact and give the expected fronts")
    return wall < 120 and right == searches == 28


def ten_tables(shared: Path, scratch: Path) -> None:
    """As Markdown. There is no target."""
    print(f"evaluate --time-limit {EVALUATE_SECONDS}: held-out errors in percent, the GM front / CART")
    header = [
        "table",
        "rows",
        "exact",
        *(f"{size} nodes" for size in SIZES),
        "recommended nodes",
        "there",
        "least at any size",
    ]
    print(f"| {' | '.join(header)} |\n|---|{'---:|' * (len(header) - 1)}")
    longest = 0.0
    for name in TEN_TABLES:
        options = ("--time-limit", EVALUATE_SECONDS, "--no-cv", "--json", "--out", scratch / name)
        table = shared / "data" / "uci" / f"{name}.csv"
        output, wall, _ = timed(sys.executable, "-m", "dagger", "evaluate", table, *options)
        record, longest = json.loads(output), max(longest, wall)
        points = [[point for point in record["sizes"] if point["nodes"] <= size][-1] for size in SIZES]
        least = {key: min(point[key] for point in record["sizes"]) for key in ("gm", "cart")}
        rates = [
            f"{100 * p['gm']:.1f} / {100 * p['cart']:.1f}" for p in (*points, record["recommended"], least)
        ]
        rates.insert(len(SIZES), str(record["recommended"]["nodes"]))
        exact = "yes" if record["exact"] else "no"
        print(f"| {name} | {record['held_out_rows']:,} | {exact} | {' | '.join(rates)} |", flush=True)
    print(f"The longest took {longest:.1f} s")


def main(shared: Path) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        held = papers(shared, Path(scratch))
        ten_tables(shared, Path(scratch))
    return held
