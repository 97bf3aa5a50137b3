"""Reading and encoding 1,000,000 x 20 tables beside pandas.read_csv, and the large multi-label files."""

import json
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

ROWS, COLUMNS = 1_000_000, 20
MAX_RATIO, MAX_BYTES, MAX_MULTILABEL_SECONDS = 3.0, 2e9, 3.0
REPEATS = 5

OURS = "from dagger.table.read import read_table as read"
PANDAS = "from pandas import read_csv as read"
# Each read has a process of its own, so that its peak memory is its own. The target leaves imports out.
TIMED = """
import json, sys, time
launch = time.perf_counter()
{imports}
start = time.perf_counter()
table = read(sys.argv[1])
seconds = time.perf_counter() - start
status = dict(line.split(":") for line in open("/proc/self/status"))
print(json.dumps([seconds, seconds + start - launch, int(status["VmHWM"].split()[0]) * 1024]))
"""


def column(kind: str, index: int, random: np.random.Generator) -> pa.Array:
    if kind == "mixed":
        kind = ("4 decimals", "small integers", "words", "with missing")[index % 4]
    if kind == "small integers":
        return pa.array(random.integers(0, 10, ROWS))
    if kind == "words":
        return pa.array(["red", "green", "blue", "yellow", "black"]).take(random.integers(0, 5, ROWS))
    numbers = random.normal(size=ROWS)
    if kind == "17 digits":
        return pa.array(numbers)
    return pa.array(numbers.round(4), mask=random.random(ROWS) < 0.05 if kind == "with missing" else None)


def write_table(kind: str, path: Path) -> None:
    if kind == "mixed, by Excel":
        write_table("mixed", path)
        path.write_text(path.read_text("utf-8").replace("red", "réd"), "utf-8-sig", newline="\r\n")
        return
    random = np.random.default_rng(0)
    columns = {f"x{index}": column(kind, index, random) for index in range(COLUMNS)}
    table = pa.table({**columns, "class": random.integers(0, 3, ROWS)})
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))


def measure(imports: str, path: Path) -> tuple[float, float, int]:
    """The least seconds, without and with imports, and the most bytes over a few reads."""
    command = [sys.executable, "-c", TIMED.format(imports=imports), str(path)]
    runs = [
        json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2])) for _ in range(REPEATS)
    ]
    return min(run[0] for run in runs), min(run[1] for run in runs), max(run[2] for run in runs)


def main(shared: Path) -> bool:
    holds = True
    print(f"1,000,000 x 20, beside pandas {version('pandas')} (target: ratio at most {MAX_RATIO})")
    print(f"{'cells':16}    MB  ours s  pandas s  ratio  with imports  our peak MB")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for kind in ("17 digits", "4 decimals", "small integers", "words", "mixed", "mixed, by Excel"):
            write_table(kind, path)
            (ours, our_whole, peak), (theirs, their_whole, _) = measure(OURS, path), measure(PANDAS, path)
            print(
                f"{kind:16} {path.stat().st_size / 1e6:5.0f} {ours:7.2f} {theirs:9.2f} {ours / theirs:6.2f} "
                f"{our_whole / their_whole:13.2f} {peak / 1e6:12.0f}"
            )
            holds &= ours <= MAX_RATIO * theirs and peak <= MAX_BYTES
    for name in ("bibtex", "delicious"):
        seconds, _, peak = measure(OURS, shared.resolve() / "data" / "multilabel" / f"{name}.arff")
        print(f"{name + '.arff':22} {seconds:7.2f} {peak / 1e6:43.0f}")
        holds &= seconds <= MAX_MULTILABEL_SECONDS
    return holds
