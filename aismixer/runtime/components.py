"""The running inputs and destinations, and the change from one config's set to the next's.

A change has two steps. The first binds whatever is new, and may fail with nothing altered. The
second cannot fail and never yields to the event loop, so it falls between two batches.
"""

import asyncio
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from aismixer.clock import Clock
from aismixer.config.endpoints import Endpoint
from aismixer.egress.destination import Destination
from aismixer.health.condition import State
from aismixer.ingress.fan_in import FanIn
from aismixer.ingress.input import Input
from aismixer.net.component import Component
from aismixer.net.sockets import bind
from aismixer.runtime.supervisor import Supervisor

CONNECT_WAIT = 1.0
"""How long a change waits for new destinations to resolve and connect, so they miss nothing."""

Factory = Callable[[Endpoint, socket.socket | None], Component[Any]]
_Assignments = list[tuple[Component[Any], Endpoint]]


class Components:
    """Every running component, in the config's order. A destination's position is its target id."""

    def __init__(self, make: Factory, supervisor: Supervisor, fan_in: FanIn, clock: Clock) -> None:
        self.inputs: list[Input[Endpoint]] = []
        self.destinations: list[Destination[Any]] = []
        self._all: list[Component[Endpoint]] = []
        self._make, self._supervisor, self._fan_in, self._clock = make, supervisor, fan_in, clock
        self._tasks: dict[Component[Any], asyncio.Task[None]] = {}

    def __iter__(self) -> Iterator[Component[Endpoint]]:
        return iter(self._all)

    async def change_to(self, wanted: Sequence[Endpoint]) -> None:
        """Run exactly these. Raises BindError, and then nothing has changed.

        No batch is processed between the change and the caller's next `await`.
        """
        assignments = self._prepare(wanted)
        try:
            await self._connect(self._new_in(assignments))
        except asyncio.CancelledError:
            self._remove(self._new_in(assignments))
            raise
        self._commit(assignments)

    def drain(self) -> None:
        """Relay what has already arrived."""
        for component in self.inputs:
            component.drain()
        self._fan_in.drain()

    def close(self) -> None:
        self._remove(self._all)

    def _prepare(self, wanted: Sequence[Endpoint]) -> _Assignments:
        """Give each of the settings a component: a running one if it fits, or else a new one."""
        spare = list(self._all)
        kept: dict[int, Component[Any]] = {}
        # Two forwarders may share an address, so components are matched by id first.
        for by_id in (True, False):
            for index, settings in enumerate(wanted):
                if index not in kept and (component := _find(spare, settings, by_id)):
                    kept[index] = component
                    spare.remove(component)
        assignments: _Assignments = []
        try:
            for index, settings in enumerate(wanted):
                component = kept.get(index) or self._make(settings, _bind(settings, spare))
                assignments.append((component, settings))
        except BaseException:
            self._remove(self._new_in(assignments))
            raise
        return assignments

    def _new_in(self, assignments: _Assignments) -> list[Component[Any]]:
        return [component for component, _ in assignments if component not in self._all]

    async def _connect(self, components: list[Component[Any]]) -> None:
        destinations = [each for each in components if isinstance(each, Destination)]
        for destination in destinations:
            self._start(destination)
        deadline = self._clock.monotonic() + CONNECT_WAIT
        while (now := self._clock.monotonic()) < deadline and any(
            destination.assess(now).state is State.STARTING for destination in destinations
        ):
            await asyncio.sleep(0.01)

    def _commit(self, assignments: _Assignments) -> None:
        staying = [component for component, _ in assignments]
        leaving = [component for component in self._all if component not in staying]
        for component in leaving:
            if isinstance(component, Input):
                _stop_arrivals(component.listener)
                component.drain()
        self._fan_in.drain()
        self._remove(leaving)
        self._all = staying
        self.inputs = [each for each in staying if isinstance(each, Input)]
        self.destinations = [each for each in staying if isinstance(each, Destination)]
        for component, settings in assignments:
            component.settings = settings
            component.reconfigured()
            self._start(component)

    def _start(self, component: Component[Any]) -> None:
        if component not in self._tasks:
            self._tasks[component] = self._supervisor.start(component.title, component.run)

    def _remove(self, components: list[Component[Any]]) -> None:
        for component in components:
            if task := self._tasks.pop(component, None):
                self._supervisor.retire(task)
            component.close()


def _stop_arrivals(listener: socket.socket | None) -> None:
    """Connect a UDP socket to itself. It keeps its queue, and new datagrams go to its successor."""
    if listener and listener.type == socket.SOCK_DGRAM:
        with suppress(OSError):
            listener.connect(listener.getsockname())


def _find(
    components: list[Component[Endpoint]], settings: Endpoint, by_id: bool
) -> Component[Any] | None:
    identity = settings.identity
    for component in components:
        running = component.settings
        if (not by_id or running.id == settings.id) and running.identity == identity:
            return component
    return None


def _bind(settings: Endpoint, leaving: list[Component[Endpoint]]) -> socket.socket | None:
    wanted = settings.listener
    if wanted is None:
        return None
    in_the_way = [
        each.listener
        for each in leaving
        if each.listener and each.settings.listener and each.settings.listener.overlaps(wanted)
    ]
    return bind(wanted, in_the_way)
