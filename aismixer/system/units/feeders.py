"""Which feeders should run, and the units that run them. No port is given to two."""

import os
import re
from dataclasses import replace
from pathlib import Path

from aismixer.config import feeder_config
from aismixer.config.feeder import DEFAULT_NAME
from aismixer.config.inputs import SerialSettings
from aismixer.config.load import Setup, load_feeder
from aismixer.config.serial_devices import Device, device_at

DEVICES = Path("/dev/aismixer")
"""udev links each receiver here, under the name of its feeder."""


def plugged_in(devices: Path = DEVICES) -> dict[str, Path]:
    return {link.name: link for link in sorted(devices.glob("*"))}


def wanted(config: Path, plugged: dict[str, Path]) -> list[str]:
    """Return the names of the feeders that should run, with at most one for each port.

    A receiver that udev has found gets a feeder only if the config does not give its port to
    another feeder or to `serial_inputs`. A configured feeder is not checked against
    `serial_inputs`, since the mixer refuses such a config.
    """
    names = DEFAULT_NAME, *feeder_config.names_with_own_files(config)
    configured = [name for name in names if name not in plugged]
    mixers_devices = set(map(device_at, feeder_config.ports_of_mixer(config)))
    owners: dict[Device, str] = {}
    for name in (*configured, *plugged):
        section = feeder_config.read_section(config, name)
        source = feeder_config.input_of(section, name, plugged.get(name))
        if isinstance(source, SerialSettings):
            device = device_at(Path(source.address))
            if name in configured or device not in mixers_devices:
                owners.setdefault(device, name)
        elif source:
            owners.setdefault(source.address, name)
    return list(owners.values())


class FeederLoader:
    """Loads one feeder's setup, from the config and the receivers that are plugged in now."""

    def __init__(self, config: Path, name: str, devices: Path = DEVICES) -> None:
        self._config, self._name, self._devices = config, name, devices
        self._device: Path | None = None
        self.is_wanted = False

    def load(self) -> Setup:
        """The setup has no input if this feeder should stop."""
        name, plugged = self._name, plugged_in(self._devices)
        # A feeder keeps an unplugged device, so that it can go on saying that it is gone.
        self._device = plugged.get(name, self._device)
        if self._device:
            plugged[name] = self._device
        section = feeder_config.read_section(self._config, name)
        setup = load_feeder(section, name, self._device)
        self.is_wanted = name in wanted(self._config, plugged)
        return setup if self.is_wanted else replace(setup, config=replace(setup.config, inputs=()))


def unit_of(name: str) -> str:
    """A feeder's unit. Unlike systemd-escape this leaves hyphens alone, as the udev rule does."""
    if name == DEFAULT_NAME:
        return "aismixer-feeder.service"
    instance = re.sub(rb"[^\w.:-]", lambda odd: b"\\x%02x" % ord(odd[0]), os.fsencode(name))
    return f"aismixer-feeder@{instance.decode()}.service"


def name_of(instance: str) -> str:
    """The feeder's name, from the escaped instance name of its unit."""
    escape = rb"\\x([0-9a-f]{2})"
    return os.fsdecode(re.sub(escape, lambda code: bytes([int(code[1], 16)]), instance.encode()))
