"""Remembers how to undo the last change, for as long as none of its files is changed again."""

import json
from base64 import b64decode, b64encode
from contextlib import suppress
from hashlib import sha256

from aismixer.actions.settings_folder import Edits, Files, SettingsFolder
from aismixer.system.files import write_atomically
from aismixer.system.page_secrets import OWN_FOLDER

_VERSION = 1


def digest_of(data: bytes) -> str:
    return sha256(data).hexdigest()


class UndoRecord:
    """The record may hold secrets, so it is kept in the page's private folder."""

    def __init__(self, folder: SettingsFolder) -> None:
        self._path = folder.path / OWN_FOLDER / "undo.json"

    def keep(self, before: Edits, after: Files) -> None:
        files = {
            name: {
                "before": None if data is None else b64encode(data).decode(),
                "after": _digest_in(after, name),
            }
            for name, data in before.items()
        }
        self._path.parent.mkdir(0o700, exist_ok=True)
        write_atomically(
            self._path, json.dumps({"version": _VERSION, "files": files}).encode(), 0o600
        )

    def edits_for(self, present: Files) -> Edits | None:
        """Return the edits that undo the last change.

        Returns None if there is nothing to undo, or if undoing it would lose a later edit.
        """
        with suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
            record = json.loads(self._path.read_bytes())
            files = record["files"].items()
            is_as_left = all(file["after"] == _digest_in(present, name) for name, file in files)
            if record["version"] == _VERSION and is_as_left:
                return {
                    name: None if file["before"] is None else b64decode(file["before"])
                    for name, file in files
                }
        return None

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)


def _digest_in(files: Files, name: str) -> str | None:
    return digest_of(files[name]) if name in files else None
