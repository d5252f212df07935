"""Changes to the settings: each is checked, written, applied, and can be undone."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256

from aismixer.actions.mixer_link import MixerLink, ReloadRefused
from aismixer.actions.protocol import ActionFailed, ChangedMeanwhile, Problem, Rejected, Saved
from aismixer.actions.settings_folder import OWN_FOLDER, Files, SettingsFolder
from aismixer.config.secrets import DEFAULT_PRIVATE_KEY, MAX_SECRET
from aismixer.system import key_files
from aismixer.system.files import write_atomically

_SECRET_NAME = re.compile(r"[a-z0-9_-]{1,64}")
_MAX_SECRETS = 8


def digest_of(config: bytes) -> str:
    return sha256(config).hexdigest()


def secret_files(secrets: Mapping[str, str]) -> dict[str, bytes]:
    if len(secrets) > _MAX_SECRETS or not all(map(_SECRET_NAME.fullmatch, secrets)):
        raise ActionFailed("a secret's name is not valid")
    return {
        f"keys/{name}.secret": text[: MAX_SECRET + 1].encode(errors="replace") + b"\n"
        for name, text in secrets.items()
    }


class Changes:
    """Each method blocks, and may raise OSError. Only the last change can be undone."""

    def __init__(self, folder: SettingsFolder, mixer: MixerLink) -> None:
        self._folder, self._mixer = folder, mixer
        self._undo_file = folder.path / OWN_FOLDER / "undo.json"

    def make(self, changes: Files, digest: str | None) -> Saved:
        """`digest` is that of the config that the change began from. Raises Rejected."""
        folder = self._folder
        if not (folder.path / DEFAULT_PRIVATE_KEY).exists():
            key_files.own_key(folder.config)
        with key_files.locked_folder_of(folder.config):
            self._refuse_if_changed(digest)
            warnings = folder.check(changes)
            self._refuse_if_changed(digest)  # The check takes seconds on a small machine.
            before = {name: data for name, data in folder.files().items() if name in changes}
            socket_before = self._mixer.control_socket()
            folder.write(changes)
            try:
                not_applied = self._mixer.reload(socket_before)
            except ReloadRefused as refusal:
                folder.write(before)
                with suppress(ReloadRefused):
                    self._mixer.reload(socket_before)  # This clears the refusal from its report.
                raise Rejected([Problem("", None, str(refusal))]) from None
            if before != changes:
                self._keep_for_undo(before)
        return Saved(warnings, not_applied)

    def can_undo(self) -> bool:
        return self._to_undo() is not None

    def undo(self, digest: str) -> Saved:
        if (before := self._to_undo()) is None:
            raise ChangedMeanwhile(
                "the config has been edited by hand since, so that cannot be undone"
            )
        saved = self.make(before, digest)
        self._undo_file.unlink(missing_ok=True)
        return saved

    def _present_digest(self) -> str:
        return digest_of(self._folder.config.read_bytes())

    def _refuse_if_changed(self, digest: str | None) -> None:
        if digest is not None and digest != self._present_digest():
            raise ChangedMeanwhile("the config has changed since that page was opened")

    def _keep_for_undo(self, before: Files) -> None:
        files = {name: b64encode(data).decode() for name, data in before.items()}
        self._undo_file.parent.mkdir(0o700, exist_ok=True)
        record = {"version": 1, "after": self._present_digest(), "files": files}
        write_atomically(self._undo_file, json.dumps(record).encode(), 0o600)

    def _to_undo(self) -> Files | None:
        with suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
            record = json.loads(self._undo_file.read_bytes())
            if record["version"] == 1 and record["after"] == self._present_digest():
                return {name: b64decode(data) for name, data in record["files"].items()}
        return None
