"""Attached serial devices, and who holds them. No port is opened, as that would pulse DTR."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from aismixer.config import service_account
from aismixer.config.inputs import MixerSerialSettings, SerialSettings
from aismixer.config.load import Setup
from aismixer.config.serial_devices import device_at
from aismixer.doctor.finding import Finding, fault, note, ok
from aismixer.doctor.holders import FEEDER, MIXER, Holder, holders_of
from aismixer.health import serial_reasons


class Port(NamedTuple):
    """A serial port. `reader` is the role of the process that the config gives it to, if any."""

    path: Path
    reader: str | None = None


def check_serial_ports(setup: Setup, dev: Path = Path("/dev")) -> Iterator[Finding]:
    patterns = ("ttyUSB*", "ttyACM*", "aismixer/*")
    attached = [Port(path) for pattern in patterns for path in sorted(dev.glob(pattern))]
    ports = {device_at(port.path): port for port in (*attached, *_configured(setup))}
    if not ports:
        yield ok("no USB serial device is attached, and the config names no port")
        return
    holders = holders_of(set(ports))
    is_installed = service_account(Path(setup.config.place().file)) is not None
    for device, port in ports.items():
        yield _judge(port, holders.get(device, []), is_installed)


def _configured(setup: Setup) -> Iterator[Port]:
    for settings in (settings for each in setup.with_feeders for settings in each.config.inputs):
        if isinstance(settings, SerialSettings) and settings.port:
            reader = MIXER if isinstance(settings, MixerSerialSettings) else FEEDER
            yield Port(settings.port, reader)


def _judge(port: Port, holders: list[Holder], is_installed: bool) -> Finding:
    path = port.path
    if not path.exists():
        fix = "plug the receiver in, or pick its name from `ls /dev/serial/by-id`"
        whose = "mixer's" if port.reader == MIXER else "feeder's"
        return fault(f"the {whose} port {path} is missing", fix)
    reader = port.reader or next((holder.role for holder in holders if holder.role), None)
    others = ", ".join(str(holder) for holder in holders if not reader or holder.role != reader)
    if others and reader:
        return fault(f"{path} is held by {others}", "stop that, or have it leave this port alone")
    if others:
        return note(f"{path} is held by {others}", "if it is an AIS receiver, stop that program")
    if holders:
        return ok(f"{path} is read by {reader}")
    return _about_unread_port(port, is_installed)


def _about_unread_port(port: Port, is_installed: bool) -> Finding:
    path = port.path
    if os.geteuid() != 0:
        return note(f"cannot see who holds {path}", "run this with sudo")
    if port.reader == FEEDER:
        return fault(f"no feeder has {path} open", "sudo systemctl restart aismixer")
    if port.reader == MIXER and is_installed:
        text = f"no mixer has {path} open, and aismixer.service may not open serial ports"
        return fault(text, serial_reasons.port_hidden(str(path)).fix)
    if port.reader == MIXER:
        return fault(f"no mixer has {path} open", "start the mixer, or reload it")
    fix = "if it is an AIS receiver, name it as feeder.input.port and restart aismixer"
    return note(f"{path} is attached, and nothing reads it", fix)
