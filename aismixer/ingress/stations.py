"""A hub's stations: one secure state for all its inputs, and what is known of each station."""

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from aismixer.config.secrets import DEFAULT_AUTHORIZED_KEYS
from aismixer.core.message import source_of_station
from aismixer.health import reasons, station_reasons
from aismixer.health.condition import Condition, InputStatus, Reason, State
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.health.image import ImageStatus
from aismixer.health.meter import WINDOW
from aismixer.health.status import Status
from aismixer.ingress.elsewhere import Elsewhere
from aismixer.udpsec import keys
from aismixer.udpsec.hub import Hub
from aismixer.udpsec.wire import Refused

if TYPE_CHECKING:
    from aismixer.uplink.frames import Status as StatusFrame
    from aismixer.uplink.station_view import StationView

log = logging.getLogger(__name__)
SILENT_AFTER = 70.0
"""A UDPSEC station is down once it has missed two keepalives at their default interval."""
RECONNECT_TIME = 10.0
"""A station whose uplink has closed is down unless it is back within this time."""
MAX_CONNECTIONS = 4
"""The most uplinks that one station may have at once. A mixer and its feeders may share a name."""


class StationConnection(Protocol):
    """A station's uplink, to any of the hub's ports."""

    process: int
    """Identifies the station's process, since several may connect under one name."""
    report: "StatusFrame | None"

    def close(self) -> None: ...


@dataclass
class KnownStation:
    """An authorised station, whether or not it has ever connected."""

    source_id: str
    counters: Counters
    added_at: float
    status: Status
    address: str = ""
    heard_at: float | None = None
    refusal: tuple[float, Reason] | None = None
    """The last refused packet in its name. Anyone can send one, so it only explains a silence."""
    inputs: list[InputStatus] = field(default_factory=list)
    image: ImageStatus | None = None
    """What it last said of its Pi image. This is kept while it is down, as during an update."""
    uplink: "StationView | None" = None
    connections: list[StationConnection] = field(default_factory=list)
    """Its uplinks, oldest first. A silent one is closed, so the station is up while it has any."""
    elsewhere: Elsewhere | None = None
    """Set while it is on another hub of the cluster."""
    _heard_elsewhere_at: float = -math.inf
    _silent_at: float = 0.0
    _ip: str = ""
    _move: tuple[float, Reason] | None = None

    @property
    def title(self) -> str:
        return f"station {self.source_id}"

    @property
    def shown_address(self) -> str:
        """Its address as seen by the hub that it is connected to, which may be another one."""
        return self.elsewhere.address if self.elsewhere else self.address

    @property
    def heard_anywhere_at(self) -> float | None:
        latest = max(
            self._heard_elsewhere_at, -math.inf if self.heard_at is None else self.heard_at
        )
        return None if latest == -math.inf else latest

    def is_present(self, now: float) -> bool:
        """Whether it is connected to this hub, or was so lately that it may be about to return."""
        return bool(self.connections) or (self.heard_at is not None and now < self._silent_at)

    def note_elsewhere(self, news: Elsewhere | None, now: float) -> None:
        """Update `elsewhere` from what the other hubs say.

        A station that is connected here is never elsewhere. One that has left another hub keeps its
        last state for `RECONNECT_TIME`, while it looks for the next.
        """
        if self.connections or (self.is_present(now) and not self.uplink):
            self.elsewhere = None
        elif news and (self.heard_at is None or news.known_at > self.heard_at):
            self.elsewhere = news
            if news.hub:
                self._heard_elsewhere_at = news.known_at
        elif now >= self._heard_elsewhere_at + RECONNECT_TIME:
            self.elsewhere = None

    def note_udpsec_packet(self, now: float) -> None:
        self.heard_at, self._silent_at = now, now + SILENT_AFTER
        if not self.connections:
            self.uplink = None

    def add_connection(self, connection: StationConnection, now: float) -> None:
        """Add an uplink. Any earlier one from the same process is dead, so it is closed."""
        others = [each for each in self.connections if each.process != connection.process]
        kept = others[1 - MAX_CONNECTIONS :]
        for each in self.connections:
            if each not in kept:
                each.close()
        self.connections, self.heard_at, self._silent_at = [*kept, connection], now, now

    def remove_connection(
        self, connection: StationConnection, overdue_at: float, now: float
    ) -> None:
        if connection in self.connections:
            self.connections.remove(connection)
            self._silent_at = max(self._silent_at, min(overdue_at, now + RECONNECT_TIME))
            self.gather_reports(now)

    def gather_reports(self, now: float) -> None:
        """Merge the statuses of its uplinks, so that one process cannot hide another's fault."""
        reports = [each.report for each in self.connections if each.report]
        if not (reports and self.uplink):
            return
        self.inputs = list({each.name: each for r in reports for each in r.inputs}.values())
        self.image = next((each.image for each in reports if each.image), None)
        whole = reports[-1]._replace(
            trouble=next((each.trouble for each in reports if each.trouble), ""),
            position=next((each.position for each in reports if each.position), None),
            spooled=sum(each.spooled for each in reports),
            backlog=sum(each.backlog for each in reports),
            bytes_today=sum(each.bytes_today for each in reports),
            bytes_this_month=sum(each.bytes_this_month for each in reports),
        )
        self.uplink.note_status(whole, now)

    def assess(self, now: float, has_traffic: bool) -> Condition:
        moved = self._recent_move(now)
        if self.elsewhere:
            return self.elsewhere.condition
        if not self.is_present(now):
            return self._while_silent(now)
        for status in self.inputs:
            if status.state == State.DOWN:
                return Condition(State.DOWN, station_reasons.station_input_down(status))
        loss = next(
            (station_reasons.station_losing(status) for status in self.inputs if status.loss), None
        )
        backfill = None
        if self.uplink:
            loss = self.uplink.loss(self.counters.drops.get(Drop.LOOP, 0), now) or loss
            backfill = self.uplink.remark(now)
        if has_traffic or backfill:
            return Condition(State.RECEIVING, backfill or moved or reasons.WORKING, loss)
        return Condition(State.QUIET, moved or station_reasons.STATION_HEARS_NO_SHIPS, loss)

    def _while_silent(self, now: float) -> Condition:
        heard_at = self.heard_anywhere_at
        since = self.added_at if heard_at is None else heard_at
        if self.refusal and now - self.refusal[0] < SILENT_AFTER:
            return Condition(State.DOWN, self.refusal[1], since=since)
        if heard_at is not None:
            return Condition(State.DOWN, station_reasons.STATION_SILENT, since=since)
        if now - self.added_at < SILENT_AFTER:
            return Condition(State.STARTING, station_reasons.STATION_AWAITED)
        return Condition(State.DOWN, station_reasons.STATION_NEVER_CONNECTED, since=since)

    def _recent_move(self, now: float) -> Reason | None:
        """The hub reports a new address, since a station behind a router cannot see it."""
        before, self._ip = self._ip, self.address.rpartition(":")[0]
        if before and before != self._ip:
            self._move = now, station_reasons.station_moved(before, self._ip)
        return self._move[1] if self._move and now - self._move[0] < WINDOW else None


class Stations:
    """The hub's state machine, and its authorised stations by name."""

    def __init__(self, private_key: bytes) -> None:
        self.file = DEFAULT_AUTHORIZED_KEYS
        """Where the stations are listed."""
        self.hub = Hub(keys.parse_private(private_key), {})
        self.known: dict[str, KnownStation] = {}
        self.private_key, self.own_key = private_key, b""
        self.keys: Mapping[str, bytes] = {}
        self._logged: set[tuple[Drop, str | None]] = set()
        self._logged_since = 0.0

    def configure(
        self,
        private_key: bytes,
        stations: Mapping[str, bytes],
        counters_of: Callable[[str], Counters],
        now: float,
    ) -> None:
        """Authorise exactly these stations. One whose key is unchanged keeps all that it has."""
        self.hub.identity = keys.parse_private(private_key)
        self.private_key, self.own_key = private_key, keys.public_point(self.hub.identity)
        self.hub.authorize(stations)
        same = {name: s for name, s in self.known.items() if stations.get(name) == self.keys[name]}
        self.keys = stations
        self.known = {}
        for name in stations:
            source = source_of_station(name)
            known = same.get(name) or KnownStation(source, counters_of(source), now, Status(now))
            self.known[name] = known

    def refused(
        self,
        refusal: Refused,
        address: str,
        input_counters: Counters,
        now: float,
        what: str = "a packet",
    ) -> None:
        """Count a refusal, and log it unless its kind was logged in the last minute."""
        station = self.known.get(refusal.station or "")
        if station:
            station.counters.parent = input_counters
            station.refusal = now, station_reasons.station_refused(refusal.reason, refusal.detail)
        (station.counters if station else input_counters).drop(refusal.reason)

        if now - self._logged_since >= 60:
            self._logged, self._logged_since = set(), now
        kind = refusal.reason, refusal.station if station else None
        if kind not in self._logged:
            self._logged.add(kind)
            who = f"'{refusal.station[:64]}' at {address}" if refusal.station else address
            detail = f": {refusal.detail}" if refusal.detail else ""
            log.warning("refused (%s) %s from %s%s", refusal.reason, what, who, detail)
