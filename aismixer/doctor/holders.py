"""Finds the processes that have a device open, by looking through /proc."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from aismixer.config.serial_devices import Device, device_at

FEEDER, MIXER = "a feeder", "the mixer"


class Holder(NamedTuple):
    """A process that has a device open. `role` is set if it is a feeder or a mixer."""

    pid: str
    name: str
    role: str | None

    def __str__(self) -> str:
        return f"{self.role or self.name} (pid {self.pid})"


def holders_of(devices: set[Device]) -> dict[Device, list[Holder]]:
    found: dict[Device, list[Holder]] = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has ended, or it is not ours to see.
            for device in devices.intersection(_open_devices(process)):
                name = (process / "comm").read_text(errors="replace").strip()
                found.setdefault(device, []).append(Holder(process.name, name, _role_of(process)))
    return found


def _role_of(process: Path) -> str | None:
    words = (process / "cmdline").read_bytes().split(b"\0")
    if not any(word.endswith(b"aismixer") for word in words):
        return None
    return FEEDER if b"feed" in words else MIXER if b"run" in words else None


def _open_devices(process: Path) -> Iterator[Device]:
    for descriptor in (process / "fd").iterdir():
        with suppress(OSError):
            if descriptor.readlink().is_relative_to("/dev"):
                yield device_at(descriptor)
