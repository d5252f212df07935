"""Gathers the tracks of a past range of time into an answer of bounded size."""

from aismixer.chart.answers import PastVessel, TrackPoint
from aismixer.chart.kinds import NAMING_TYPES, POSITION_TYPES, kind_of_sender, name_in
from aismixer.chart.plausibility import is_null_island
from aismixer.chart.vessel import rounded
from aismixer.core.json_form import fields_of
from aismixer.core.message import Kind, Message

MAX_VESSELS = 10_000
MAX_POINTS = 100_000
MAX_OMITTED = 100_000
POINTS_A_TRACK = 1000


class PastTracks:
    """Give it messages in order of time. Whenever it is full, every track loses half its points."""

    def __init__(self, span: float) -> None:
        self._interval = span / POINTS_A_TRACK
        self._vessels: dict[int, PastVessel] = {}
        self._omitted: set[int] = set()
        self._points = 0

    @property
    def omitted(self) -> int:
        return len(self._omitted)

    def vessels(self) -> list[PastVessel]:
        return [vessel for vessel in self._vessels.values() if vessel.track]

    def add(self, message: Message) -> None:
        message_type, mmsi, position = message.summary
        if message_type is None or mmsi is None:
            return
        has_position, has_name = message_type in POSITION_TYPES, message_type in NAMING_TYPES
        if not (has_position or has_name) or (vessel := self._vessel(mmsi)) is None:
            return
        if has_name:
            fields = fields_of(message)
            vessel.name = name_in(fields) or vessel.name
            vessel.shiptype = fields.get("shiptype") or vessel.shiptype
        if position and not is_null_island(position):
            vessel.kind = kind_of_sender(message_type, mmsi, message.kind is Kind.OWN_SHIP)
            self._extend(vessel.track, (*rounded(position), round(message.heard.unix, 1)))

    def _vessel(self, mmsi: int) -> PastVessel | None:
        if mmsi not in self._vessels:
            if len(self._vessels) < MAX_VESSELS:
                self._vessels[mmsi] = PastVessel(mmsi=mmsi, track=[])
            elif len(self._omitted) < MAX_OMITTED:
                self._omitted.add(mmsi)
        return self._vessels.get(mmsi)

    def _extend(self, track: list[TrackPoint], point: TrackPoint) -> None:
        """Add a point. It replaces the last one if that came too soon after the one before."""
        if len(track) > 1 and track[-1][2] - track[-2][2] < self._interval:
            track[-1] = point
            return
        track.append(point)
        self._points += 1
        if self._points > MAX_POINTS:
            self._interval *= 2
            for vessel in self._vessels.values():
                vessel.track[:-1] = vessel.track[:-1:2]
            self._points = sum(len(vessel.track) for vessel in self._vessels.values())
