"""Telling the user how a search is going: a status line in a terminal, log records, and status.json."""

import contextlib
import json
import logging
import os
import shutil
import socket
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dagger.driver.status import HEARTBEAT, STATUS_FILE, describe_proof
from dagger.errors import DaggerError
from dagger.files import write_atomically
from dagger.wording import duration_text, printable

_MIN_LOG_INTERVAL_SECONDS, _MAX_LOG_INTERVAL_SECONDS = 3.0, 300.0
_REDRAW_SECONDS = 0.25
_ERASE_LINE = "\r\x1b[K"

logger = logging.getLogger("dagger")


def _write_to_stderr(text: str) -> None:
    with contextlib.suppress(OSError):  # a closed log must not end the search
        sys.stderr.write(text)
        sys.stderr.flush()


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _write_to_stderr(_ERASE_LINE * sys.stderr.isatty() + record.getMessage() + "\n")


class Progress:
    """Only rank 0 reports. A thread does the writing, so that a long step does not look like a hang.

    Records go to the logger "dagger". With `verbose`, they are also written to standard error.
    """

    def __init__(self, is_root: bool, verbose: bool, rank_count: int) -> None:
        self._is_root, self._verbose = is_root, verbose and is_root
        self._is_terminal = self._verbose and sys.stderr.isatty()
        self._start_time, self._logged = time.monotonic(), set[str]()
        self._has_ended = threading.Event()
        self.state: dict[str, Any] = {"host": socket.gethostname(), "pid": os.getpid(), "ranks": rank_count}
        self.state |= {"phase": "starting", "best": ""}
        if self._verbose and not any(isinstance(handler, _StderrHandler) for handler in logger.handlers):
            logger.addHandler(_StderrHandler())
            logger.setLevel(logging.INFO)

    def update(self, **fields: Any) -> None:
        self.state = self.state | fields

    def log_warning(self, text: str) -> None:
        if self._is_root:
            logger.warning(printable(text))

    def log_info(self, text: str) -> None:
        if self._is_root:
            logger.log(logging.INFO if self._verbose else logging.DEBUG, printable(text))

    def log_once(self, text: str) -> None:
        """Texts that begin with the same words count as one."""
        if (beginning := text[:24]) not in self._logged:
            self._logged.add(beginning)
            self.log_info(text)

    def _format_line(self, seconds: float) -> str:
        state = self.state
        parts = describe_proof(state) if state["phase"] == "searching" else "", state["best"]
        return f"{duration_text(seconds):>7}  " + "; ".join(
            filter(None, (parts[0] or state["phase"], parts[1]))
        )

    def _write_status(self, directory: Path | None, is_running: bool) -> None:
        if directory is not None:
            status = self.state | {"running": is_running, "time": time.time()}
            with contextlib.suppress(DaggerError):  # a full disk is reported by the next checkpoint
                write_atomically(directory / STATUS_FILE, json.dumps(status).encode(), durable=False)

    def _report_until_end(self, directory: Path | None) -> None:
        status_time, next_log_seconds = time.monotonic(), _MIN_LOG_INTERVAL_SECONDS
        while not self._has_ended.wait(_REDRAW_SECONDS if self._is_terminal else HEARTBEAT):
            now = time.monotonic()
            seconds = now - self._start_time
            if now - status_time >= HEARTBEAT:
                self._write_status(directory, is_running=True)
                status_time = now
            if self._is_terminal and seconds > 1:
                _write_to_stderr(
                    _ERASE_LINE + self._format_line(seconds)[: shutil.get_terminal_size().columns - 1]
                )
            elif self._verbose and seconds >= next_log_seconds:
                self.log_info(self._format_line(seconds))
                next_log_seconds = seconds + min(
                    max(seconds / 4, _MIN_LOG_INTERVAL_SECONDS), _MAX_LOG_INTERVAL_SECONDS
                )

    @contextlib.contextmanager
    def report(self, directory: Path | None) -> Iterator[None]:
        if not self._is_root or (directory is None and not self._verbose):
            yield
            return
        self._write_status(directory, is_running=True)
        thread = threading.Thread(target=self._report_until_end, args=(directory,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._has_ended.set()
            thread.join()
            _write_to_stderr(_ERASE_LINE * self._is_terminal)
            self._write_status(directory, is_running=False)
