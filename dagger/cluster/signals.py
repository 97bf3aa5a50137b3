"""Signals that request a checkpoint and a stop. The handlers are installed before any slow import."""

import signal
from collections.abc import Callable
from typing import Any

_STOP_SIGNALS = (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT)
STARTUP_TIMEOUT_SECONDS = 3.0  # after a stop signal, for a launch that is still reading or compiling

_is_signal_received = False
_is_in_startup = True


def install_handlers(on_startup_timeout: Callable[[], None]) -> None:
    """`on_startup_timeout` is called if no search has begun STARTUP_TIMEOUT_SECONDS after a stop signal."""

    def handle_stop(signal_number: int, frame: Any) -> None:
        global _is_signal_received
        # Launchers may deliver SIGTERM twice, so only a second SIGINT terminates immediately.
        if signal_number == signal.SIGINT:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        if not _is_signal_received:
            signal.setitimer(signal.ITIMER_REAL, STARTUP_TIMEOUT_SECONDS)
        _is_signal_received = True

    def handle_alarm(signal_number: int, frame: Any) -> None:
        if _is_in_startup:
            on_startup_timeout()

    signal.signal(signal.SIGALRM, handle_alarm)
    for signal_number in _STOP_SIGNALS:
        signal.signal(signal_number, handle_stop)


def ignore_signals() -> None:
    """Call once the exit status is known: Python restores the default handlers during shutdown."""
    for signal_number in (*_STOP_SIGNALS, signal.SIGALRM):
        signal.signal(signal_number, signal.SIG_IGN)


def begin_startup() -> None:
    """Declare that there is no unsaved work until the next call of `is_stop_requested`."""
    global _is_in_startup
    _is_in_startup = True


def is_stop_requested() -> bool:
    global _is_in_startup
    _is_in_startup = False
    return _is_signal_received
