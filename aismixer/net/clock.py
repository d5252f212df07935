"""Whether the wall clock can be trusted. A Pi has none of its own until NTP answers."""

import ctypes
from pathlib import Path

_TIMESYNCD = Path("/run/systemd/timesync/synchronized")
_TIME_ERROR = 5


def is_synchronised() -> bool | None:
    """None if we may not ask, as in a sandbox."""
    if _TIMESYNCD.exists():
        return True
    state = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512))  # All zero: only read.
    return None if state < 0 else bool(state != _TIME_ERROR)
