"""Which feeders should run, and the units that run them. No port is given to two."""

import os
import re
from pathlib import Path

from aismixer.config import load_feeder
from aismixer.config.feeder import SerialSettings
from aismixer.config.load_feeder import DEFAULT_NAME

DEVICES = Path("/dev/aismixer")
"""udev links each receiver here, under the name of its feeder."""


def plugged_in(devices: Path = DEVICES) -> dict[str, Path]:
    return {link.name: link for link in sorted(devices.glob("*"))}


def wanted(config: Path, plugged: dict[str, Path]) -> list[str]:
    """A feeder whose settings name a port comes before the one that udev offers for that port."""
    files = sorted((config.parent / load_feeder.FOLDER).glob("[!.]*.yaml"))
    configured = [name for name in (DEFAULT_NAME, *(f.stem for f in files)) if name not in plugged]
    owners: dict[str, str] = {}
    for name in (*configured, *plugged):
        section = load_feeder.read_section(config, name)
        source = load_feeder.input_of(section, name, plugged.get(name))
        if isinstance(source, SerialSettings):
            owners.setdefault(os.path.realpath(source.address), name)
        elif source:
            owners.setdefault(source.address, name)
    return list(owners.values())


def unit_of(name: str) -> str:
    """Unlike systemd-escape this leaves hyphens alone, as the udev rule must."""
    if name == DEFAULT_NAME:
        return "aismixer-feeder.service"
    instance = re.sub(rb"[^\w.:-]", lambda odd: b"\\x%02x" % ord(odd[0]), os.fsencode(name))
    return f"aismixer-feeder@{instance.decode()}.service"


def name_of(instance: str) -> str:
    escape = rb"\\x([0-9a-f]{2})"
    return os.fsdecode(re.sub(escape, lambda code: bytes([int(code[1], 16)]), instance.encode()))
