"""What alerts remember across a restart, in `alerts.json` under `state_dir`. All of this blocks."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, get_origin

from aismixer.alerts.notices import Notice
from aismixer.health.events import LATEST_TIME, Event, Told
from aismixer.jsonform import from_json, to_json
from aismixer.net.sockets import describe
from aismixer.storage.state_dir import InUse, StateDir
from aismixer.system.files import write_atomically

VERSION = 1
NAME = "alerts.json"


@dataclass(frozen=True)
class Unsent:
    """The notices that wait for the URL with this fingerprint."""

    url: str
    notices: list[Notice]


@dataclass(frozen=True)
class AlertState:
    """The open incidents, what has yet to be sent, and the ledger of what has been told."""

    open: list[Event] = field(default_factory=list)
    waiting: list[Event] = field(default_factory=list)
    unsent: list[Unsent] = field(default_factory=list)
    told: list[Told] = field(default_factory=list)


class Unusable(Exception):
    """The file cannot be read or written, for the reason that the message gives."""


class Damaged(Exception):
    """The file makes no sense, and the next save will replace it."""


class StateFile:
    """A lock of its own keeps two mixers that share a folder from ending each other's alerts."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / NAME
        self._folder = StateDir(folder, "alerts.lock")
        self._may_replace = False

    def load(self) -> AlertState:
        """Raises Unusable or Damaged."""
        try:
            self._folder.hold()
            data = self.path.read_bytes() if self.path.exists() else None
        except (InUse, OSError) as error:
            raise _unusable(error) from None
        self._may_replace = True
        try:
            return AlertState() if data is None else self._parse(json.loads(data))
        except (KeyError, TypeError, ValueError, RecursionError):
            raise Damaged from None

    def save(self, state: AlertState) -> None:
        """Raises Unusable."""
        if not self._may_replace:
            with suppress(Damaged):
                self.load()  # It may be of a later version.
        try:
            self._folder.hold()
            write_atomically(self.path, to_json({"version": VERSION, **vars(state)}), 0o600)
        except (InUse, OSError) as error:
            raise _unusable(error) from None

    def close(self) -> None:
        self._folder.release()

    def _parse(self, data: Any) -> AlertState:
        if data["version"] > VERSION:
            self._may_replace = False
            raise Unusable("a later version of aismixer wrote it")
        state = from_json(AlertState, data)
        if not _is_sound(state, AlertState):
            raise Damaged
        return state


def _unusable(error: InUse | OSError) -> Unusable:
    return Unusable("another aismixer is using it" if isinstance(error, InUse) else describe(error))


def _is_sound(value: Any, kind: Any) -> bool:
    """Whether each field has its declared type, and each time can be shown as a date."""
    if get_origin(kind) is list:
        return all(_is_sound(item, type(item)) for item in value)
    if is_dataclass(value):
        return all(_is_sound(getattr(value, each.name), each.type) for each in fields(value))
    return isinstance(value, kind) and (not isinstance(value, float) or abs(value) < LATEST_TIME)
