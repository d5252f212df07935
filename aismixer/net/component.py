"""The life cycle and the health that every input and destination has."""

import asyncio
import logging
import socket
from typing import Generic, TypeVar

from aismixer.clock import Clock
from aismixer.config.endpoints import Endpoint
from aismixer.health.condition import Condition
from aismixer.health.counters import Counters
from aismixer.health.meter import Meter
from aismixer.health.status import Status

log = logging.getLogger(__name__)
S = TypeVar("S", bound=Endpoint, covariant=True)


def record_condition(title: str, status: Status, condition: Condition, now: float) -> None:
    """Update a status, and log it once when it goes down and once when it comes back."""
    was_down, since = status.is_down, status.since
    status.update(condition, now)
    if status.is_down and not was_down:
        log.warning("%s is down: %s", title, condition.reason.text)
    elif was_down and not status.is_down:
        log.info("%s is back after %.0f s", title, now - since)


class Component(Generic[S]):
    """An input, a destination or the status page. It is made, run as a task, and then closed.

    A network error is a condition to report and to recover from. Whatever `run` raises is a bug.
    """

    main_total = "messages"
    """The name of the total that its rate is taken from."""
    listener: socket.socket | None = None

    def __init__(self, settings: S, clock: Clock) -> None:
        now = clock.monotonic()
        self.settings, self.clock = settings, clock
        self.counters = Counters()
        self.meter = Meter(self.counters, self.main_total, now)
        self.status = Status(now)

    @property
    def title(self) -> str:
        return f"{self.settings.role} {self.settings.name}"

    async def run(self) -> None:
        """Do its work, until it is cancelled."""
        await asyncio.Future()

    def reconfigured(self) -> None:
        """Called after a reload, which may have changed the keys that need no new socket."""

    def tick(self, now: float) -> None:
        """Called once a second, for upkeep that must happen with or without traffic."""

    def assess(self, now: float) -> Condition:
        raise NotImplementedError

    def queued(self) -> int:
        """How many frames or messages are waiting in it."""
        return 0

    def refresh(self) -> None:
        """Bring its rate and its status up to date."""
        now = self.clock.monotonic()
        self.meter.sample(now)
        record_condition(self.title, self.status, self.assess(now), now)

    def close(self) -> None:
        if self.listener:
            self.listener.close()
