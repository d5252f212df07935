"""The running inputs and destinations, and the change from one config's to the next's.

A change has two steps. `prepare` binds whatever is new, and may fail with nothing altered.
`commit` cannot fail and does not yield, so it falls between two frames.
"""

import asyncio
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from aismixer.config.endpoints import Endpoint
from aismixer.core.condition import State
from aismixer.egress.destination import Destination
from aismixer.ingress.input import Input, Intake
from aismixer.net.part import Part
from aismixer.net.sockets import bind
from aismixer.runtime.supervisor import Supervisor
from aismixer.runtime.transports import make_part

Plan = list[tuple[Part[Any], Endpoint]]
SETTLE_TIME = 1.0


class Roster:
    def __init__(self, supervisor: Supervisor, intake: Intake) -> None:
        self.parts: list[Part[Endpoint]] = []
        self.inputs: list[Input[Endpoint]] = []
        self.destinations: list[Destination[Any]] = []
        self.make_part: Callable[[Endpoint, Intake, socket.socket | None], Part[Any]] = make_part
        self._supervisor, self._intake = supervisor, intake
        self._tasks: dict[Part[Any], asyncio.Task[None]] = {}

    async def change_to(self, wanted: Sequence[Endpoint], switch: Callable[[], None]) -> None:
        """`switch` is called within the commit. Raises BindError, and then nothing has changed."""
        plan = self._prepare(wanted)
        try:
            await self._settle([part for part, _ in plan if part not in self.parts])
        except asyncio.CancelledError:
            self._remove([part for part, _ in plan if part not in self.parts])
            raise
        self._commit(plan)
        switch()

    def finish(self) -> None:
        """Relay what has already arrived."""
        for part in self.inputs:
            part.finish()
        self._intake.fan_in.drain()

    def close(self) -> None:
        self._remove(self.parts)

    def _prepare(self, wanted: Sequence[Endpoint]) -> Plan:
        spare = list(self.parts)
        kept: dict[int, Part[Any]] = {}
        # Two forwarders may share an address, so a part goes to its namesake first.
        for by_name in (True, False):
            for index, settings in enumerate(wanted):
                if index not in kept and (part := _match(spare, settings, by_name)):
                    kept[index] = part
                    spare.remove(part)
        plan: Plan = []
        try:
            for index, settings in enumerate(wanted):
                part = kept.get(index) or self.make_part(
                    settings, self._intake, _bind(settings, spare)
                )
                plan.append((part, settings))
        except BaseException:
            self._remove([part for part, _ in plan if part not in self.parts])
            raise
        return plan

    async def _settle(self, parts: list[Part[Any]]) -> None:
        """Give new destinations a moment to resolve and connect, so that they miss nothing."""
        destinations = [part for part in parts if isinstance(part, Destination)]
        for part in destinations:
            self._start(part)
        deadline = time.monotonic() + SETTLE_TIME
        while (now := time.monotonic()) < deadline and any(
            part.assess(now).state is State.STARTING for part in destinations
        ):
            await asyncio.sleep(0.01)

    def _commit(self, plan: Plan) -> None:
        parts = [part for part, _ in plan]
        leaving = [part for part in self.parts if part not in parts]
        for part in leaving:
            if isinstance(part, Input):
                _stop_arrivals(part.listener)
                part.finish()
        self._intake.fan_in.drain()
        self._remove(leaving)
        self.parts = parts
        self.inputs = [part for part in parts if isinstance(part, Input)]
        self.destinations = [part for part in parts if isinstance(part, Destination)]
        for part, settings in plan:
            part.settings = settings
            part.reconfigured()
            self._start(part)

    def _start(self, part: Part[Any]) -> None:
        if part not in self._tasks:
            self._tasks[part] = self._supervisor.start(part.title, part.run)

    def _remove(self, parts: list[Part[Any]]) -> None:
        for part in parts:
            if task := self._tasks.pop(part, None):
                self._supervisor.retire(task)
            part.close()


def _stop_arrivals(listener: socket.socket | None) -> None:
    """A UDP socket that is connected to itself keeps its queue, and leaves the rest to its heir."""
    if listener and listener.type == socket.SOCK_DGRAM:
        with suppress(OSError):
            listener.connect(listener.getsockname())


def _match(parts: list[Part[Endpoint]], settings: Endpoint, by_name: bool) -> Part[Any] | None:
    identity = settings.identity
    for part in parts:
        if (not by_name or part.settings.id == settings.id) and part.settings.identity == identity:
            return part
    return None


def _bind(settings: Endpoint, leaving: list[Part[Endpoint]]) -> socket.socket | None:
    wanted = settings.listener
    if wanted is None:
        return None
    in_the_way = [
        part.listener
        for part in leaving
        if part.listener and part.settings.listener and part.settings.listener.overlaps(wanted)
    ]
    return bind(wanted, in_the_way)
