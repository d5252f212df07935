"""The set-up folder. It is on FAT, and people write to it from Windows and macOS."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from aismixer.appliance.store import sync
from aismixer.config.document import read_file
from aismixer.config.faults import Faults, Place, quoted, suggest

CONFIG = "config.yaml"
SETTINGS = "settings.txt"
SSH_KEYS = "ssh_keys.txt"
HUB_KEY = "hub.pem"
STATIONS = "authorized_keys.yaml"
PRIVATE_KEY = "aismixer_private.pem"
NAMES = (CONFIG, SETTINGS, SSH_KEYS, HUB_KEY, STATIONS, PRIVATE_KEY)
REPORT = "report.txt"
_MAX_STRAYS = 20


@dataclass(frozen=True)
class Offer:
    path: Path
    data: bytes = field(repr=False)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


@dataclass
class Contents:
    offers: dict[str, Offer] = field(default_factory=dict)
    faults: Faults = field(default_factory=Faults)
    strays: list[str] = field(default_factory=list)
    """A line about each file that is none of ours."""


def read(folder: Path) -> Contents:
    found = Contents()
    for path in sorted(folder.glob("[!.]*")):
        # Notepad adds .txt to a name, and Explorer then hides it.
        typed = path.name.lower()
        name = next((name for name in NAMES if typed in (name, f"{name}.txt")), None)
        if name is None:
            if typed not in (REPORT, "readme.txt") and len(found.strays) < _MAX_STRAYS:
                found.strays.append(f"{quoted(path.name)} is ignored; {suggest(typed, NAMES)}")
        elif first := found.offers.get(name):
            found.faults.add(Place(path.name), f"{first.path.name} is here too; keep one")
        else:
            with found.faults.gathering():
                found.offers[name] = Offer(path, read_file(path, Place(path.name)))
                # A card that is pulled out too soon leaves this, and it must not undo any setting.
                if not found.offers[name].data.strip(b"\0"):
                    found.faults.add(Place(path.name), "it is empty; save it again, or delete it")
    return found


def write(path: Path, data: bytes) -> None:
    """As near to atomic as FAT comes. It has no owners or modes to set."""
    temporary = path.with_name(".writing")
    temporary.write_bytes(data)
    sync(temporary)
    temporary.replace(path)
    sync(path.parent)


def erase(path: Path, replacement: bytes | None) -> None:
    """Remove or replace a file that holds a secret."""
    with _zeroed_afterwards(path):
        if replacement is None:
            path.unlink()
            sync(path.parent)
        else:
            write(path, replacement)


@contextmanager
def _zeroed_afterwards(path: Path) -> Iterator[None]:
    """Zeroing it while it still had its name would let a power cut leave a damaged file."""
    with path.open("r+b", buffering=0) as old:
        yield
        old.write(bytes(os.fstat(old.fileno()).st_size))
        os.fsync(old.fileno())
