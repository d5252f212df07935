"""Reads and writes the set-up folder on the boot partition.

The partition is FAT, and people write to it from Windows and macOS.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from aismixer.appliance.store import sync
from aismixer.config.document import read_file
from aismixer.config.faults import Faults, Place, quoted, suggest

SOURCE = Path("/boot/firmware/aismixer")
CONFIG = "config.yaml"
SETTINGS = "settings.txt"
SSH_KEYS = "ssh_keys.txt"
HUB_KEY = "hub.pem"
STATIONS = "authorized_keys.yaml"
PRIVATE_KEY = "aismixer_private.pem"
JOIN = "join.txt"
TUNNEL = "wireguard.conf"
CERTIFICATE = "update_certificate.pem"
OLD_CARD = "old_card.tgz"
SECRETS = (PRIVATE_KEY, JOIN, TUNNEL, OLD_CARD)
"""These files are removed once they are imported."""
NAMES = (CONFIG, SETTINGS, SSH_KEYS, HUB_KEY, STATIONS, CERTIFICATE, *SECRETS)
REPORT = "report.txt"
_BUNDLES = (".raucb", ".raucb.refused")
_MAX_IGNORED = 20


@dataclass(frozen=True)
class SetupFile:
    """A recognised file in the set-up folder, with its content."""

    path: Path
    data: bytes = field(repr=False)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    def is_on_card(self) -> bool:
        return self.path.exists() and self.path.read_bytes() == self.data


@dataclass
class Contents:
    """What was found in the set-up folder. `files` is keyed by each file's standard name."""

    files: dict[str, SetupFile] = field(default_factory=dict)
    faults: Faults = field(default_factory=Faults)
    ignored: list[str] = field(default_factory=list)
    """Notes for the report, one for each file whose name is not recognised."""


def read(folder: Path) -> Contents:
    """Read each recognised file, ignoring the case of its name. Faults are returned, not raised."""
    contents = Contents()
    for path in sorted(folder.glob("[!.]*")):
        # Notepad appends .txt to a file name, and Explorer hides it, so accept both forms.
        lower_name = path.name.lower()
        name = next((name for name in NAMES if lower_name in (name, f"{name}.txt")), None)
        if name is None:
            is_ours = lower_name in (REPORT, "readme.txt") or lower_name.endswith(_BUNDLES)
            if not is_ours and len(contents.ignored) < _MAX_IGNORED:
                contents.ignored.append(
                    f"{quoted(path.name)} is ignored; {suggest(lower_name, NAMES)}"
                )
        elif first := contents.files.get(name):
            contents.faults.add(Place(path.name), f"{first.path.name} is here too; keep one")
        else:
            with contents.faults.collecting():
                contents.files[name] = SetupFile(path, read_file(path, Place(path.name)))
                # Pulling the card out too soon can leave a file empty or full of zeros.
                # Importing such a file would reset its settings.
                if not contents.files[name].data.strip(b"\0"):
                    contents.faults.add(
                        Place(path.name), "it is empty; save it again, or delete it"
                    )
    return contents


def bundles_in(folder: Path) -> list[Path]:
    """The update bundles. They are no part of an import, and are installed after the boot."""
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() == _BUNDLES[0])


def write(path: Path, data: bytes) -> None:
    """Replace a file as atomically as FAT allows. FAT has no owners or modes to set."""
    temporary = path.with_name(".writing")
    temporary.write_bytes(data)
    sync(temporary)
    temporary.replace(path)
    sync(path.parent)


def erase(path: Path, replacement: bytes | None) -> None:
    """Delete or replace a file that holds a secret, and overwrite its old content with zeros."""
    with _zeroed_afterwards(path):
        if replacement is None:
            path.unlink()
            sync(path.parent)
        else:
            write(path, replacement)


@contextmanager
def _zeroed_afterwards(path: Path) -> Iterator[None]:
    """Keep the file open while the block unlinks or replaces it, then zero the old content.

    Zeroing it first would leave a damaged file under its name if the power failed in between.
    """
    if not path.exists():
        yield
        return
    with path.open("r+b", buffering=0) as old:
        yield
        old.write(bytes(os.fstat(old.fileno()).st_size))
        os.fsync(old.fileno())
