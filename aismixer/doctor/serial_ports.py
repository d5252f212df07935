"""Attached serial devices, and who holds them. No port is opened, as that would pulse DTR."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from aismixer.config.inputs import SerialSettings
from aismixer.config.load import Setup
from aismixer.doctor.finding import Finding, fault, note, ok

_PTY_MAJORS = range(136, 144)


class Holder(NamedTuple):
    """A process that has a serial port open."""

    pid: str
    name: str
    is_feeder: bool


def check_serial_ports(setup: Setup, dev: Path = Path("/dev")) -> Iterator[Finding]:
    inputs = [settings for each in setup.with_feeders for settings in each.config.inputs]
    wanted = {i.port.resolve(): i.port for i in inputs if isinstance(i, SerialSettings) and i.port}
    patterns = ("ttyUSB*", "ttyACM*", "aismixer/*")
    attached = {path.resolve(): path for pattern in patterns for path in sorted(dev.glob(pattern))}
    ports = attached | wanted
    if not ports:
        yield ok("no USB serial device is attached, and no feeder names a port")
    holders = _holders(set(ports)) if ports else {}
    for device, name in ports.items():
        yield _judge(name, device in wanted, holders.get(device, []))


def _judge(port: Path, is_wanted: bool, holders: list[Holder]) -> Finding:
    if not port.exists():
        fix = "plug the receiver in, or pick its name from `ls /dev/serial/by-id`"
        return fault(f"the feeder's port {port} is missing", fix)
    others = ", ".join(f"{h.name} (pid {h.pid})" for h in holders if not h.is_feeder)
    is_fed = any(holder.is_feeder for holder in holders)
    if others and (is_wanted or is_fed):
        return fault(f"{port} is held by {others}", "stop that, or have it leave this port alone")
    if others:
        return note(f"{port} is held by {others}", "if it is an AIS receiver, stop that program")
    if is_fed:
        return ok(f"{port} is read by a feeder")
    if os.geteuid() != 0:
        return note(f"cannot see who holds {port}", "run this with sudo")
    if is_wanted:
        return fault(f"no feeder has {port} open", "sudo systemctl restart aismixer")
    fix = "if it is an AIS receiver, name it as feeder.input.port and restart aismixer"
    return note(f"{port} is attached, and nothing reads it", fix)


def _holders(devices: set[Path]) -> dict[Path, list[Holder]]:
    found: dict[Path, list[Holder]] = {}
    known = {_identity(device): device for device in devices if device.is_char_device()}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has ended, or it is not ours to see.
            for identity in known.keys() & _open_devices(process):
                words = (process / "cmdline").read_bytes().split(b"\0")
                is_feeder = b"feed" in words and any(w.endswith(b"aismixer") for w in words)
                name = (process / "comm").read_text(errors="replace").strip()
                found.setdefault(known[identity], []).append(Holder(process.name, name, is_feeder))
    return found


def _open_devices(process: Path) -> Iterator[tuple[int, int]]:
    for descriptor in (process / "fd").iterdir():
        with suppress(OSError):
            if descriptor.readlink().is_relative_to("/dev"):
                yield _identity(descriptor)


def _identity(device: Path) -> tuple[int, int]:
    """A path proves nothing: a container has its own names for our ports, and its own ptys."""
    found = device.stat()
    return found.st_rdev, found.st_dev if os.major(found.st_rdev) in _PTY_MAJORS else 0
