"""The life that the mixer and the feeder share: start, tick, stop."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Self

from aismixer.ingress.fan_in import FanIn, Stage
from aismixer.ingress.input import Intake
from aismixer.runtime.roster import Roster
from aismixer.runtime.supervisor import Supervisor

log = logging.getLogger(__name__)
TICK = 1.0


class Service:
    """Make one inside the event loop that will run it."""

    def __init__(self, stage: Stage) -> None:
        self.started_at = time.monotonic()
        self.supervisor = Supervisor()
        self.intake = Intake(FanIn(stage))
        self.roster = Roster(self.supervisor, self.intake)

    async def start(self, stack: AsyncExitStack) -> None:
        """Bind everything. Leave on `stack` what must be undone at the end."""
        raise NotImplementedError

    def tick(self, now: float) -> None:
        self.roster.tick()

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
