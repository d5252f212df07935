"""What the station remembers of its updates, in `updates/record.json` on the data partition."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from aismixer.health.image import Update
from aismixer.jsonform import from_json, to_json
from aismixer.system.files import write_atomically

FILE, FORMAT = "record.json", 1


@dataclass(frozen=True, kw_only=True)
class Record:
    """Both slots read and write this. So a later version may add fields, but change none."""

    format: int = FORMAT
    written: Update | None = None
    """The last update that was written to a slot, or the last return to the other slot."""
    slot: str = ""
    """The slot of that update."""
    previous: str = ""
    """The version that was running when that update was made."""
    turned_away: Update | None = None
    """A later one, which ended before anything was written."""
    spare: str = ""
    """The version in the other slot, if that is whole and has worked."""
    unwanted: str = ""
    """A version that has failed here, or been left on purpose. No timer installs it again."""
    offered: str = ""
    """The version that `update_url` had when it was last asked."""

    @property
    def last(self) -> Update | None:
        return self.turned_away or self.written


def load(folder: Path) -> Record:
    """A record that is missing or damaged is empty. It must never keep a station from updating."""
    with suppress(FileNotFoundError, TypeError, ValueError):
        return from_json(Record, json.loads((folder / FILE).read_bytes()))
    return Record()


def save(record: Record, folder: Path) -> None:
    write_atomically(folder / FILE, to_json(record), 0o644)
