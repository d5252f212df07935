"""The passwords that were taken out of settings.txt, and the console's place in /etc/shadow."""

import json
import re
import stat
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from aismixer.appliance.host import Host
from aismixer.appliance.settings import STORED, Settings
from aismixer.config.faults import Faults
from aismixer.files import write_atomically

LOCKED = "!"
_FILE = "system/passwords.json"


@dataclass(frozen=True)
class Passwords:
    wifi: str | None = None
    console_hash: str = LOCKED

    @classmethod
    def load(cls, copy: Path) -> Self:
        path = copy / _FILE
        return cls(**json.loads(path.read_bytes())) if path.exists() else cls()

    def save(self, copy: Path) -> None:
        write_atomically(copy / _FILE, json.dumps(asdict(self)).encode(), 0o600)

    def updated(self, settings: Settings, host: Host) -> Self:
        """Raises ConfigError if the settings say to keep a password that this card never had."""
        faults = Faults()
        held = {"wifi_password": self.wifi, "console_password": self.console_hash != LOCKED}
        for key, is_held in held.items():
            if getattr(settings, key) == STORED and not is_held:
                faults.add(settings.place(key), f"this card has no stored {key}; type it again")
        faults.raise_any()
        wifi, console = settings.wifi_password, settings.console_password
        if console == STORED:
            console_hash = self.console_hash
        else:
            console_hash = host.hash_password(console) if console else LOCKED
        return replace(self, wifi=self.wifi if wifi == STORED else wifi, console_hash=console_hash)


def set_console_password(wanted: str, host: Host) -> None:
    """Only when it has changed, so the root stays untouched and a later `passwd` stays in force.

    /etc/shadow cannot live on the data partition, as packages replace it when they add a user.
    """
    shadow, record = host.root / "etc/shadow", host.root / "etc/shadow.imported"
    if wanted == (record.read_text() if record.exists() else LOCKED):
        return
    was = shadow.stat()
    edited = re.sub(r"(?m)^admin:[^:]*", lambda _: f"admin:{wanted}", shadow.read_text())
    with host.writable(host.root):
        mode, owner = stat.S_IMODE(was.st_mode), (was.st_uid, was.st_gid)
        write_atomically(shadow, edited.encode(), mode, owner)
        write_atomically(record, wanted.encode(), 0o600)
