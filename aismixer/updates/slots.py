"""The running image and its card: what every step of an update works on."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from aismixer.appliance import radio, report
from aismixer.appliance.folder import SOURCE
from aismixer.appliance.host import Host
from aismixer.appliance.image_files import IMAGE_FOLDER, has_slots
from aismixer.appliance.store import STORE, Store
from aismixer.clock import Clock
from aismixer.health.condition import Reason
from aismixer.health.image import ImageStatus, Outcome, Update
from aismixer.jsonform import to_json
from aismixer.system.files import write_atomically
from aismixer.system.image import STATUS_FILE
from aismixer.system.owned_files import locked_folder_of
from aismixer.updates import record
from aismixer.updates.boot_sectors import BootSectors, of_this_card
from aismixer.updates.boot_state import Slot
from aismixer.updates.record import Record


@dataclass(frozen=True)
class Slots:
    """`source` is the set-up folder. The methods may raise OSError."""

    sectors: BootSectors
    store: Store
    source: Path
    host: Host
    clock: Clock

    @property
    def version(self) -> str:
        return (self.host.root / IMAGE_FOLDER / "version").read_text().strip()

    @property
    def board(self) -> str:
        return (self.host.root / IMAGE_FOLDER / "board").read_text().strip()

    @property
    def running(self) -> Slot:
        named = re.findall(r"rauc\.slot=([AB])", (self.host.root / "proc/cmdline").read_text())
        if not named:
            raise OSError("this system was not started by the image's boot loader")
        return Slot(named[-1])

    def record(self) -> Record:
        return record.load(self.store.updates)

    def update_with(self, outcome: Outcome, version: str, why: Reason | None = None) -> Update:
        """An update that comes to this outcome now."""
        code, text, fix = why or Reason("")
        now = self.clock.time()
        return Update(outcome=outcome, version=version, time=now, code=code, reason=text, fix=fix)

    def change_record(self, **changes: Any) -> None:
        """Change these fields of the record, and tell health."""
        with locked_folder_of(self.store.updates / record.FILE):
            before = self.record()
            if (after := replace(before, **changes)) != before:
                record.save(after, self.store.updates)
            status_file = self.host.root / STATUS_FILE
            status_file.parent.mkdir(exist_ok=True)
            write_atomically(status_file, to_json(self.status()), 0o644)

    def status(self) -> ImageStatus:
        return ImageStatus(
            version=self.version,
            board=self.board,
            slot=self.running,
            last_update=self.record().last,
            missing_firmware=radio.missing_firmware(self.host),
        )

    def write_report(self) -> None:
        """Bring report.txt up to date. FAT has no journal, so passing states are left out."""
        status = self.status()
        update = status.last_update
        facts = {
            report.IMAGE: f"{status.version}, in slot {status.slot}",
            report.LAST_UPDATE: update.with_advice() if update else None,
            report.WIFI_FAULT: status.wifi_fault(),
        }
        report.change_facts(self.source, facts, self.host)


def of_this_machine(clock: Clock) -> Slots:
    """Raises OSError unless this is an image that has two slots."""
    if not has_slots(host := Host()):
        raise OSError("only the Pi image since 1.1.0 has two slots; upgrade this machine with apt")
    return Slots(of_this_card(), STORE, SOURCE, host, clock)
