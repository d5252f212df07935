"""Stores the passwords that were removed from settings.txt, and sets the console password."""

import json
import re
import stat
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from aismixer.appliance.host import Host
from aismixer.appliance.settings import STORED, Settings
from aismixer.config.faults import Faults
from aismixer.system.files import write_atomically

LOCKED = "!"
_FILE = "system/passwords.json"


@dataclass(frozen=True)
class Passwords:
    """The passwords kept on the data partition: Wi-Fi's as typed, and the console's as a hash."""

    wifi: str | None = None
    console_hash: str = LOCKED

    @classmethod
    def load(cls, settings_dir: Path) -> Self:
        path = settings_dir / _FILE
        return cls(**json.loads(path.read_bytes())) if path.exists() else cls()

    def save(self, settings_dir: Path) -> None:
        write_atomically(settings_dir / _FILE, json.dumps(asdict(self)).encode(), 0o600)

    def updated(self, settings: Settings, host: Host) -> Self:
        """Return the passwords that result from applying `settings`.

        Raises ConfigError if the settings say to keep a password that this card never had.
        """
        faults = Faults()
        stored = {"wifi_password": self.wifi, "console_password": self.console_hash != LOCKED}
        for key, is_stored in stored.items():
            if getattr(settings, key) == STORED and not is_stored:
                faults.add(settings.place(key), f"this card has no stored {key}; type it again")
        faults.raise_any()
        wifi, console = settings.wifi_password, settings.console_password
        if console == STORED:
            console_hash = self.console_hash
        else:
            console_hash = host.hash_password(console) if console else LOCKED
        return replace(self, wifi=self.wifi if wifi == STORED else wifi, console_hash=console_hash)


def set_console_password(wanted: str, host: Host) -> None:
    """Set the password hash of admin in /etc/shadow, if it has changed since the last import.

    Skipping an unchanged hash avoids writing to the root file system, and keeps a password that was
    set later with `passwd`. /etc/shadow cannot live on the data partition, because packages replace
    the file when they add a user.
    """
    shadow, record = host.root / "etc/shadow", host.root / "etc/shadow.imported"
    if wanted == (record.read_text() if record.exists() else LOCKED):
        return
    status = shadow.stat()
    edited = re.sub(r"(?m)^admin:[^:]*", lambda _: f"admin:{wanted}", shadow.read_text())
    with host.writable(host.root):
        mode, owner = stat.S_IMODE(status.st_mode), (status.st_uid, status.st_gid)
        write_atomically(shadow, edited.encode(), mode, owner)
        write_atomically(record, wanted.encode(), 0o600)
