"""How far one source hears in each direction, and how much of that no other source hears."""

from collections import Counter
from dataclasses import dataclass, field, replace

from aismixer.ais.geography import Position, bearing, distance_nm
from aismixer.chart.answers import CoverageDetails, CoverageSummary, Farthest, Level
from aismixer.chart.kinds import VesselKind
from aismixer.chart.plausibility import Impossible
from aismixer.chart.usual import UsualLevels, weakness
from aismixer.chart.vessel import Vessel, rounded
from aismixer.health.condition import Reason

SECTORS = 36
MAX_RANGE = 300.0
"""In nautical miles. A vessel that seems farther more likely has a jammed GPS than ducting."""
NEEDS_CONFIRMING = 100.0
"""A position that is farther than this counts only if it agrees with the vessel's previous one."""
MOVED = 1.0
"""An antenna that has moved farther than this starts its ranges afresh."""
_LEAST_MINUTES = 3
"""An hour in which a source was heard in fewer minutes than this has no level."""


def no_ranges() -> list[float]:
    return [0.0] * SECTORS


@dataclass(slots=True)
class Day:
    """What a source heard on one day."""

    messages: int = 0
    sole: int = 0
    ranges: list[float] = field(default_factory=no_ranges)


@dataclass(frozen=True, kw_only=True)
class Learned:
    """The part of a source's coverage that takes days to learn, and so outlasts a restart."""

    antenna: Position | None
    ranges: list[float]
    best: Farthest | None
    usual: list[list[Level]]


class Coverage:
    """The ranges and the message counts of one source. Call `end_minute` once a minute."""

    def __init__(self, name: str, unix_time: float) -> None:
        self.name = name
        self.own_position: Position | None = None
        """Where its own ship is, if it sends VDO. This comes before an antenna's position."""
        self.heard_at: float | None = None
        self.today, self.left_out = Day(), Counter[str]()
        self.weakness: Reason | None = None
        self.best: Farthest | None = None
        self._antenna: Position | None = None
        self._ranges_from: Position | None = None
        self._is_pinned = False
        self._yesterday, self._ranges = Day(), no_ranges()
        self._usual = UsualLevels()
        self._hour = int(unix_time // 3600)
        self._counted = self._hour_messages = self._hour_minutes = 0
        self._hour_range = 0.0
        self._last_hour: Level | None = None
        self._usual_then: Level | None = None

    @property
    def position(self) -> Position | None:
        return self._antenna if self._is_pinned else self.own_position or self._antenna

    def place(self, antenna: Position | None, is_pinned: bool) -> None:
        """Set the antenna's position.

        Unless it `is_pinned`, the own ship's position overrides it.
        """
        self._antenna, self._is_pinned = antenna, is_pinned
        if antenna and self._ranges_from and distance_nm(antenna, self._ranges_from) > MOVED:
            self._ranges, self.best, self._usual = no_ranges(), None, UsualLevels()
            self.today.ranges, self._yesterday.ranges = no_ranges(), no_ranges()
            self._hour_range = 0.0
        self._ranges_from = antenna or self._ranges_from

    def note_own_ship(self, own_ship: Vessel) -> None:
        """Move the antenna with its own ship.

        Aids are ignored, since a base station sends its virtual aids as VDO, though they are
        elsewhere.
        """
        if own_ship.position and not own_ship.is_suspect and own_ship.kind is not VesselKind.AID:
            self.own_position = own_ship.position

    def note_position(self, vessel: Vessel, position: Position, unix_time: float) -> None:
        """Extend the ranges with a plausible position that a ship has reported."""
        if (centre := self.position) is None:
            return
        nm = distance_nm(centre, position)
        if nm > MAX_RANGE:
            self.left_out[Impossible.TOO_FAR] += 1
            return
        if nm > NEEDS_CONFIRMING and not vessel.is_confirmed:
            return
        degrees = bearing(centre, position)
        sector = int(degrees * SECTORS / 360) % SECTORS
        if nm > self._hour_range:
            self._hour_range = nm
        if nm > self.today.ranges[sector]:
            self.today.ranges[sector] = nm
            self._ranges[sector] = max(self._ranges[sector], nm)
            if self.best is None or round(nm, 2) > self.best.nm:
                self.best = Farthest(
                    nm=round(nm, 2),
                    bearing=round(degrees, 1),
                    mmsi=vessel.mmsi,
                    name=None,
                    position=rounded(position),
                    time=round(unix_time),
                )

    def name_farthest(self, vessel: Vessel | None) -> None:
        """Fill in the name of the farthest vessel, which usually comes after its position."""
        if self.best and vessel and isinstance(vessel.name, str) and vessel.name != self.best.name:
            self.best = replace(self.best, name=vessel.name)

    def end_minute(self, unix_time: float) -> None:
        """Add the minute to its hour, and start a new hour or day if one is due.

        Only minutes with traffic count, so that an outage does not look like weak reception.
        """
        if fresh := self.today.messages - self._counted:
            self._hour_messages += fresh
            self._hour_minutes += 1
        if (hour := int(unix_time // 3600)) != self._hour:
            self._end_hour()
            if (days := hour // 24 - self._hour // 24) != 0:
                self._yesterday, self.today = self.today if days == 1 else Day(), Day()
            self._hour = hour
        self._counted = self.today.messages

    def summary(self, now: float) -> CoverageSummary:
        messages = self.today.messages + self._yesterday.messages
        sole = self.today.sole + self._yesterday.sole
        return CoverageSummary(
            position=self.position and rounded(self.position),
            best_range=self.best.nm if self.best else None,
            sole_share=round(sole / messages, 4) if messages else None,
            last_heard=None if self.heard_at is None else round(max(0.0, now - self.heard_at), 1),
        )

    def details(self, now: float) -> CoverageDetails:
        summary, recent = self.summary(now), map(max, self.today.ranges, self._yesterday.ranges)
        return CoverageDetails(
            name=self.name,
            position=summary.position,
            ranges=[round(nm, 2) for nm in self._ranges],
            recent_ranges=[round(nm, 2) for nm in recent],
            best=self.best,
            messages=self.today.messages + self._yesterday.messages,
            sole_share=summary.sole_share,
            left_out={reason: self.left_out[reason] for reason in Impossible},
            last_hour=self._last_hour,
            usual=self._usual_then,
        )

    def learned(self) -> Learned:
        return Learned(
            antenna=self._ranges_from,
            ranges=[round(nm, 2) for nm in self._ranges],
            best=self.best,
            usual=[list(levels) for levels in self._usual.by_hour],
        )

    def recall(self, learned: Learned) -> None:
        """Take in what an earlier run had learned, unless the antenna has moved since."""
        here, there = self._ranges_from, learned.antenna
        if here and there and distance_nm(here, there) > MOVED:
            return
        self._ranges_from = here or there
        self._ranges = list(map(max, self._ranges, learned.ranges))
        self.best = max(filter(None, [self.best, learned.best]), key=_nm_of, default=None)
        self._usual.by_hour = [list(levels) for levels in learned.usual]

    def _end_hour(self) -> None:
        level = None
        if self._hour_minutes >= _LEAST_MINUTES:
            # A few minutes, as after a restart, are too few to have met the farthest ship.
            has_range = self._hour_range > 0 and self._hour_minutes >= 10 * _LEAST_MINUTES
            rate = round(self._hour_messages / self._hour_minutes, 1)
            level = Level(rate, round(self._hour_range, 1) if has_range else None)
        usual = self._usual.at(self._hour)
        self._last_hour, self._usual_then = level, usual
        self.weakness = weakness(self.name, level, usual) if level and usual else None
        if level:
            self._usual.add(self._hour, level)
        self._hour_messages = self._hour_minutes = 0
        self._hour_range = 0.0


def _nm_of(farthest: Farthest) -> float:
    return farthest.nm
