"""The life that the mixer and the feeder share: start, tick, reload, stop."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Generic, Self, TypeVar

from aismixer.config.faults import ConfigError, Fault, Place
from aismixer.core.reports import Report
from aismixer.ingress.fan_in import FanIn, Stage
from aismixer.ingress.input import Intake
from aismixer.net.sockets import BindError
from aismixer.net.threads import in_thread
from aismixer.runtime.notify import Notifier
from aismixer.runtime.roster import Roster
from aismixer.runtime.supervisor import Supervisor

log = logging.getLogger(__name__)
TICK = 1.0
S = TypeVar("S")


class Service(Generic[S]):
    """Make one inside the event loop that will run it. `load` reads the setup afresh."""

    def __init__(self, stage: Stage, setup: S, load: Callable[[], S] | None) -> None:
        self.setup, self.load = setup, load
        self.started_at = time.monotonic()
        self.supervisor = Supervisor()
        self.intake = Intake(FanIn(stage))
        self.roster = Roster(self.supervisor, self.intake)
        self.notifier = Notifier()
        self.reload_error: str | None = None
        """Why the file on disk is not the config in force."""
        self.changing = asyncio.Lock()

    async def start(self, stack: AsyncExitStack) -> None:
        """Bind everything. Leave on `stack` what must be undone at the end."""
        raise NotImplementedError

    async def apply(self, setup: S) -> list[str]:
        """Change over whole, or raise BindError and change nothing. Gives notes for the user."""
        raise NotImplementedError

    def tick(self, now: float) -> None:
        for part in self.roster.parts:
            part.tick(now)
        self.refresh(now)
        inputs = [(part.settings.name, part.status) for part in self.roster.inputs]
        inputs += [(name, feeder.status) for name, feeder in self.intake.feeders.items()]
        reports = [Report(name, *status.condition) for name, status in inputs]
        for destination in self.roster.destinations:
            destination.report(reports)

    def refresh(self, now: float) -> None:
        """Bring every rate and state up to date."""
        self.intake.feeders.refresh(now)
        for part in self.roster.parts:
            part.refresh()

    async def reload(self) -> list[str]:
        """Gives notes for the user, or raises ConfigError with nothing changed."""
        async with self.changing:
            self.notifier.send("RELOADING=1")
            try:
                notes = await self.apply(await in_thread(self.load) if self.load else self.setup)
            except (ConfigError, BindError) as error:
                self.reload_error = str(error)
                for line in self.reload_error.splitlines():
                    log.error("reload refused, nothing changed: %s", line)
                raise ConfigError(Fault(Place(), self.reload_error)) from None
            finally:
                self.notifier.send("READY=1")
            self.reload_error = None
            log.info("reloaded")
            return notes

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        """After a clean stop, what had arrived is still relayed. After a failure, nothing is."""
        async with self.supervisor, AsyncExitStack() as stack:
            stack.callback(self.roster.close)
            self.supervisor.start("pipeline", self.intake.fan_in.run)
            await self.start(stack)
            self.supervisor.start("upkeep", self._keep_up)
            yield self
            self.roster.finish()

    async def _keep_up(self) -> None:
        while True:
            self.tick(time.monotonic())
            await asyncio.sleep(TICK)
