"""Reads old_card.tgz, which moves a station to a new card with all its settings and keys.

The file is what `tar -czC /data layout identity current/.` makes of a data partition.
"""

import io
import os
import shutil
import tarfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NoReturn

from aismixer.appliance.folder import SetupFile
from aismixer.appliance.identity import HOST_KEY, Owner
from aismixer.appliance.store import LAYOUT
from aismixer.config.faults import ConfigError, Fault, Place, quoted
from aismixer.system.files import write_atomically

MAX_BYTES, MAX_FILES = 20 << 20, 2000
_MAKE_AGAIN = "make it again with: sudo tar -czC /data layout identity current/."
_SERVICE_IDS = range(100, 1000)
_TAKEN = ("aismixer", "system", "join.json")


@dataclass(frozen=True)
class _Entry:
    info: tarfile.TarInfo
    data: bytes = field(repr=False)


class OldCard:
    """Making one checks the file, and raises ConfigError if it is not whole."""

    def __init__(self, file: SetupFile) -> None:
        self._place = Place(file.path.name)
        try:
            self._entries = self._unpacked(file.data)
        except (tarfile.TarError, EOFError, OSError, KeyError, zlib.error):
            self._refuse("it is damaged or cut short, or is no tar file")
        if not self.read("current/aismixer/config.yaml") or not self.read("layout"):
            self._refuse("it does not hold a card's settings")
        if self.read("layout").strip() != LAYOUT.encode():
            self._refuse("it is from a later version than this one", "flash a newer image")

    def read(self, name: str) -> bytes:
        """A file of the old data partition. It is empty if there was none."""
        entry = self._entries.get(PurePosixPath(name))
        return entry.data if entry else b""

    def restore_settings(self, copy: Path, service_account: Owner) -> None:
        """/etc/aismixer is replaced as a whole. Of the system's files, any new ones stay."""
        shutil.rmtree(copy / "aismixer")
        (copy / "aismixer").mkdir()
        for name, entry in sorted(self._entries.items()):
            if name.parts[:1] == ("current",) and name.parts[1:2] and name.parts[1] in _TAKEN:
                path = copy.joinpath(*name.parts[1:])
                if path.parent.resolve() != copy.resolve().joinpath(*name.parts[1:-1]):
                    self._refuse(f"{quoted(str(name))} lies behind a link")
                _make(path, entry)
                # The mixer's account had other numbers on the old card. All else is root's.
                if name.parts[1] == "aismixer":
                    user, group = service_account
                    uid, gid = entry.info.uid, entry.info.gid
                    os.lchown(
                        path,
                        user if uid in _SERVICE_IDS else -1,
                        group if gid in _SERVICE_IDS else -1,
                    )

    def restore_host_key(self, identity: Path) -> None:
        """With the old SSH host key, nobody is warned that the station has changed."""
        if key := self.read(f"identity/{HOST_KEY}"):
            write_atomically(identity / HOST_KEY, key, 0o600)

    def _unpacked(self, data: bytes) -> dict[PurePosixPath, _Entry]:
        entries, size = {}, 0
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:gz") as archive:
            for count, info in enumerate(archive, 1):
                content = archive.extractfile(info) if info.isfile() or info.islnk() else None
                entry = _Entry(info, content.read(MAX_BYTES + 1) if content else b"")
                size += len(entry.data)
                if size > MAX_BYTES or count > MAX_FILES:
                    fix = "remove large files from /etc/aismixer, and make it again"
                    self._refuse(f"it holds over {MAX_BYTES >> 20} MiB or {MAX_FILES} files", fix)
                if ".." in (name := PurePosixPath(info.name)).parts:
                    self._refuse(f"{quoted(info.name)} lies outside the settings")
                entries[name] = entry
            # gzip's checksum comes after the last file, and is checked only as it is read.
            assert archive.fileobj
            archive.fileobj.read(MAX_BYTES)
        return entries

    def _refuse(self, why: str, fix: str = _MAKE_AGAIN) -> NoReturn:
        raise ConfigError(Fault(self._place, f"{why}; {fix}"))


def _make(path: Path, entry: _Entry) -> None:
    info = entry.info
    if info.isdir():
        path.mkdir(exist_ok=True)
    else:
        path.unlink(missing_ok=True)
        if info.issym():
            path.symlink_to(info.linkname)
        else:
            path.write_bytes(entry.data)
    if not info.issym():
        path.chmod(info.mode & 0o755)  # SSH refuses keys in a folder that others can write to.
