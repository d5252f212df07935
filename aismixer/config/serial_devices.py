"""Finds serial ports, and tells whether two paths lead to the same one. No port is opened."""

import os
import stat
from contextlib import suppress
from pathlib import Path

_PTY_MAJORS = range(136, 144)

Device = tuple[int, int] | str


def device_at(path: Path) -> Device:
    """Return a value that is equal for all the names of one port.

    For a missing port, that is its real path. Otherwise it is the device number, because a
    container has its own names for our ports, and its own ptys.
    """
    with suppress(OSError):
        found = path.stat()
        if stat.S_ISCHR(found.st_mode):
            return found.st_rdev, found.st_dev if is_pty(found) else 0
    return os.path.realpath(path)


def is_pty(found: os.stat_result) -> bool:
    return os.major(found.st_rdev) in _PTY_MAJORS


def attached_ports(dev: Path = Path("/dev")) -> list[Path]:
    """Return the ports that could have a receiver, by their stable names where they have one."""
    stable = sorted(dev.glob("serial/by-id/*"))
    kernel_names = (path for kind in ("ACM", "AMA", "USB") for path in dev.glob(f"tty{kind}*"))
    return [*stable, *sorted(set(kernel_names) - {path.resolve() for path in stable})]
