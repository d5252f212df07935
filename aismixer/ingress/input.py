"""What every input does."""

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
        self._latest_drop: tuple[str, float] | None = None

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
        dropping = self._dropping(now)
        if self.meter.is_active(now):
            return Condition(State.RECEIVING, _LOSSES.get(dropping or "", ""))
        if dropping == "denied":
            return Condition(State.QUIET, f"{self._last_denied} sends, but is not in allow_from")
        if dropping:
            return Condition(State.QUIET, f"data arrives, but all is dropped: {dropping}")
        return Condition(State.QUIET, self.why_quiet())

    def why_quiet(self) -> str:
        if feeders := self.intake.feeders.behind(self.tally):
            return "its feeder is down" if State.DOWN in feeders else "its receiver hears no ships"
        return "nothing heard yet" if self.meter.active_at is None else "nothing heard lately"

    def _dropping(self, now: float) -> str | None:
        """The commonest reason among the latest drops, if they are recent."""
        drops, seen = self.tally.drops, self._drops_seen
        if drops != seen:
            self._latest_drop = max(drops, key=lambda r: drops[r] - seen.get(r, 0)), now
            self._drops_seen = dict(drops)
        reason, when = self._latest_drop or (None, now)
        return reason if now - when < WINDOW else None
