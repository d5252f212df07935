"""Stores the passwords that were removed from settings.txt, and sets the console password."""

import json
import re
import stat
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NoReturn, Self

from aismixer.appliance import system_files
from aismixer.appliance.host import Host
from aismixer.appliance.settings import STORED, Settings
from aismixer.config.faults import ConfigError, Fault
from aismixer.jsonform import from_json
from aismixer.system.files import write_atomically
from aismixer.system.page_secrets import OWN_FOLDER, PageSecrets
from aismixer.system.passwords import hash_password

LOCKED = "!"


@dataclass(frozen=True)
class Passwords:
    """The passwords kept on the data partition: Wi-Fi's as typed, and the console's as a hash."""

    wifi: str | None = None
    console_hash: str = LOCKED

    @classmethod
    def load(cls, settings_dir: Path) -> Self:
        return cls.parse(system_files.read(settings_dir)[system_files.PASSWORDS])

    @classmethod
    def parse(cls, text: str) -> Self:
        return from_json(cls, json.loads(text or "{}"))

    def as_text(self) -> str:
        return json.dumps(asdict(self))

    def with_wifi_of(self, settings: Settings) -> Self:
        """Raises ConfigError if the settings say to keep a password that this card never had."""
        if settings.wifi_password != STORED:
            return replace(self, wifi=settings.wifi_password)
        return self if self.wifi else _refuse_to_keep("wifi_password", settings)

    def with_console_of(self, settings: Settings, host: Host) -> Self:
        """Raises ConfigError, as `with_wifi_of` does."""
        if (typed := settings.console_password) != STORED:
            return replace(self, console_hash=host.hash_password(typed) if typed else LOCKED)
        if self.console_hash == LOCKED:
            _refuse_to_keep("console_password", settings)
        return self


def set_admin_password(settings: Settings, config_folder: Path) -> None:
    """Set the set-up page's password. With none given, one that was chosen on the page stays."""
    page = PageSecrets(config_folder / OWN_FOLDER)
    if settings.admin_password == STORED:
        if not page.password_hash():
            _refuse_to_keep("admin_password", settings)
    elif settings.admin_password:
        page.set_password_hash(hash_password(settings.admin_password))


def _refuse_to_keep(key: str, settings: Settings) -> NoReturn:
    raise ConfigError(Fault(settings.place(key), f"this card has no stored {key}; type it again"))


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
