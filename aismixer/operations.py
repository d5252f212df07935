"""All that the control socket, the page and the systemd unit can see of a mixer, or do to it."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Protocol

from aismixer.ais.geography import Position
from aismixer.config.routing import Routing
from aismixer.health.report import Report, RoutingStatus
from aismixer.health.verdict import Assessment, Subject

if TYPE_CHECKING:
    from aismixer.chart.chart import Chart
    from aismixer.health.events import Told
    from aismixer.health.history import History


@dataclass(frozen=True)
class Reloaded:
    """The outcome of a reload that was accepted."""

    notes: list[str]
    routing: RoutingStatus


@dataclass(frozen=True)
class SentLine:
    """One outgoing line, without its line end, and the destinations that it went to."""

    source: str
    targets: list[str]
    line: str


@dataclass(frozen=True)
class ArchiveQuery:
    """A range of the archive, in Unix seconds. With no `format` of export, it asks for tracks."""

    start: float
    end: float
    mmsi: int | None
    format: str | None


class QueryFailed(Exception):
    """A query of the archive has no whole answer, for the reason that the message gives."""

    def __init__(self, words: str, *, is_busy: bool = False) -> None:
        super().__init__(words)
        self.is_busy = is_busy


class NoHistory(Exception):
    """The history cannot be read, for the reason that the message gives."""


class CannotForget(Exception):
    """A hub stays in the cluster's list, for the reason that the message gives."""


class AlertRole(Enum):
    """A mixer's part in sending alerts."""

    SENDING = auto()
    STANDING_BY = auto()
    """Another hub of the cluster sends them."""
    ALONE = auto()
    """It cannot tell whether another hub does, so it sends them too."""


@dataclass(frozen=True)
class AlertStanding:
    """What a mixer's alerts report to the cluster, so that it can choose a hub to send them.

    `can_send` is whether its alerts can get out. `told` is what it knows people to have had.
    """

    can_send: bool
    told: "list[Told]"


@dataclass(frozen=True)
class AlertTurn:
    """A mixer's present role in sending alerts, and what the other hubs know people to have had."""

    role: AlertRole
    told: "Sequence[Told]" = ()


class Operations(Protocol):
    """A running mixer, from outside. Call it only on the mixer's own event loop."""

    def assess(self) -> Assessment:
        """The verdict as of now. This costs far less than the whole report."""

    def subjects(self) -> list[Subject]:
        """Everything that has a condition, as of the last tick. Likely root causes come first.

        In a cluster, this has every hub's, so a title may come more than once.
        """

    def why_not_ready(self) -> str | None:
        """Why it cannot take and relay traffic, or None if it can. Stations do not count."""

    def alert_turn(self, standing: AlertStanding) -> AlertTurn:
        """Whether this mixer is the one to send alerts. The alerter asks this every second."""

    async def forget_hub(self, name: str) -> None:
        """Take a hub that is down off the cluster's list. Raises CannotForget."""

    def report(self) -> Report: ...

    async def reload(self) -> Reloaded:
        """Read the config again. Raises ConfigError, and then nothing has changed."""

    def routing_status(self) -> RoutingStatus: ...

    async def replace_routing(
        self, routing: Routing | None, expected_generation: int | None
    ) -> None:
        """Use this routing, or none, until the next reload.

        Raises ConfigError or StaleGenerationError, and then nothing has changed.
        """

    def tail(self, listener: Callable[[SentLine], None]) -> AbstractContextManager[None]:
        """Within this context, `listener` is given every outgoing line. It must not wait."""

    async def history(self, name: str | None) -> "History":
        """The stored history of everything, or of one name. Raises NoHistory."""

    def antenna(self) -> Position | None: ...

    def chart(self) -> "Chart":
        """The vessels and the coverage. Only a mixer with a status page follows them."""

    def query_archive(self, query: ArchiveQuery) -> AsyncGenerator[bytes, None]:
        """Yield the answer in pieces. The generator may raise QueryFailed, and must be closed."""
