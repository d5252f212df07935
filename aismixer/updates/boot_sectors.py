"""Reads and writes the boot state, which lies on the card before the first partition."""

import os
from dataclasses import dataclass
from pathlib import Path

from aismixer.updates.boot_state import SECTOR, BootState, Newest, encode, newest

OFFSETS = (4 << 20, 8 << 20)
"""Each copy has an erase block to itself, so a card that loses power cannot spoil both."""


@dataclass(frozen=True)
class BootSectors:
    """The boot state on the whole card `device`. The methods may raise OSError."""

    device: Path

    def read(self) -> BootState:
        with self.device.open("rb") as card:
            return _newest_on(card.fileno()).state

    def write(self, state: BootState) -> None:
        with self.device.open("r+b") as card:
            present = _newest_on(card.fileno())
            if state != present.state:
                sector = encode(present.next_sequence, state)
                os.pwrite(card.fileno(), sector, OFFSETS[present.older_copy])
                os.fsync(card.fileno())


def of_this_card() -> BootSectors:
    """The card that holds the running root. This works before udev has started."""
    root = Path("/").stat().st_dev
    partition = Path(f"/sys/dev/block/{os.major(root)}:{os.minor(root)}").resolve()
    return BootSectors(Path("/dev", partition.parent.name))


def _newest_on(card: int) -> Newest:
    return newest([os.pread(card, SECTOR, offset) for offset in OFFSETS])
