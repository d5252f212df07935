"""A hub's stations: one secure state for all its inputs, and what is known of each station."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from aismixer.core.condition import Condition, State
from aismixer.core.meter import WINDOW
from aismixer.core.reports import Report
from aismixer.core.tally import Tally
from aismixer.net.part import Status
from aismixer.udpsec import keys
from aismixer.udpsec.hub import Hub
from aismixer.udpsec.wire import Refused

log = logging.getLogger(__name__)
SILENT_AFTER = 70.0
"""Two missed keepalives, at their default interval."""


@dataclass
class KnownStation:
    source_id: str
    tally: Tally
    added_at: float
    status: Status
    address: str = ""
    heard_at: float | None = None
    refusal: tuple[float, str] | None = None
    """Anyone can claim a name, so this only ever explains a silence."""
    inputs: list[Report] = field(default_factory=list)
    _ip: str = ""
    _move: tuple[float, str] | None = None

    def assess(self, now: float, has_traffic: bool) -> Condition:
        moved = self._recent_move(now)
        if self.heard_at is None or now - self.heard_at >= SILENT_AFTER:
            if self.refusal and now - self.refusal[0] < SILENT_AFTER:
                return Condition(State.DOWN, f"refused: {self.refusal[1]}")
            if self.heard_at is not None:
                return Condition(State.DOWN, "it has gone silent; check its power and its link")
            state = State.STARTING if now - self.added_at < SILENT_AFTER else State.DOWN
            return Condition(state, "it has not connected yet")
        for name, input_state, reason in self.inputs:
            if input_state == State.DOWN:
                return Condition(State.DOWN, f"connected, but its input {name} is down: {reason}")
        if has_traffic:
            return Condition(State.RECEIVING, moved)
        return Condition(State.QUIET, moved or "connected, and hears no ships")

    def _recent_move(self, now: float) -> str:
        """Behind a router, a station cannot see this for itself."""
        before, self._ip = self._ip, self.address.rpartition(":")[0]
        if before and before != self._ip:
            self._move = now, f"its address has changed from {before} to {self._ip}"
        return self._move[1] if self._move and now - self._move[0] < WINDOW else ""


class Stations:
    def __init__(self, private_key: bytes) -> None:
        self.hub = Hub(keys.parse_private(private_key), {})
        self.known: dict[str, KnownStation] = {}
        self._keys: Mapping[str, bytes] = {}
        self._logged: set[tuple[str, str | None]] = set()
        self._logged_since = 0.0

    def configure(
        self, private_key: bytes, stations: Mapping[str, bytes], tally_of: Callable[[str], Tally]
    ) -> None:
        now = time.monotonic()
        self.hub.identity = keys.parse_private(private_key)
        self.hub.authorize(stations)
        same = {name: s for name, s in self.known.items() if stations.get(name) == self._keys[name]}
        self._keys = stations
        self.known = {
            name: same.get(name)
            or KnownStation(f"udpsec:{name}", tally_of(f"udpsec:{name}"), now, Status(now))
            for name in stations
        }

    def refused(self, refusal: Refused, address: str, input_tally: Tally, now: float) -> None:
        """Count it, and log it if its kind has not been logged in the last minute."""
        station = self.known.get(refusal.station or "")
        if station:
            station.tally.parent = input_tally
            station.refusal = now, refusal.detail or refusal.reason
        (station.tally if station else input_tally).drop(refusal.reason)

        if now - self._logged_since >= 60:
            self._logged, self._logged_since = set(), now
        kind = refusal.reason, refusal.station if station else None
        if kind not in self._logged:
            self._logged.add(kind)
            who = f"'{refusal.station[:64]}' at {address}" if refusal.station else address
            detail = f": {refusal.detail}" if refusal.detail else ""
            log.warning("refused (%s) a packet from %s%s", refusal.reason, who, detail)
