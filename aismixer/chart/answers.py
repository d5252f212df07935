"""What the chart tells the page.

These fields are released: docs/reference/http-api.md describes each.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from aismixer.ais.fields import Value
from aismixer.ais.geography import Position
from aismixer.chart.kinds import VesselKind

TrackPoint = tuple[float, float, float]


class MapRow(NamedTuple):
    """One vessel on the map. It is sent as a JSON array, to keep thousands of them small."""

    mmsi: int
    kind: VesselKind
    lat: float | None
    lon: float | None
    heard: float
    name: Value
    shiptype: Value
    heading: Value
    course: Value
    speed: Value
    is_suspect: bool


@dataclass(frozen=True, kw_only=True)
class MapChanges:
    """The vessels that have changed since a cursor."""

    cursor: str
    is_fresh: bool
    has_more: bool
    now: float
    max_age: float
    fields: tuple[str, ...]
    vessels: list[MapRow]


@dataclass(frozen=True)
class Hearer:
    """A source that has heard a vessel."""

    name: str
    age: float
    nm: float | None


@dataclass(frozen=True, kw_only=True)
class VesselDetails:
    """All that is known of one vessel."""

    mmsi: int
    kind: VesselKind
    name: Value
    position: Position | None
    is_suspect: bool
    age: float
    details: Mapping[str, Value]
    track: list[TrackPoint]
    heard_by: list[Hearer]


@dataclass(frozen=True, kw_only=True)
class Farthest:
    """The vessel that set a source's best range."""

    nm: float
    bearing: float
    mmsi: int
    name: str | None
    position: Position
    time: float


@dataclass(frozen=True)
class Level:
    """How much a source heard in an hour, and from how far."""

    per_minute: float
    range: float | None


@dataclass(frozen=True, kw_only=True)
class CoverageSummary:
    """What the fleet view shows of one source."""

    position: Position | None
    best_range: float | None
    sole_share: float | None
    last_heard: float | None


@dataclass(frozen=True, kw_only=True)
class CoverageDetails:
    """How far, and how much, one source hears."""

    name: str
    position: Position | None
    ranges: list[float]
    recent_ranges: list[float]
    best: Farthest | None
    messages: int
    sole_share: float | None
    left_out: Mapping[str, int]
    last_hour: Level | None
    usual: Level | None


@dataclass(kw_only=True)
class PastVessel:
    """One vessel's track in a past range of time."""

    mmsi: int
    kind: VesselKind = VesselKind.SHIP
    name: Value = None
    shiptype: Value = None
    track: list[TrackPoint]


@dataclass(frozen=True, kw_only=True)
class Past:
    """The tracks in a past range of time."""

    vessels: list[PastVessel]
    covers_until: float
    omitted: int
    problems: int
