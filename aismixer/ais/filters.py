"""A forwarder's `filter`. A message passes only if every rule that is set lets it."""

from collections import OrderedDict
from typing import NamedTuple

from aismixer.ais.geography import Box, Position, distance_nm
from aismixer.ais.summary import Summary
from aismixer.ais.vessels import MAX_VESSELS
from aismixer.health.drops import Drop

# The position reports that `min_interval` thins out. It spares search aircraft (type 9), and the
# rare class B report that also carries the ship's name (type 19).
_DOWNSAMPLED = frozenset({1, 2, 3, 18, 27})
# How good a report's position is. Type 27 is made for satellites, and is right to only 200 m.
_NONE, _COARSE, _PRECISE = range(3)
_LONG_RANGE = 27
_SAFETY_TEXT = frozenset({12, 14})
_DISTRESS_BEACONS = range(970_000_000, 975_000_000)  # SART, man overboard and EPIRB.


class Rules(NamedTuple):
    """What a filter lets through. A rule that is left at its default lets everything through."""

    types: frozenset[int] | None = None
    mmsi: frozenset[int] | None = None
    exclude_mmsi: frozenset[int] = frozenset()
    area: Box | None = None
    within: tuple[Position, float] | None = None
    """A centre, and a radius in nautical miles."""
    min_interval: float = 0.0
    exclude_types: frozenset[int] = frozenset()


class MessageFilter:
    """Applies rules, and remembers when each vessel's position last passed."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.max_vessels = MAX_VESSELS
        self._needs_mmsi = rules._replace(types=None, exclude_types=frozenset()) != Rules()
        self._last_sent: OrderedDict[int, tuple[float, int]] = OrderedDict()

    def reason_to_drop(
        self, summary: Summary, now: float, has_own_position: bool = True
    ) -> Drop | None:
        """None if the message passes, which then starts its vessel's interval."""
        message_type, mmsi, position = summary
        types, allowed, excluded, area, within, min_interval, excluded_types = self.rules
        if message_type in excluded_types:
            return Drop.FILTER_TYPE
        if types is not None and message_type not in types:
            return Drop.FILTER_UNDECODABLE if message_type is None else Drop.FILTER_TYPE
        if mmsi is None:
            return Drop.FILTER_UNDECODABLE if self._needs_mmsi else None
        if mmsi in excluded or (allowed is not None and mmsi not in allowed):
            return Drop.FILTER_MMSI

        is_safety = message_type in _SAFETY_TEXT or mmsi in _DISTRESS_BEACONS
        if position is None:
            if (area or within) and not is_safety:
                return Drop.FILTER_NO_POSITION
        elif area and not area.contains(position):
            return Drop.FILTER_AREA
        elif within and distance_nm(within[0], position) > within[1]:
            return Drop.FILTER_DISTANCE
        if min_interval and message_type in _DOWNSAMPLED and not is_safety:
            precision = (
                (_COARSE if message_type == _LONG_RANGE else _PRECISE)
                if has_own_position
                else _NONE
            )
            return self._downsample(mmsi, precision, now)
        return None

    def _downsample(self, mmsi: int, precision: int, now: float) -> Drop | None:
        """A report is held back only if one at least as precise has passed within the interval."""
        sent, interval = self._last_sent, self.rules.min_interval
        if (last := sent.get(mmsi)) and abs(now - last[0]) < interval and precision <= last[1]:
            return Drop.FILTER_INTERVAL
        sent[mmsi] = now, precision
        sent.move_to_end(mmsi)
        while len(sent) > self.max_vessels or now - next(iter(sent.values()))[0] >= interval:
            sent.popitem(last=False)
        return None
