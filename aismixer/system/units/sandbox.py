"""Detects the devices that the sandbox of the mixer's unit hides."""

import os
from pathlib import Path

_DEV = Path("/dev")


def hides(device: Path) -> bool:
    """Whether this process cannot see the device, even if it is plugged in.

    `PrivateDevices=yes` gives a service a /dev of its own, with no hardware in it. That one is
    mounted read-only, which neither a machine's nor a container's is.
    """
    is_in_dev = Path(os.path.realpath(device)).is_relative_to(_DEV)
    return is_in_dev and bool(os.statvfs(_DEV).f_flag & os.ST_RDONLY)
