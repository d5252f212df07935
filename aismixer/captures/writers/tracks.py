"""Gathers the positions in a stream of messages into tracks, in bounded memory.

- A track ends at a long silence or an impossible leap, and the vessel's next one starts afresh.
- A track that has to be written early is continued by one that starts at its last fix.
- No track crosses the antimeridian. One ends on it, and the next starts on its other side.
"""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import copysign
from typing import NamedTuple

from aismixer.ais.geography import distance_nm
from aismixer.ais.summary import BINARY_BROADCAST
from aismixer.ais.vessels import MAX_VESSELS
from aismixer.captures.writers.times import NO_TIME, known_time
from aismixer.chart.kinds import NAMING_TYPES, name_in
from aismixer.core.json_form import fields_of
from aismixer.core.message import Message

MAX_SILENCE = 3600
MAX_LEAP_NM = 200
MAX_FIXES_IN_TRACK = 1000
MAX_FIXES_HELD = 100_000


class Fix(NamedTuple):
    """A position, and its time in ISO 8601 if that is known."""

    lat: float
    lon: float
    time: str | None
    is_time_uncertain: bool = False


class Track(NamedTuple):
    """One or more fixes of a vessel, with its name if that has been heard by the last of them."""

    mmsi: int
    name: str | None
    fixes: list[Fix]


@dataclass(slots=True)
class _Vessel:
    mmsi: int
    name: str | None = None
    fixes: list[Fix] = field(default_factory=list)
    timestamp: int = NO_TIME
    has_unwritten: bool = False
    """Whether any of its fixes has yet to be written."""

    def is_continued_by(self, fix: Fix, timestamp: int) -> bool:
        are_timed = NO_TIME not in (timestamp, self.timestamp)
        if not self.fixes or (are_timed and abs(timestamp - self.timestamp) > MAX_SILENCE):
            return False
        return distance_nm(self.fixes[-1][:2], fix[:2]) <= MAX_LEAP_NM

    def move_to(self, fix: Fix, timestamp: int) -> Iterator[Track]:
        if not self.is_continued_by(fix, timestamp):
            yield from self.flush()
            self.fixes = []
        elif abs(fix.lon - self.fixes[-1].lon) > 180:
            crossing = _antimeridian_between(self.fixes[-1], fix)
            self.fixes.append(crossing)
            self.has_unwritten = True
            yield from self.flush()
            self.fixes = [crossing._replace(lon=-crossing.lon)]
        elif len(self.fixes) > 1 and self.fixes[-2][:2] == self.fixes[-1][:2] == fix[:2]:
            self.fixes.pop()  # Of a stay in one spot, only the first and last fixes are kept.
        self.fixes.append(fix)
        self.timestamp, self.has_unwritten = timestamp, True
        if len(self.fixes) >= MAX_FIXES_IN_TRACK:
            yield from self.flush()

    def flush(self) -> Iterator[Track]:
        if self.has_unwritten:
            yield Track(self.mmsi, self.name, self.fixes)
            self.fixes, self.has_unwritten = self.fixes[-1:], False


def tracks_of(messages: Iterable[Message]) -> Iterator[Track]:
    vessels: OrderedDict[int, _Vessel] = OrderedDict()
    held = 0
    for message in messages:
        message_type, mmsi, position = message.summary
        # A weather broadcast gives its sensor's position, and one sender may have many sensors.
        if mmsi is None or message_type == BINARY_BROADCAST:
            continue
        vessel = vessels.get(mmsi) or vessels.setdefault(mmsi, _Vessel(mmsi))
        vessels.move_to_end(mmsi)
        if message_type in NAMING_TYPES:
            vessel.name = name_in(fields_of(message)) or vessel.name
        if position:
            held -= len(vessel.fixes)
            fix = Fix(*position, known_time(message), message.is_time_uncertain)
            yield from vessel.move_to(fix, message.timestamp)
            held += len(vessel.fixes)
        if len(vessels) > MAX_VESSELS:
            _, longest_silent = vessels.popitem(last=False)
            held -= len(longest_silent.fixes)
            yield from longest_silent.flush()
        if held > MAX_FIXES_HELD:
            yield from _flush_all(vessels.values())
            held = sum(len(each.fixes) for each in vessels.values())
    yield from _flush_all(vessels.values())


def _flush_all(vessels: Iterable[_Vessel]) -> Iterator[Track]:
    for vessel in vessels:
        yield from vessel.flush()


def _antimeridian_between(start: Fix, end: Fix) -> Fix:
    """Where the short way between two fixes crosses it, on the side of `start`."""
    before, after = 180 - abs(start.lon), 180 - abs(end.lon)
    share = before / (before + after) if before else 0
    return Fix(start.lat + share * (end.lat - start.lat), copysign(180, start.lon), None)
