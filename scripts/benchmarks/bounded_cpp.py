"""Both fronts of tables whose whole DAG is out of reach, beside the data directory's baseline/bounded.cpp."""

import json
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

from scripts.benchmarks.common import agree, target
from scripts.benchmarks.previous_release import FIFTEEN_NODES, ROOT, run_worker

CASES = {
    "clean/mushroom.csv": {},
    "uci/glass.csv": {},
    "uci/wdbc.csv": FIFTEEN_NODES,
    "uci/kr-vs-kp.csv": FIFTEEN_NODES,
}


def main(shared: Path) -> bool:
    speedups = []
    print(f"  {'seconds':20} C++ GM + LM   dagger")
    with tempfile.TemporaryDirectory() as directory:
        program, table = Path(directory, "bounded"), Path(directory, "table.csv")
        source = shared / "baseline" / "bounded.cpp"
        subprocess.run(["g++", "-O3", "-march=native", "-std=c++17", source, "-o", program], check=True)
        for name, options in CASES.items():
            path = shared.resolve() / "data" / name
            pd.read_csv(path, dtype=str).drop(columns="id", errors="ignore").to_csv(table, index=False)
            command = [program, table, "best-binary", "categorical" if name.startswith("clean") else "auto"]
            outputs = (
                subprocess.check_output([*command, front, str(options.get("max_nodes", 999))])
                for front in ("gm", "lm")
            )
            gm, lm = (json.loads(output.splitlines()[-1]) for output in outputs)
            ours, seconds = run_worker(ROOT, path, options), gm["cpu_s"] + lm["cpu_s"]
            agree(name, gm["front"] == [list(point) for point in zip(*ours["fronts"]["gm"][:2], strict=True)])
            speedups.append(seconds / ours["seconds"])
            print(f"  {name:20} {seconds:11.1f} {ours['seconds']:8.2f} {speedups[-1]:6.1f}x", flush=True)
    return target(f"each 4x the C++: at least {min(speedups):.1f}x", min(speedups) >= 4)
