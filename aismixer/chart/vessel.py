"""What is known of one vessel. Its messages are kept as they came, and decoded when asked for."""

from array import array

from aismixer.ais.decoder import Value, decode
from aismixer.ais.geography import Position
from aismixer.chart.answers import MapRow, TrackPoint
from aismixer.chart.kinds import VesselKind, name_in
from aismixer.chart.plausibility import AIRCRAFT_KNOTS, SHIP_KNOTS, Plausibility

MAX_HEARERS = 8
MAX_TRACK_POINTS = 96
TRACK_INTERVAL = 10.0
_TRACK_STEP = 0.0002
"""A smaller move, in degrees, adds no point. A moored ship's position wanders by less."""
_MAX_PAYLOAD = 80
"""No message that is kept here has anything past this many characters."""
_NOT_DETAILS = {"class", "type", "repeat", "mmsi", "scaled", "lat", "lon", "radio", "partno"}


class Vessel:
    """One vessel's position, track and details. Times are on the chart's clock."""

    __slots__ = (
        *("_motion", "_plausibility", "_row", "_statics", "_track"),
        *("change", "heard", "heard_by", "is_suspect", "kind", "located", "mmsi", "name"),
        *("position", "shiptype"),
    )

    def __init__(self, mmsi: int, kind: VesselKind, now: float) -> None:
        self.mmsi, self.kind, self.heard, self.located = mmsi, kind, now, now
        self.position: Position | None = None
        self.is_suspect = False
        self.name: Value = None
        self.shiptype: Value = None
        self.change = 0
        """The number of its last change, which the table of vessels assigns."""
        self.heard_by: dict[str, float] = {}
        self._motion = ""
        self._statics: dict[tuple[Value, Value], str] = {}
        self._plausibility = Plausibility()
        self._track = array("f")
        self._row: tuple[int, MapRow] | None = None

    @property
    def is_confirmed(self) -> bool:
        """Whether its position agrees with an earlier one."""
        believed = self._plausibility.believed
        return not self.is_suspect and believed is not None and believed.reports > 1

    def move(self, position: Position, payload: str, now: float) -> bool:
        """Take in a position, even a suspect one. Returns False if a later one is known already."""
        if now < self.located and self.position:  # An uplink has held this report back.
            return False
        knots = AIRCRAFT_KNOTS if self.kind is VesselKind.AIRCRAFT else SHIP_KNOTS
        course = self._plausibility.believed
        self.is_suspect = not self._plausibility.accepts(position, now, knots)
        self.position, self.located, self._motion = position, now, payload[:_MAX_PAYLOAD]
        if course is not self._plausibility.believed:
            del self._track[:]
        if not self.is_suspect:
            self._extend_track(position, now)
        return True

    def describe(self, payload: str) -> None:
        """Take in a message that has its name or its dimensions."""
        payload = payload[:_MAX_PAYLOAD]
        if payload not in self._statics.values():
            fields = decode(payload, 0)
            self._statics[fields["type"], fields.get("partno")] = payload
            self.name = name_in(fields) or self.name
            self.shiptype = fields.get("shiptype") or self.shiptype

    def note_hearer(self, name: str, now: float) -> None:
        heard_by = self.heard_by
        if name not in heard_by and len(heard_by) >= MAX_HEARERS:
            del heard_by[min(heard_by, key=heard_by.__getitem__)]
        heard_by[name] = now

    def row(self) -> MapRow:
        if self._row is None or self._row[0] != self.change:
            motion = decode(self._motion, 0) if self._motion else {}
            lat, lon = rounded(self.position) if self.position else (None, None)
            row = MapRow(
                mmsi=self.mmsi,
                kind=self.kind,
                lat=lat,
                lon=lon,
                heard=round(self.heard, 1),
                name=self.name,
                shiptype=self.shiptype,
                heading=motion.get("heading"),
                course=motion.get("course"),
                speed=motion.get("speed"),
                is_suspect=self.is_suspect,
            )
            self._row = self.change, row
        return self._row[1]

    def details(self) -> dict[str, Value]:
        payloads = filter(None, [*self._statics.values(), self._motion])
        fields = (item for payload in payloads for item in decode(payload, 0).items())
        return {name: value for name, value in fields if name not in _NOT_DETAILS}

    def track(self, now: float, max_age: float) -> list[TrackPoint]:
        """Return the track, which ends at the last plausible position."""
        track, last = self._track, self._plausibility.believed
        points = list(zip(track[::3], track[1::3], track[2::3], strict=True))
        if last and points and last.time - points[-1][2] >= 1:
            points.append((*last.position, last.time))
        ages = ((lat, lon, max(0.0, round(now - time, 1))) for lat, lon, time in points)
        return [(*rounded((lat, lon)), age) for lat, lon, age in ages if age < max_age]

    def _extend_track(self, position: Position, now: float) -> None:
        track = self._track
        if track:
            if now - track[-1] < TRACK_INTERVAL:
                return
            if abs(position[0] - track[-3]) + abs(position[1] - track[-2]) < _TRACK_STEP:
                return
        if len(track) >= 3 * MAX_TRACK_POINTS:
            # The older half loses every other point, so a track thins out with age.
            for point in range(MAX_TRACK_POINTS // 2 - 2, -1, -2):
                del track[3 * point : 3 * point + 3]
        track.extend((*position, now))


def rounded(position: Position) -> Position:
    """Round a position to about a metre."""
    return round(position[0], 5), round(position[1], 5)
