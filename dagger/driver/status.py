"""Reading status.json, the progress that a running job publishes."""

import contextlib
import json
import socket
import time
from pathlib import Path
from typing import Any

import psutil

from dagger.wording import duration_text

STATUS_FILE = "status.json"
HEARTBEAT = 1.0  # seconds between updates
_REMOTE_TIMEOUT_SECONDS = 60.0  # a job counts as dead after this long without an update
_REQUIRED_TYPES = {"running": bool, "time": float, "host": str, "pid": int, "ranks": int, "phase": str}


def read_status(directory: Path) -> dict[str, Any]:
    """Empty if the file is missing or corrupt."""
    try:
        status = json.loads((directory / STATUS_FILE).read_bytes())
    except OSError, ValueError:
        return {}
    is_valid = isinstance(status, dict) and all(
        isinstance(status.get(key), expected_type) for key, expected_type in _REQUIRED_TYPES.items()
    )
    return status if is_valid else {}


def is_job_running(directory: Path) -> bool:
    """Does not test the directory's lock: holding it even briefly could make a starting job fail."""
    status = read_status(directory)
    if not status.get("running") or time.time() - status["time"] >= _REMOTE_TIMEOUT_SECONDS:
        return False
    if status["host"] != socket.gethostname():
        return True
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(status["pid"])
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= status["time"] + 1
    return False


def describe_proof(status: dict[str, Any]) -> str:
    """The proved sizes, and the forecast for the stage in progress."""
    sizes = ", ".join(f"{name} to {count:,}" for name, count in status.get("proved_nodes", {}).items())
    parts = [f"proved {sizes} nodes"] if sizes else []
    if stage := status.get("next_stage"):
        parts.append(f"{stage['nodes']:,} nodes in about {duration_text(max(stage['seconds'], 1))}")
    return "; ".join(parts)
