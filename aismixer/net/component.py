"""The life cycle and the health that every input and destination has."""

import asyncio
import logging
import math
import socket
from typing import Generic, TypeVar

from aismixer.clock import Clock
from aismixer.config.endpoints import Endpoint
from aismixer.health.condition import Condition, Reason, State
from aismixer.health.counters import Counters
from aismixer.health.losses import RecentDrops
from aismixer.health.meter import Meter
from aismixer.health.report import UplinkFigures
from aismixer.health.status import Status

log = logging.getLogger(__name__)
S = TypeVar("S", bound=Endpoint, covariant=True)


def record_condition(title: str, status: Status, condition: Condition, now: float) -> None:
    """Update a status, and log when it goes down, comes back, or begins to lose messages."""
    was_down, was_losing, since = status.is_down, status.condition.loss, status.since
    status.update(condition, now)
    if status.is_down and not was_down:
        log.warning("%s is down: %s", title, condition.reason.text)
    elif was_down and not status.is_down:
        log.info("%s is back after %.0f s", title, now - since)
    elif condition.loss and not (was_losing or status.is_down):
        log.warning("%s needs a look: %s", title, condition.loss.text)


class Component(Generic[S]):
    """An input, a destination or a service. It is made, run as a task, and then closed.

    A network error is a condition to report and to recover from. Whatever `run` raises is a bug.
    """

    main_total = "messages"
    """The name of the total that its rate is taken from."""
    listener: socket.socket | None = None
    starts_early = False
    """Whether it is run, and given a moment to connect, before any traffic can reach it."""
    has_finishing = False
    """Whether it has a `finish` to be awaited."""

    def __init__(self, settings: S, clock: Clock) -> None:
        now = clock.monotonic()
        self.settings, self.clock = settings, clock
        self.counters = Counters()
        self.meter = Meter(self.counters, self.main_total, now)
        self.recent_drops = RecentDrops(self.counters)
        self.status = Status(now)
        self.cannot_listen: Reason | None = None
        """Set while its port cannot be opened. It is not run until then."""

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
        """The state of its own socket or connection. `condition` adds any loss to this."""
        raise NotImplementedError

    def loss(self, now: float) -> Reason | None:
        """What its recent drops say that it is losing."""
        return self.recent_drops.lost()

    def condition(self, now: float) -> Condition:
        if self.cannot_listen:
            return Condition(State.DOWN, self.cannot_listen)
        condition, loss = self.assess(now), self.loss(now)
        return condition._replace(loss=loss) if loss else condition

    def queued(self) -> int:
        """How many frames or messages are waiting in it."""
        return 0

    def uplink_figures(self) -> UplinkFigures | None:
        return None

    # A hub asks these of its archive and its destinations, before it acknowledges or takes more.

    def unsafe_since(self) -> float:
        """When it was given the oldest message that it must still write to disk, or infinity."""
        return math.inf

    def make_safe(self) -> None:
        """Write to disk now what would otherwise wait for a few seconds."""

    def has_room_for_backlog(self) -> bool:
        """Whether stations may send more of their backlogs. This must change nothing."""
        return True

    def refresh(self) -> None:
        """Bring its rate and its status up to date."""
        now = self.clock.monotonic()
        self.meter.sample(now)
        self.recent_drops.sample(now)
        record_condition(self.title, self.status, self.condition(now), now)

    async def pass_on(self) -> None:
        """Returns once the messages that it holds for destinations have been given to them."""

    async def finish(self) -> None:
        """Called before a clean close, which waits for it only for a bounded time."""

    def close(self) -> None:
        if self.listener:
            self.listener.close()
