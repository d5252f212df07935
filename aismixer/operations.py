"""All that the control socket, the page and the systemd unit can see of a mixer, or do to it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from aismixer.ais.geography import Position
from aismixer.ais.vessels import LastPosition
from aismixer.config.routing import Routing
from aismixer.health.report import Report, RoutingStatus
from aismixer.health.verdict import Assessment, Subject

if TYPE_CHECKING:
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


class NoHistory(Exception):
    """The history cannot be read, for the reason that the message gives."""


class Operations(Protocol):
    """A running mixer, from outside. Call it only on the mixer's own event loop."""

    def assess(self) -> Assessment:
        """The verdict as of now. This costs far less than the whole report."""

    def subjects(self) -> list[Subject]:
        """Everything that has a condition, as of the last tick. Likely root causes come first."""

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

    def vessels(self, max_age: float) -> Iterator[LastPosition]:
        """The vessels heard in the last `max_age` seconds, the latest first."""
