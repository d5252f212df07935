"""What every input does."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from aismixer.clock import Clock
from aismixer.config.endpoints import InputSettings
from aismixer.health import drop_reasons, reasons
from aismixer.health.condition import Condition, Reason, State
from aismixer.health.drops import Drop, DropClass
from aismixer.health.losses import NOISE_COUNT
from aismixer.health.meter import WINDOW, Meter
from aismixer.ingress.fan_in import FanIn
from aismixer.ingress.feeders import Feeders
from aismixer.net.callbacks import Callbacks
from aismixer.net.component import Component

if TYPE_CHECKING:  # A mixer with no stations imports neither these, nor cryptography.
    from aismixer.ingress.intake import Intake
    from aismixer.ingress.stations import KnownStation, Stations
    from aismixer.native.sockets import Receiver

S = TypeVar("S", bound=InputSettings, covariant=True)

FLOOD_RATE = 500
"""Unusable arrivals a second that make a flood. A receiver's GPS and noise stay far below it."""
_FLOOD_SPAN = 2.0


@dataclass
class InputContext:
    """What the inputs of one process share."""

    clock: Clock
    fan_in: FanIn
    aliases: Mapping[str, str] = field(default_factory=dict)
    feeders: Feeders = field(default_factory=Feeders)
    stations: "Stations | None" = None
    intake: "Intake | None" = None
    input_count: int = 1
    passes_other_nmea: bool = False
    receiver: "Receiver | None" = None

    def known_stations(self) -> "Iterable[KnownStation]":
        return self.stations.known.values() if self.stations else ()

    def share_of(self, limit: int) -> int:
        """The size limit for one input's table. All inputs together get four times `limit`."""
        return min(limit, 4 * limit // self.input_count)


class Input(Component[S]):
    """Reads from somewhere, and puts what it reads into the fan-in as frames."""

    def __init__(self, settings: S, context: InputContext) -> None:
        super().__init__(settings, context.clock)
        self.context = context
        self.callbacks = Callbacks()
        self.source_trouble: Reason | None = None
        """What is wrong with one of its sources. The health monitor keeps this up to date."""
        self._started_at = self.status.since
        self._other_nmea = Meter(self.counters, "other_nmea", self._started_at)
        self._last_denied = ""
        self._drops_then: tuple[float, Counter[Drop]] = self._started_at, Counter()
        self._flood: Reason | None = None

    @property
    def silence_limit(self) -> float:
        """How long one of its sources may be silent before it counts as stopped."""
        return self.settings.expect_within or WINDOW

    def alias_of(self, ip: str) -> str | None:
        return self.settings.id or self.context.aliases.get(ip)

    def deny(self, ip: str) -> None:
        """Count a sender that is not in `allow_from`, and remember it for the health report."""
        self._last_denied = ip
        self.counters.drop(Drop.DENIED)

    def queued(self) -> int:
        return self.context.fan_in.depth(self.counters)

    def stop_arrivals(self) -> None:
        """Take in nothing new, where the transport allows that, as the input is about to close."""

    def read_remaining(self) -> bool:
        """Queue some of what has already arrived, and tell whether there may be more."""
        return False

    def assess(self, now: float) -> Condition:
        """Silence may only mean that there are no ships, so by itself it is no fault."""
        if self.meter.is_active(now):
            return Condition(State.RECEIVING, reasons.WORKING)
        if self._other_nmea.is_active(now):
            return Condition(State.QUIET, reasons.ONLY_GPS, since=self.meter.active_at)
        return Condition(State.QUIET, self.why_quiet(), self.why_unusable(), self.meter.active_at)

    def why_quiet(self) -> Reason:
        if feeders := self.context.feeders.states_behind(self.counters):
            is_down = State.DOWN in feeders
            return reasons.ITS_FEEDER_IS_DOWN if is_down else reasons.ITS_RECEIVER_HEARS_NO_SHIPS
        has_heard = self.meter.active_at is not None
        return reasons.NOTHING_HEARD_LATELY if has_heard else reasons.NOTHING_HEARD_YET

    def condition(self, now: float) -> Condition:
        self._other_nmea.sample(now)
        condition, limit = super().condition(now), self.settings.expect_within
        heard_at = self._started_at if self.meter.active_at is None else self.meter.active_at
        if limit and now - heard_at >= limit and condition.state is not State.DOWN:
            return Condition(State.DOWN, reasons.silent_too_long(limit), condition.loss, heard_at)
        return condition

    def loss(self, now: float) -> Reason | None:
        lost, flood = self.recent_drops.lost(), self._recent_flood(now)
        if lost or flood:
            return reasons.joined(lost, flood) if lost else flood
        return self.recent_drops.damage(self.meter.in_last_minute) or self.source_trouble

    def why_unusable(self) -> Reason | None:
        """If data is arriving but none of it gives a message, the reason why."""
        drops = self.recent_drops.of_class(*DropClass)
        if Drop.DENIED in drops:
            return reasons.sender_denied(self._last_denied)
        # A receiver that has worked may give a stray fragment or a banner while no ship is near.
        enough = 1 if self.meter.active_at is None else NOISE_COUNT
        return drop_reasons.all_dropped(drops) if drops.total() >= enough else None

    def _recent_flood(self, now: float) -> Reason | None:
        then, before = self._drops_then
        if now - then >= _FLOOD_SPAN:
            all_drops = self.counters.drops.items()
            drops = Counter({d: n for d, n in all_drops if d.drop_class is not DropClass.LOST})
            self._drops_then, fresh = (now, drops), drops - before
            rate = fresh.total() / (now - then)
            self._flood = drop_reasons.flooded(rate, fresh) if rate >= FLOOD_RATE else None
        return self._flood
