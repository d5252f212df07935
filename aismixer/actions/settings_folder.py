"""The files of the settings: the only ones that an action reads for the page, or writes.

The relay's user owns `keys/`, and could put a link or a pipe there at any moment. So a file is
opened without following a link, and is judged only once it is open.
"""

import os
import re
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from aismixer.actions.protocol import ActionFailed, Problem, Rejected
from aismixer.config.document import MAX_FILE_BYTES, read_file
from aismixer.joining import invitations
from aismixer.system import owned_files
from aismixer.system.replacing import NewFile, replace_together

Files = Mapping[str, bytes]
"""Each file's content, by its path within the folder."""
Edits = Mapping[str, bytes | None]
"""The new content of each file that changes, or None for a file that is to be removed."""

MAX_FILES, MAX_BYTES = 4096, 16 << 20
_NAME = r"\w[\w.@+ -]{0,59}"
_SETTINGS_FILE = re.compile(rf"{_NAME}\.(ya?ml|json|pem|crt)|keys/{_NAME}|feeders/{_NAME}\.yaml")


def is_settings_file(name: str) -> bool:
    """Whether this name is that of a file which is backed up and may be replaced.

    A hub's invitations are not, since restoring an old copy would revive codes that have been used.
    """
    return _SETTINGS_FILE.fullmatch(name) is not None and name != invitations.FILE_NAME


def edited(files: Files, edits: Edits) -> dict[str, bytes]:
    return {name: data for name, data in {**files, **edits}.items() if data is not None}


def read_plain_file(path: Path) -> bytes | None:
    """Read a regular file. Returns None if it is missing, a link, special, or too large."""
    try:
        if not stat.S_ISREG(path.lstat().st_mode):
            return None
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except FileNotFoundError:
        return None
    with os.fdopen(descriptor, "rb") as file:
        status = os.fstat(descriptor)
        is_usable = stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE_BYTES
        return file.read(MAX_FILE_BYTES) if is_usable else None


class SettingsFolder:
    """The folder that holds a config. Its methods block, and may raise OSError."""

    def __init__(self, config: Path) -> None:
        self.config = config.absolute()
        self.path = self.config.parent

    def files(self) -> dict[str, bytes]:
        """The config and the files that go with it. Only the config itself may be a link."""
        files, size = {self.config.name: read_file(self.config)}, 0
        for part in ("", "keys", "feeders"):
            for path in sorted((self.path / part).glob("*")):
                name = str(path.relative_to(self.path))
                if self.is_ours(name) and (data := read_plain_file(path)) is not None:
                    files[name], size = data, size + len(data)
                if len(files) > MAX_FILES or size > MAX_BYTES:
                    raise ActionFailed(f"{self.path} holds too much; move other files out of it")
        return files

    def is_ours(self, name: str) -> bool:
        """Whether a file of the settings has this name, or could be given it."""
        if name == self.config.name:
            return True
        path = self.path / name
        if not is_settings_file(name) or (path.parent != self.path and path.parent.is_symlink()):
            return False
        with suppress(FileNotFoundError):
            return stat.S_ISREG(path.lstat().st_mode)
        return True

    def write(self, edits: Edits) -> None:
        """Apply the edits. Raises Rejected.

        The config is written after the files that it names, and removals come last. So a power cut
        never leaves the config naming a file that is missing.
        """
        for name in edits:
            if not self.is_ours(name):
                fix = "it is a link, or no ordinary file; remove it with a shell"
                raise Rejected([Problem(name, None, f"this cannot be replaced, since {fix}")])
        new_files = {}
        for name in sorted(edits, key=lambda name: (edits[name] is None, name == self.config.name)):
            path = self.config.resolve() if name == self.config.name else self.path / name
            data = edits[name]
            new_files[path] = None if data is None else self._new_file(name, path, data)
        replace_together(new_files)

    def _new_file(self, name: str, path: Path, data: bytes) -> NewFile:
        """A file that exists keeps its owner and its mode."""
        owner = owned_files.owner_for(self.config.with_name("keys"))
        with suppress(FileNotFoundError):
            if stat.S_ISREG((old := path.lstat()).st_mode):
                return NewFile(data, stat.S_IMODE(old.st_mode), owner and (old.st_uid, old.st_gid))
        if name.startswith("feeders/"):  # Root reads these, so the relay's user must not own them.
            path.parent.mkdir(exist_ok=True)
            return NewFile(data, 0o644, None)
        owned_files.make_folder_of(path)
        return NewFile(data, 0o600 if name.startswith("keys/") or ".pem" in name else 0o640, owner)
