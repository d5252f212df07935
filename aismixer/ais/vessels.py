"""Where each vessel was last heard to be. Times are on the monotonic clock."""

from collections import OrderedDict
from typing import NamedTuple

from aismixer.ais.geography import Position
from aismixer.ais.summary import BINARY_BROADCAST, Summary

MAX_VESSELS = 50_000
POSITION_TTL = 3600.0


class LastPosition(NamedTuple):
    """A vessel's latest position, and its age in seconds."""

    mmsi: int
    age: float
    position: Position


class Vessels:
    """A bounded table of positions. When it is full, the longest silent vessel is forgotten."""

    def __init__(self) -> None:
        self._fixes: OrderedDict[int, tuple[float, Position]] = OrderedDict()

    def locate(self, summary: Summary, now: float) -> Summary:
        """Record a message's position or, if it has none, fill in the last one of its vessel."""
        message_type, mmsi, position = summary
        fixes = self._fixes
        # A weather broadcast gives its sensor's position, and one sender may have many sensors.
        if mmsi is None or (position and message_type == BINARY_BROADCAST):
            return summary
        if position:
            if mmsi in fixes and fixes[mmsi][0] > now:  # An uplink has held this one back.
                return summary
            fixes[mmsi] = now, position
            fixes.move_to_end(mmsi)
            if len(fixes) > MAX_VESSELS:
                fixes.popitem(last=False)
        elif mmsi in fixes and now - fixes[mmsi][0] < POSITION_TTL:
            return Summary(message_type, mmsi, fixes[mmsi][1])
        return summary
