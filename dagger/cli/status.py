"""`status`: how a run is going. It only reads, so it is safe on a running job."""

import json
import time
from pathlib import Path
from typing import Any

import click

from dagger.checkpoint.manifest import CHECKPOINT_FOLDER, read_manifest
from dagger.cli.printing import print_lines
from dagger.driver.limits import UNFINISHED
from dagger.driver.status import describe_proof, is_job_running, read_status
from dagger.errors import InputError
from dagger.result.store import RESULT_FILE, read_proved_nodes, read_record
from dagger.wording import counted, duration_text, printable, size_text

_PROGRESS_KEYS = ("phase", "next_stage", "subtables", "rate", "memory", "best", "host", "ranks")


@click.command("status")
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(directory: Path, as_json: bool) -> None:
    """Say whether the run in DIR is running, stopped or finished, and how far it is."""
    fields = _collect_status(directory)
    print_lines([json.dumps(fields)] if as_json else map(printable, _format_lines(fields)))


def _collect_status(directory: Path) -> dict[str, Any]:
    manifest, status = read_manifest(directory / CHECKPOINT_FOLDER), read_status(directory)
    record = read_record(directory) if (directory / RESULT_FILE).exists() else None
    if record is None and manifest is None:
        raise InputError(f"{directory} holds no run")
    stats = record["stats"] if record else {"stopped": UNFINISHED}
    stop_reason = stats.get("stopped") or (record and record.get("cv_stopped"))
    proof = {"proved_nodes": read_proved_nodes(record) if record else {}}
    if not stop_reason:
        finished = {"state": "finished", "exact": record and record["exact"], "phase": "done", **proof}
        return finished | {key: stats[key] for key in ("subtables", "ranks") if key in stats}
    # A launch that ends well or badly says so in its status; the result may be an earlier launch's.
    cause = "killed" if status.get("running") else stop_reason
    state = {"state": "running"} if is_job_running(directory) else {"state": "stopped", "stopped": cause}
    fields: dict[str, Any] = state | proof | {key: status[key] for key in _PROGRESS_KEYS if key in status}
    if fields["state"] != "running":
        fields.pop("next_stage", None)
    if manifest and manifest.searches:
        fields["checkpoint_age"] = max(time.time() - manifest.time, 0)
        fields["checkpoint_bytes"] = sum(file[1] for file in manifest.list_files())
    return fields


def _format_lines(fields: dict[str, Any]) -> list[str]:
    state = fields["state"]
    if state == "finished":
        state += ", exact" if fields["exact"] else ", not exact"
    elif state == "running":
        state += f" on {counted(fields['ranks'], 'rank')}, led from {fields['host']}"
    else:
        state += f" ({fields['stopped']}); `resume` goes on"
    rows = {"State": state, "Phase": fields.get("phase"), "Proof": describe_proof(fields)}
    rows |= {name.title(): f"{fields[name]:,}" for name in ("subtables",) if name in fields}
    if "rate" in fields:
        min_bytes, max_bytes = min(fields["memory"]), max(fields["memory"])
        rows |= {
            "Rate": f"{fields['rate']:,} subtables a second",
            "Memory": f"{size_text(min_bytes)} to {size_text(max_bytes)} per rank",
        }
    if "checkpoint_age" in fields:
        rows["Checkpoint"] = (
            f"{duration_text(fields['checkpoint_age'])} old, {size_text(fields['checkpoint_bytes'])}"
        )
    elif fields["state"] != "finished":
        rows["Checkpoint"] = "none yet"
    rows["Front"] = fields.get("best", "")
    return [f"{name + ':':<12}{value}" for name, value in rows.items() if value]
