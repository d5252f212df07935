"""Where each vessel was last heard to be."""

import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from aismixer.core.decoder import BINARY_BROADCAST, decode
from aismixer.core.geography import Position
from aismixer.core.nmea import payload_of

MAX_VESSELS = 50_000
POSITION_TTL = 3600.0


class Sighting(NamedTuple):
    """A message as a filter sees it. `position` is its own, or else its vessel's last."""

    type: int | None
    mmsi: int | None
    position: Position | None
    now: float


class Vessels:
    """The vessel that has been silent longest goes first, for age or for room."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._fixes: OrderedDict[int, tuple[float, Position]] = OrderedDict()

    def observe(self, sentences: Sequence[str]) -> Sighting:
        message_type, mmsi, position = decode("".join(map(payload_of, sentences)))
        now, fixes = self._clock(), self._fixes
        # A weather broadcast gives its sensor's position, and one sender may have many sensors.
        if mmsi is None or (position and message_type == BINARY_BROADCAST):
            return Sighting(message_type, mmsi, position, now)
        if position:
            fixes[mmsi] = now, position
            fixes.move_to_end(mmsi)
            if len(fixes) > MAX_VESSELS:
                fixes.popitem(last=False)
        elif mmsi in fixes and now - fixes[mmsi][0] < POSITION_TTL:
            position = fixes[mmsi][1]
        return Sighting(message_type, mmsi, position, now)

    def recent(self, max_age: float) -> Iterator[tuple[int, float, Position]]:
        """MMSI, age and position, the newest first."""
        now, newest_first = self._clock(), reversed(self._fixes.items())
        aged = ((mmsi, now - when, position) for mmsi, (when, position) in newest_first)
        return takewhile(lambda vessel: vessel[1] < max_age, aged)
