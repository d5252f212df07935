"""A hub's invitations, in a file beside its authorized_keys. Only a secret's hash is kept."""

import hmac
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from secrets import token_bytes
from typing import Any

from aismixer.config.document import may_exist, read_file
from aismixer.config.faults import ConfigError, Fault, Place
from aismixer.joining.code import SECRET_SIZE, JoinCode, pin_of
from aismixer.joining.wire import JoinRequest, Refusal
from aismixer.system import authorized_keys, owned_files
from aismixer.udpsec import keys

FILE_NAME = "invitations.json"
VERSION = 1
DEFAULT_LIFE = 7 * 86_400.0
KEPT_FOR = 30 * 86_400.0
"""An invitation is kept this long after it expires, so its holder can be told that it has."""
MAX_INVITATIONS = 2000


class CannotInvite(Exception):
    """A station cannot be invited, for the reason that the message gives."""


@dataclass(frozen=True)
class Invitation:
    """`key` is set once a station has claimed it, and `is_done` once that key is authorised."""

    name: str
    secret_hash: str
    expires: float
    key: str = ""
    is_done: bool = False

    def is_open(self, now: float) -> bool:
        return not self.key and now < self.expires


class Invitations:
    """Each method blocks, and may raise ConfigError or OSError. Times are Unix seconds."""

    def __init__(self, stations_file: Path) -> None:
        self._stations_file, self.path = stations_file, stations_file.with_name(FILE_NAME)

    def open_ones(self, now: float) -> list[Invitation]:
        return [each for each in self._read() if each.is_open(now)]

    def invite(
        self,
        name: str,
        hub: tuple[str, int],
        hub_key: bytes,
        now: float,
        life: float = DEFAULT_LIFE,
    ) -> JoinCode:
        """An earlier invitation for this name is cancelled. Raises CannotInvite."""
        secret = token_bytes(SECRET_SIZE)
        with owned_files.locked_folder_of(self.path):
            if name in authorized_keys.read(self._stations_file):
                raise CannotInvite(
                    f"'{name}' is already authorised; revoke it first, or use another name"
                )
            kept = [i for i in self._read() if i.name != name and now < i.expires + KEPT_FOR]
            if len(kept) >= MAX_INVITATIONS:
                kept = [each for each in kept if each.is_open(now)]
            if len(kept) >= MAX_INVITATIONS:
                raise CannotInvite(f"{MAX_INVITATIONS} invitations are open; cancel some")
            self._write([*kept, Invitation(name, _hash_of(secret), round(now + life))])
        return JoinCode(*hub, pin_of(hub_key), secret)

    def cancel(self, name: str, now: float) -> bool:
        """Tells whether there was an open invitation for this name."""
        with owned_files.locked_folder_of(self.path):
            before = self._read()
            after = [each for each in before if each.name != name or not each.is_open(now)]
            if after != before:
                self._write(after)
        return after != before

    def revoke(self, name: str) -> bool:
        """Shut a station out, and tell whether it was authorised. Its code is then spent."""
        with owned_files.locked_folder_of(self.path):
            with suppress(ConfigError):  # While the file cannot be read, no code works anyway.
                for each in self._read():
                    if each.name == name and each.key and not each.is_done:
                        self._replace(replace(each, is_done=True))
            if name not in authorized_keys.read(self._stations_file):
                return False
            authorized_keys.remove(self._stations_file, name)
        return True

    def judge(self, request: JoinRequest, now: float) -> Invitation | Refusal:
        """Return the invitation that the request may claim, or a refusal. This writes nothing."""
        wanted, key = _hash_of(request.secret), keys.as_text(request.key)
        found = next((i for i in self._read() if hmac.compare_digest(i.secret_hash, wanted)), None)
        if found is None:
            return Refusal.UNKNOWN
        authorised = authorized_keys.read(self._stations_file).get(found.name)
        if found.key and (found.key != key or (found.is_done and authorised != request.key)):
            return Refusal.USED
        if not found.key and now >= found.expires:
            return Refusal.EXPIRED
        return found if authorised in (None, request.key) else Refusal.NAME_TAKEN

    def claim(self, request: JoinRequest, now: float) -> str | Refusal:
        """Authorise the key, and return the station's name.

        If interrupted, this can be repeated.
        """
        with owned_files.locked_folder_of(self.path):
            found = self.judge(request, now)
            if isinstance(found, Refusal):
                return found
            if not found.is_done:
                claimed = replace(found, key=keys.as_text(request.key))
                self._replace(claimed)
                if found.name not in authorized_keys.read(self._stations_file):
                    authorized_keys.add(self._stations_file, found.name, request.key)
                self._replace(replace(claimed, is_done=True))
        return found.name

    def _replace(self, new: Invitation) -> None:
        self._write([new if each.secret_hash == new.secret_hash else each for each in self._read()])

    def _read(self) -> list[Invitation]:
        if not may_exist(self.path):
            return []
        try:
            stored = json.loads(read_file(self.path))
            if stored["version"] == VERSION:
                return [_invitation_from(each) for each in stored["invitations"]]
            problem = "it is from a later version; upgrade aismixer"
        except (ValueError, TypeError, LookupError, RecursionError):
            problem = "it is damaged; delete it, and invite the stations again"
        raise ConfigError(Fault(Place(str(self.path)), problem))

    def _write(self, invitations: list[Invitation]) -> None:
        stored = {"version": VERSION, "invitations": [vars(each) for each in invitations]}
        owned_files.rewrite(self.path, json.dumps(stored, indent=1).encode() + b"\n", 0o640)


def _invitation_from(data: Any) -> Invitation:
    digest = bytes.fromhex(data["secret_hash"]).hex()
    return Invitation(
        str(data["name"]), digest, float(data["expires"]), str(data["key"]), bool(data["is_done"])
    )


def _hash_of(secret: bytes) -> str:
    """The secret is random and long, so a quick hash hides it as well as a slow one would."""
    return sha256(secret).hexdigest()
