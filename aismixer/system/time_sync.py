"""Tells whether the wall clock can be trusted.

A Raspberry Pi has no battery-backed clock, so its time is wrong until NTP answers.
"""

import ctypes
from pathlib import Path

_TIMESYNCD = Path("/run/systemd/timesync/synchronized")
_TIME_ERROR = 5


def is_synchronised() -> bool | None:
    """Return whether the clock is synchronised, or None if a sandbox forbids asking the kernel."""
    if _TIMESYNCD.exists():
        return True
    state = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512))  # Zeros: change nothing.
    return None if state < 0 else bool(state != _TIME_ERROR)
