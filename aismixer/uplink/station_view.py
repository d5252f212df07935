"""What a hub knows of one station's uplink. It outlasts the station's connections."""

import math

from aismixer.ais.geography import Position
from aismixer.clock import Instant
from aismixer.health import uplink_reasons
from aismixer.health.condition import Reason
from aismixer.health.meter import WINDOW
from aismixer.health.report import UplinkFigures
from aismixer.uplink.data_use import DataUse, day_of
from aismixer.uplink.frames import Status
from aismixer.uplink.hub import Arrival
from aismixer.uplink.progress import Progress
from aismixer.uplink.spans import Spans


class StationView:
    """The figures are the station's own, as it last gave them, except for the lag."""

    def __init__(self) -> None:
        self.version = ""
        self.position: Position | None = None
        self.relayed = Spans()
        """The messages that have been offered to the destinations, and must not be again."""
        self._loops, self._looped_at = 0, -math.inf
        self._status = Status([], "", 0, 0, *DataUse())
        self._progress = Progress()
        self._lag: float | None = None

    def note_status(self, status: Status, now: float) -> None:
        self._status, self.position = status, status.position
        self._progress.note(status.backlog, now)

    def note_arrival(self, arrival: Arrival, now: float) -> None:
        if not arrival.is_backlog:
            heard = arrival.batch.records[0].heard / 1000 + arrival.offset
            self._lag = round(max(0.0, now - heard), 2)

    def remark(self, now: float) -> Reason | None:
        progress = self._progress
        if progress.share_done is None:
            return None
        return uplink_reasons.backfilling(
            progress.backlog, progress.share_done, progress.time_left(now)
        )

    def loss(self, loops: int, now: float) -> Reason | None:
        """`loops` is how many of the station's messages have been dropped for going in a loop."""
        if loops != self._loops:
            self._loops, self._looped_at = loops, now
        if now - self._looped_at < WINDOW:
            return uplink_reasons.LOOP
        return uplink_reasons.station_spool(self._status.trouble) if self._status.trouble else None

    def figures(self, now: Instant) -> UplinkFigures:
        status = self._status
        used = DataUse(status.day, status.bytes_today, status.bytes_this_month)
        used = used.on(max(used.day, day_of(now.unix)))
        return UplinkFigures(
            version=self.version,
            lag=self._lag,
            spooled=status.spooled,
            backlog=status.backlog,
            progress=self._progress.share_done,
            time_left=self._progress.time_left(now.monotonic),
            bytes_today=used.today,
            bytes_this_month=used.this_month,
        )
