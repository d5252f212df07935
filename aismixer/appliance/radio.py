"""Finds out whether the board's Wi-Fi radio lacks its firmware, as one Zero 2 W's does."""

import re
from contextlib import suppress

from aismixer.appliance.host import Host

_ASKED_FOR = re.compile(r"brcmf_fw_alloc_request: using (brcm/[\w.-]+) for chip")


def missing_firmware(host: Host) -> str | None:
    """The name of the file that the driver has asked for, if the image does not have it.

    The driver's own complaints say nothing, since it also tries names that are never there.
    """
    with suppress(OSError):  # A log that cannot be read must not hold up an update.
        for name in _ASKED_FOR.findall(host.kernel_log()):
            file = host.root / "usr/lib/firmware" / f"{name}.bin"
            if not file.exists():
                return file.name
    return None
