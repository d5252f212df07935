"""What every input does."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from aismixer.config.endpoints import Endpoint
from aismixer.core.condition import Condition, State
from aismixer.core.meter import WINDOW
from aismixer.ingress.fan_in import FanIn
from aismixer.ingress.feeders import Feeders
from aismixer.net.part import Part
from aismixer.net.watch import Watch

if TYPE_CHECKING:
    from aismixer.ingress.stations import Stations

S = TypeVar("S", bound=Endpoint, covariant=True)

# Drops that lose good messages, and so are worth a word even while others get through.
_LOSSES = {
    "kernel": "overloaded: the kernel is dropping datagrams",
    "no_route": "some of its traffic matches no route, and is dropped",
}
FLOOD_RATE = 500
"""Drops a second. A receiver's GPS and noise stay far below it."""
_FLOOD_SPAN = 2.0


@dataclass
class Intake:
    """What the inputs of one process share."""

    fan_in: FanIn
    aliases: Mapping[str, str] = field(default_factory=dict)
    feeders: Feeders = field(default_factory=Feeders)
    stations: "Stations | None" = None


class Input(Part[S]):
    def __init__(self, settings: S, intake: Intake) -> None:
        super().__init__(settings)
        self.intake = intake
        self.watch = Watch()
        self._last_denied = ""
        self._drops_seen: dict[str, int] = {}
        self._dropped_at: dict[str, float] = {}
        self._drops_then: tuple[float, Counter[str]] = self.status.since, Counter()
        self._flood = ""

    def alias_of(self, ip: str) -> str | None:
        return self.settings.id or self.intake.aliases.get(ip)

    def deny(self, ip: str) -> None:
        self._last_denied = ip
        self.tally.drop("denied")

    def queued(self) -> int:
        return self.intake.fan_in.depth(self.tally)

    def finish(self) -> None:
        """Queue what has already arrived, as the input is about to close."""

    def assess(self, now: float) -> Condition:
        """Silence may only mean no ships, so it is never called a fault."""
        if self.meter.is_active(now):
            return Condition(State.RECEIVING, self.loss(now))
        return Condition(State.QUIET, self.loss(now) or self.why_quiet())

    def loss(self, now: float) -> str:
        """In words, what the last minute's drops mean, if they deserve a look."""
        reasons, flood = self._recent_drops(now), self._recent_flood(now)
        if self.meter.is_active(now):
            lost = next((words for reason, words in _LOSSES.items() if reason in reasons), "")
            return "; ".join(filter(None, [lost, flood]))
        if "denied" in reasons:
            return f"{self._last_denied} sends, but is not in allow_from"
        return f"data arrives, but all is dropped: {', '.join(reasons)}" if reasons else ""

    def why_quiet(self) -> str:
        if feeders := self.intake.feeders.behind(self.tally):
            return "its feeder is down" if State.DOWN in feeders else "its receiver hears no ships"
        return "nothing heard yet" if self.meter.active_at is None else "nothing heard lately"

    def _recent_flood(self, now: float) -> str:
        then, before = self._drops_then
        if now - then >= _FLOOD_SPAN:
            drops = Counter({r: n for r, n in self.tally.drops.items() if r not in _LOSSES})
            self._drops_then, fresh = (now, drops), drops - before
            rate, reasons = fresh.total() / (now - then), ", ".join(sorted(fresh))
            flood = f"flooded: {rate:,.0f} a second are dropped as {reasons}"
            self._flood = flood if rate >= FLOOD_RATE else ""
        return self._flood

    def _recent_drops(self, now: float) -> list[str]:
        for reason, count in self.tally.drops.items():
            if count != self._drops_seen.get(reason, 0):
                self._drops_seen[reason], self._dropped_at[reason] = count, now
        return sorted(reason for reason, when in self._dropped_at.items() if now - when < WINDOW)
