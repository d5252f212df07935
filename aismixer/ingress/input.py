"""What every input does."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from aismixer.clock import Clock
from aismixer.config.endpoints import Endpoint
from aismixer.health import reasons
from aismixer.health.condition import Condition, Reason, State
from aismixer.health.drops import Drop
from aismixer.health.meter import WINDOW
from aismixer.ingress.fan_in import FanIn
from aismixer.ingress.feeders import Feeders
from aismixer.net.callbacks import Callbacks
from aismixer.net.component import Component

if TYPE_CHECKING:  # It needs cryptography, which a mixer with no stations does not import.
    from aismixer.ingress.stations import KnownStation, Stations

S = TypeVar("S", bound=Endpoint, covariant=True)

# These drops lose good messages, and so are reported even while other messages get through.
_LOSSES = {Drop.KERNEL: reasons.OVERLOADED, Drop.NO_ROUTE: reasons.NO_ROUTE}
FLOOD_RATE = 500
"""Drops a second that make a flood. A receiver's GPS and noise stay far below it."""
_FLOOD_SPAN = 2.0


@dataclass
class InputContext:
    """What the inputs of one process share."""

    clock: Clock
    fan_in: FanIn
    aliases: Mapping[str, str] = field(default_factory=dict)
    feeders: Feeders = field(default_factory=Feeders)
    stations: "Stations | None" = None

    def known_stations(self) -> "Iterable[KnownStation]":
        return self.stations.known.values() if self.stations else ()


class Input(Component[S]):
    """Reads from somewhere, and puts what it reads into the fan-in as frames."""

    def __init__(self, settings: S, context: InputContext) -> None:
        super().__init__(settings, context.clock)
        self.context = context
        self.callbacks = Callbacks()
        self._last_denied = ""
        self._drops_seen: dict[Drop, int] = {}
        self._dropped_at: dict[Drop, float] = {}
        self._drops_then: tuple[float, Counter[Drop]] = self.status.since, Counter()
        self._flood: Reason | None = None

    def alias_of(self, ip: str) -> str | None:
        return self.settings.id or self.context.aliases.get(ip)

    def deny(self, ip: str) -> None:
        """Count a sender that is not in `allow_from`, and remember it for the health report."""
        self._last_denied = ip
        self.counters.drop(Drop.DENIED)

    def queued(self) -> int:
        return self.context.fan_in.depth(self.counters)

    def drain(self) -> None:
        """Queue what has already arrived, because the input is about to close."""

    def assess(self, now: float) -> Condition:
        """Silence may only mean that there are no ships, so it is never called a fault."""
        loss = self._loss(now)
        if self.meter.is_active(now):
            return Condition(State.RECEIVING, loss or reasons.WORKING, loss)
        return Condition(State.QUIET, loss or self.why_quiet(), loss)

    def why_quiet(self) -> Reason:
        if feeders := self.context.feeders.states_behind(self.counters):
            is_down = State.DOWN in feeders
            return reasons.ITS_FEEDER_IS_DOWN if is_down else reasons.ITS_RECEIVER_HEARS_NO_SHIPS
        has_heard = self.meter.active_at is not None
        return reasons.NOTHING_HEARD_LATELY if has_heard else reasons.NOTHING_HEARD_YET

    def _loss(self, now: float) -> Reason | None:
        """What the last minute's drops mean, if they deserve a look."""
        drops, flood = self._recent_drops(now), self._recent_flood(now)
        if self.meter.is_active(now):
            lost = next((reason for drop, reason in _LOSSES.items() if drop in drops), None)
            return reasons.losing_amid_flood(lost, flood) if lost and flood else lost or flood
        if Drop.DENIED in drops:
            return reasons.sender_denied(self._last_denied)
        return reasons.all_dropped(drops) if drops else None

    def _recent_flood(self, now: float) -> Reason | None:
        then, before = self._drops_then
        if now - then >= _FLOOD_SPAN:
            drops = Counter({r: n for r, n in self.counters.drops.items() if r not in _LOSSES})
            self._drops_then, fresh = (now, drops), drops - before
            rate = fresh.total() / (now - then)
            self._flood = reasons.flooded(rate, fresh) if rate >= FLOOD_RATE else None
        return self._flood

    def _recent_drops(self, now: float) -> list[Drop]:
        for drop, count in self.counters.drops.items():
            if count != self._drops_seen.get(drop, 0):
                self._drops_seen[drop], self._dropped_at[drop] = count, now
        return [drop for drop, when in self._dropped_at.items() if now - when < WINDOW]
