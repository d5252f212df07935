"""A Pi image in a folder, which boots, installs bundles, and reboots, all on a fake clock.

A slot or a bundle is a file of two words: its version, and what it does when it is booted.
"""

import json
import os
from pathlib import Path

from aismixer.appliance.host import UnitState
from aismixer.appliance.store import Store
from aismixer.system.image import read_status
from aismixer.updates import backend, proof, sources
from aismixer.updates.boot_sectors import OFFSETS, BootSectors
from aismixer.updates.installer import Installer
from aismixer.updates.rauc import Bundle
from aismixer.updates.slots import Slots
from aismixer.updates.survey import review_last_update
from tests.appliance.conftest import FakeHost
from tests.support.clock import FakeClock
from tests.updates import u_boot


class PaperRauc:
    """It asks the real back end for what RAUC asks, in RAUC's order. test_rauc.py runs RAUC."""

    def __init__(self, station):
        self._station, self.installed = station, []

    def inspect(self, source):
        version, _, *board = self._content(source).split()
        return Bundle(version, f"aismixer-{board[0] if board else 'arm64'}")

    def install(self, source):
        slots = self._station.slots
        other = slots.running.other
        backend.answer(["set-state", other, "bad"], slots.sectors)
        for content in ("? half_written", self._content(source)):
            self._station.slot_file(other).write_text(content)
        backend.answer(["set-primary", other], slots.sectors)
        self.installed.append(self._content(source).split()[0])

    def _content(self, source):
        return (source if isinstance(source, Path) else self._station.root / "served").read_text()


class Station(FakeHost):
    def __init__(self, root):
        super().__init__(root)
        self.clock, self.rauc, self.is_card_writable = FakeClock(), PaperRauc(self), True
        self.sectors, self.behaviour = BootSectors(root / "card"), None
        self.slots = Slots(self.sectors, Store(self.data), self.folder, self, self.clock)
        self.installer = Installer(self.slots, self.rauc)

    def flash(self):
        super().flash().with_slots()
        (self.root / "proc").mkdir()
        (self.current / "system/update_certificate.pem").touch()
        self.sectors.device.touch()
        os.truncate(self.sectors.device, OFFSETS[1] + 512)
        self.slot_file("A").write_text("1.0 works")
        self.slot_file("B").write_text("? no_kernel")
        self.boot()
        return self

    def slot_file(self, slot):
        return self.root / f"slot-{slot}"

    def bundle(self, content):
        (self.root / "bundle").write_text(content)
        return self.root / "bundle"

    def power_on(self):
        """Boots until it stays up. Gives what each boot has run."""
        booted = []
        while len(booted) < 5:
            self.reboots = 0
            contents = {slot: self.slot_file(slot).read_text().split()[:2] for slot in "AB"}
            with_kernel = [slot for slot in "AB" if contents[slot][1] != "no_kernel"]
            line = u_boot.boot(self.sectors.device, with_kernel, self.is_card_writable)
            (self.root / "proc/cmdline").write_text(line)
            version, self.behaviour = contents[self.slots.running]
            booted.append(f"{version} {self.behaviour}")
            if self.behaviour != "hangs":
                (self.root / "etc/aismixer-image/version").write_text(version)
                review_last_update(self.slots)
                if "aismixer.trial" in line:
                    proof.prove(self.slots, self.clock.advance)
                if not self.reboots:
                    return booted
        raise AssertionError(f"it does not stay up: {booted}")

    def update(self, content):
        self.installer.install(self.bundle(content))
        return self.power_on()

    def run_unit(self, instance):
        """Tells whether it has asked for a reboot."""
        self.reboots = 0
        sources.update_from(instance, self.installer)
        return bool(self.reboots)

    @property
    def status(self):
        return read_status(self.root)

    @property
    def report(self):
        return (self.folder / "report.txt").read_text()

    def edit_record(self, **fields):
        path = self.data / "updates/record.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | fields))

    def unit_state(self, unit):
        since_boot = self.clock.now % 1e6
        return {
            "works": UnitState("active"),
            "slow": UnitState("active" if since_boot > 1400 else "activating"),
            "bad_config": UnitState("failed"),
            "crashes": UnitState("activating", restarts=3),
            "never_ready": UnitState("activating"),
            "restarts": UnitState("active", invocation=str(since_boot // 40)),
        }[self.behaviour]

    def is_any_running(self, units):
        return bool(self.restarted)

    def last_error(self, identifier):
        return "config.yaml:3: unknown key"
