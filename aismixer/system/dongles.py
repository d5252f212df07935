"""The RTL-SDR dongles that are attached, as sysfs shows them. None is ever opened here."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from aismixer.health import sdr_reasons
from aismixer.health.condition import Reason

USB_DEVICES = Path("/sys/bus/usb/devices")
USB_NODES = Path("/dev/bus/usb")
DECODER = "rtl_ais"

PRODUCTS = {
    "0bda": "2832 2838",
    # The rest are TV and radio sticks with the same chip, which librtlsdr also drives.
    "0413": "6680 6f0f",
    "0458": "707f",
    "0ccd": "00a9 00b3 00b4 00b5 00b7 00b8 00b9 00c0 00c6 00d3 00d7 00e0",
    "1554": "5020",
    "15f4": "0131 0133",
    "185b": "0620 0650 0680",
    "1b80": "d393 d394 d395 d397 d398 d39d d3a4 d3a8 d3af d3b0",
    "1d19": "1101 1102 1103 1104",
    "1f4d": "a803 b803 c803 d286 d803",
}
"""The USB product ids of the dongles, by vendor id."""


class Dongle(NamedTuple):
    """One dongle. It gets a new `node` each time that it is plugged in."""

    node: Path
    serial: str
    driver: str
    """The kernel driver that has claimed it, if any."""

    @property
    def is_held_by_program(self) -> bool:
        return self.driver == "usbfs"

    @property
    def is_held_by_tv_driver(self) -> bool:
        return self.driver.startswith("dvb_usb")


def attached() -> list[Dongle]:
    """List the dongles. This may block while the kernel is setting a device up."""
    found = []
    for vendor in sorted(USB_DEVICES.glob("*/idVendor")):
        device = vendor.parent
        with suppress(OSError):  # It was unplugged as we looked.
            if _read(device / "idProduct") in PRODUCTS.get(_read(vendor), "").split():
                found.append(_dongle_at(device))
    return found


def matching(dongles: list[Dongle], serial: str | None) -> list[Dongle]:
    return [dongle for dongle in dongles if serial in (None, dongle.serial)]


def choose(dongles: list[Dongle], serial: str | None) -> Dongle | Reason:
    """Return the dongle to use, or the reason why there is none.

    If several match, none is chosen, since a guess could take another program's dongle.
    """
    candidates = matching(dongles, serial)
    if not candidates:
        return sdr_reasons.no_such_dongle(serial) if serial and dongles else sdr_reasons.NO_DONGLE
    if len(candidates) > 1:
        have_one_serial = len({dongle.serial for dongle in candidates}) == 1
        return sdr_reasons.several_dongles(len(candidates), have_one_serial)
    return candidates[0]


def has_decoder() -> bool:
    return shutil.which(DECODER) is not None


def obstacle(dongle: Dongle) -> Reason | None:
    """Return the reason why this process cannot use the dongle, if there is one.

    The kernel's TV driver is no obstacle, since librtlsdr detaches it.
    """
    if not has_decoder():
        return sdr_reasons.NO_DECODER
    if dongle.is_held_by_program:
        return sdr_reasons.DONGLE_BUSY
    if not os.access(dongle.node, os.R_OK | os.W_OK):
        return sdr_reasons.DONGLE_FORBIDDEN
    return None


def _dongle_at(device: Path) -> Dongle:
    bus, number = (_read(device / name).zfill(3) for name in ("busnum", "devnum"))
    serial, driver = device / "serial", device / f"{device.name}:1.0" / "driver"
    return Dongle(
        USB_NODES / bus / number,
        _read(serial) if serial.exists() else "",
        driver.readlink().name if driver.is_symlink() else "",
    )


def _read(attribute: Path) -> str:
    return attribute.read_text(errors="replace").strip()
