"""Which slot to boot, and the counter of a slot on trial, in the form that U-Boot reads.

U-Boot's side is image/boot/boot.cmd. No update replaces that script, so this format is fixed.

A copy of the state is one sector: a CRC-32, then `name=value` pairs that each end in a zero byte.
There are two copies, and a write replaces the older. So a write that is cut short spoils nothing
but itself, and the state is then as it was before.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

SECTOR = 512
TRIES = 2
"""One power cut during a new slot's first boot does not count against it."""
_NONE = "none"


class Slot(StrEnum):
    A = "A"
    B = "B"

    @property
    def other(self) -> "Slot":
        return Slot.B if self is Slot.A else Slot.A


class Failure(StrEnum):
    """Why U-Boot has ended a trial."""

    NONE = "none"
    KERNEL = "kernel"
    """The slot's kernel or initramfs cannot be loaded, or is no kernel."""
    BOOT = "boot"
    """The slot has used up its tries."""


@dataclass(frozen=True)
class BootState:
    """U-Boot boots `trial` while it has `tries` left, and otherwise `proven`."""

    proven: Slot = Slot.A
    trial: Slot | None = None
    tries: int = 0
    failure: Failure = Failure.NONE

    def with_trial(self) -> "BootState":
        return BootState(self.proven, self.proven.other, TRIES)

    def without_trial(self) -> "BootState":
        return BootState(self.proven)


class Newest(NamedTuple):
    """The state in force, and the number and the copy that the next write must take."""

    state: BootState
    next_sequence: int
    older_copy: int


def newest(copies: Sequence[bytes]) -> Newest:
    """A card that has just been flashed has no valid copy, and boots slot A."""
    found = Newest(BootState(), 1, 0)
    for index, sector in enumerate(copies):
        if (copy := _decode(sector)) and copy[0] >= found.next_sequence:
            found = Newest(copy[1], copy[0] + 1, 1 - index)
    return found


def encode(sequence: int, state: BootState) -> bytes:
    """Numbers are hexadecimal, as all are in U-Boot."""
    pairs = (
        f"failure={state.failure}\0proven={state.proven}\0sequence={sequence:x}\0"
        f"trial={state.trial or _NONE}\0tries={state.tries:x}\0"
    )
    body = pairs.encode().ljust(SECTOR - 4, b"\0")
    return zlib.crc32(body).to_bytes(4, "little") + body


def _decode(sector: bytes) -> tuple[int, BootState] | None:
    body = sector[4:]
    if len(sector) != SECTOR or zlib.crc32(body).to_bytes(4, "little") != sector[:4]:
        return None
    pairs = body.partition(b"\0\0")[0].decode().split("\0")
    values = dict(pair.split("=", 1) for pair in pairs)
    trial = None if values["trial"] == _NONE else Slot(values["trial"])
    return int(values["sequence"], 16), BootState(
        Slot(values["proven"]), trial, int(values["tries"], 16), Failure(values["failure"])
    )
