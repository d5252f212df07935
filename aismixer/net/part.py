"""The life and health that every input and destination has."""

import asyncio
import logging
import socket
import time
from typing import Generic, NamedTuple, TypeVar

from aismixer.config.endpoints import Endpoint
from aismixer.core.condition import Condition, State
from aismixer.core.meter import Meter
from aismixer.core.tally import Tally

log = logging.getLogger(__name__)
S = TypeVar("S", bound=Endpoint, covariant=True)


class Outage(NamedTuple):
    cause: str
    began: float
    ended: float


class Status:
    """A condition and its age. Going down and coming back are each logged once."""

    def __init__(self, now: float) -> None:
        self.condition = Condition(State.STARTING)
        self.since = now
        self.last_outage: Outage | None = None
        self._cause = ""

    def update(self, subject: str, condition: Condition, now: float) -> None:
        before, self.condition = self.condition.state, condition
        if condition.state is before:
            return
        if condition.state is State.DOWN:
            self._cause = condition.reason
            log.warning("%s is down: %s", subject, condition.reason)
        elif before is State.DOWN:
            self.last_outage = Outage(self._cause, self.since, now)
            log.info("%s is back after %.0f s", subject, now - self.since)
        self.since = now


class Part(Generic[S]):
    """Made and bound first, then run as a supervised task, then closed.

    A network error is a condition to report and to heal from. Whatever `run` raises is a bug.
    """

    counter = "messages"
    """The total that this part's rate is taken from."""
    listener: socket.socket | None = None

    def __init__(self, settings: S) -> None:
        now = time.monotonic()
        self.settings = settings
        self.tally = Tally()
        self.meter = Meter(self.tally, self.counter, now)
        self.status = Status(now)

    @property
    def title(self) -> str:
        return f"{self.settings.role} {self.settings.name}"

    async def run(self) -> None:
        await asyncio.Future()

    def reconfigured(self) -> None:
        """The config was reloaded, and `settings` may have other live keys."""

    def tick(self, now: float) -> None:
        """Once a second: upkeep that must happen with or without traffic."""

    def assess(self, now: float) -> Condition:
        raise NotImplementedError

    def loss(self, now: float) -> str:
        """In words, what it is losing although it is up, if that deserves a look."""
        return ""

    def queued(self) -> int:
        """How many frames or messages are waiting here."""
        return 0

    def refresh(self) -> None:
        now = time.monotonic()
        self.meter.sample(now)
        self.status.update(self.title, self.assess(now), now)

    def close(self) -> None:
        if self.listener:
            self.listener.close()
