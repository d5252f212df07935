"""Tells whether the wall clock can be trusted.

A Raspberry Pi has no battery-backed clock, so its time is wrong until NTP answers.
"""

import ctypes
from functools import cache
from pathlib import Path
from secrets import token_hex

from aismixer.clock import Clock, ClockReading

_TIMESYNCD = Path("/run/systemd/timesync/synchronized")
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_TIME_ERROR = 5


def read_clocks(clock: Clock) -> ClockReading:
    """Return the present time, together with whether it can be trusted."""
    # In the other order, a time read just before the clock is set would count as certain.
    was_synchronised = bool(is_synchronised())
    return ClockReading(clock.monotonic(), clock.time(), boot_id(), was_synchronised)


def is_synchronised() -> bool | None:
    """Return whether the clock is synchronised, or None if a sandbox forbids asking the kernel."""
    if _TIMESYNCD.exists():
        return True
    state = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512))  # Zeros: change nothing.
    return None if state < 0 else bool(state != _TIME_ERROR)


@cache
def boot_id() -> str:
    """Return a name for this boot. If the kernel does not tell, it names this process instead."""
    try:
        return _BOOT_ID.read_text().strip()
    except OSError:
        return token_hex(16)
