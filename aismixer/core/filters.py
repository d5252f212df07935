"""A forwarder's `filter`. A message passes only if every rule that is set lets it."""

from collections import OrderedDict
from typing import NamedTuple

from aismixer.core.geography import Box, Position, distance_nm
from aismixer.core.vessels import MAX_VESSELS, Sighting

# Not search aircraft (9), nor the rare class B report that also carries the ship's name (19).
_DOWNSAMPLED = frozenset({1, 2, 3, 18, 27})
_SAFETY_TEXT = frozenset({12, 14})
_DISTRESS_BEACONS = range(970_000_000, 975_000_000)  # SART, man overboard and EPIRB.


class Rules(NamedTuple):
    types: frozenset[int] | None = None
    mmsi: frozenset[int] | None = None
    exclude_mmsi: frozenset[int] = frozenset()
    area: Box | None = None
    within: tuple[Position, float] | None = None
    """A centre, and a radius in nautical miles."""
    min_interval: float = 0.0


class MessageFilter:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._needs_mmsi = rules._replace(types=None) != Rules()
        self._last_sent: OrderedDict[int, float] = OrderedDict()

    def reason_to_drop(self, sighting: Sighting) -> str | None:
        """None if the message passes, which then starts its vessel's interval."""
        message_type, mmsi, position, now = sighting
        types, allowed, excluded, area, within, min_interval = self.rules
        if types is not None and message_type not in types:
            return "filter_undecodable" if message_type is None else "filter_type"
        if mmsi is None:
            return "filter_undecodable" if self._needs_mmsi else None
        if mmsi in excluded or (allowed is not None and mmsi not in allowed):
            return "filter_mmsi"

        is_safety = message_type in _SAFETY_TEXT or mmsi in _DISTRESS_BEACONS
        if position is None:
            if (area or within) and not is_safety:
                return "filter_no_position"
        elif area and not area.holds(position):
            return "filter_area"
        elif within and distance_nm(within[0], position) > within[1]:
            return "filter_distance"
        if min_interval and message_type in _DOWNSAMPLED and not is_safety:
            return self._downsample(mmsi, now)
        return None

    def _downsample(self, mmsi: int, now: float) -> str | None:
        sent, interval = self._last_sent, self.rules.min_interval
        if mmsi in sent and now - sent[mmsi] < interval:
            return "filter_interval"
        sent[mmsi] = now
        sent.move_to_end(mmsi)
        while len(sent) > MAX_VESSELS or now - next(iter(sent.values())) >= interval:
            sent.popitem(last=False)
        return None
