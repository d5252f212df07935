"""The running inputs and destinations, and the change from one config's set to the next's.

- A change first binds whatever is new, and may fail there with nothing altered.
- An input is read to its end before it closes, and a destination gets a bounded time to flush.
- The switch itself never yields to the event loop, so it falls between two batches.
"""

import asyncio
import logging
import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from aismixer.clock import Clock
from aismixer.config.endpoints import Endpoint, InputSettings
from aismixer.egress.destination import Destination
from aismixer.health.condition import State
from aismixer.ingress.fan_in import FanIn
from aismixer.ingress.input import Input
from aismixer.net.component import Component
from aismixer.net.sockets import try_to_bind, unbound_socket
from aismixer.net.waiting import wait_while
from aismixer.runtime.matching import bind_beside, match
from aismixer.runtime.supervisor import Supervisor
from aismixer.text import counted

log = logging.getLogger(__name__)

# The longest that we wait for new destinations to connect, for leaving inputs to be read to their
# end, and for leaving destinations to flush.
CONNECT_WAIT = 1.0
DRAIN_TIME = 3.0
FLUSH_TIME = 3.0
FINISH_TIME = 5.0
"""The longest that we wait for a leaving component to finish, as the archive does with its disk."""
HAND_OVER_WAIT = 2.0

Factory = Callable[[Endpoint, socket.socket | None], Component[Any]]


class Components:
    """Every running component, in the config's order. A destination's position is its target id."""

    def __init__(self, make: Factory, supervisor: Supervisor, fan_in: FanIn, clock: Clock) -> None:
        self.inputs: list[Input[InputSettings]] = []
        self.destinations: list[Destination[Any]] = []
        self.services: list[Component[Endpoint]] = []
        """What is neither an input nor a destination, such as the archive."""
        self._make, self._supervisor, self._fan_in, self._clock = make, supervisor, fan_in, clock
        # Everything that must be closed, even in mid-change, and its task once it has one.
        self._open: dict[Component[Any], asyncio.Task[None] | None] = {}

    def __iter__(self) -> Iterator[Component[Endpoint]]:
        return iter([*self.inputs, *self.destinations, *self.services])

    def service(self, kind: str) -> Component[Endpoint] | None:
        return next((each for each in self.services if each.settings.kind == kind), None)

    def still_open(self) -> list[Component[Endpoint]]:
        """During a change, this includes both those that are coming and those that are leaving."""
        return list(self._open)

    async def start(self, wanted: Sequence[Endpoint], switch: Callable[[], None]) -> None:
        """Like `change_to`, but a port that cannot be opened is retried while the others run."""
        components = []
        for settings in wanted:
            port = settings.listener
            component = self._add(settings, unbound_socket(port) if port else None)
            self._try_to_listen(component)
            components.append(component)
        await self._connect(components)
        self._switch_to(components, wanted)
        switch()

    async def change_to(self, wanted: Sequence[Endpoint], switch: Callable[[], None]) -> None:
        """Run exactly these. Raises BindError, and then nothing has changed.

        `switch` is called at the moment of the change, before any further batch is processed.
        """
        running = list(self)
        kept = match(running, wanted)
        leaving = [each for each in running if each not in kept.values()]
        try:
            components = [
                kept.get(index) or self._add(settings, bind_beside(settings, leaving))
                for index, settings in enumerate(wanted)
            ]
            await self._connect([each for each in components if each not in running])
        except BaseException:
            self._close([each for each in self._open if each not in running])
            raise
        await self._close_inputs([each for each in self.inputs if each in leaving])
        leaving_services = [each for each in self.services if each in leaving]
        self._switch_to(components, wanted)
        switch()
        await self._close_services(leaving_services)
        leaving_destinations = [each for each in leaving if isinstance(each, Destination)]
        await self._close_destinations(leaving_destinations)
        await self._hand_over_spools(leaving_destinations)

    async def finish(self) -> None:
        """Relay what has already arrived, before a clean stop."""
        await self._close_inputs(self.inputs)
        await self._close_destinations(self.destinations)
        await self._close_services(self.services)

    def tick(self, now: float) -> None:
        for component, task in self._open.items():
            if task:
                component.tick(now)
            elif component.cannot_listen:
                self._try_to_listen(component)
                self._run(component)

    def close(self) -> None:
        self._close(list(self._open))

    def _add(self, settings: Endpoint, listener: socket.socket | None) -> Component[Any]:
        component = self._make(settings, listener)
        self._open[component] = None
        return component

    def _try_to_listen(self, component: Component[Endpoint]) -> None:
        if component.listener and component.settings.listener:
            component.cannot_listen = try_to_bind(component.listener, component.settings.listener)

    def _run(self, component: Component[Any]) -> None:
        if self._open[component] is None and not component.cannot_listen:
            self._open[component] = self._supervisor.start(component.title, component.run)

    async def _connect(self, components: list[Component[Any]]) -> None:
        """Start new destinations and a new cluster ahead of the switch, so they miss nothing."""
        early = [each for each in components if each.starts_early]
        for component in early:
            self._run(component)
        now = self._clock.monotonic
        await wait_while(
            lambda: any(each.assess(now()).state is State.STARTING for each in early),
            CONNECT_WAIT,
            self._clock,
        )

    def _switch_to(self, components: list[Component[Any]], wanted: Sequence[Endpoint]) -> None:
        self.inputs = [each for each in components if isinstance(each, Input)]
        self.destinations = [each for each in components if isinstance(each, Destination)]
        self.services = [each for each in components if not isinstance(each, Input | Destination)]
        for component, settings in zip(components, wanted, strict=True):
            component.settings = settings
            component.reconfigured()
            self._run(component)

    async def _close_inputs(self, inputs: Sequence[Input[Any]]) -> None:
        running = [each for each in inputs if self._open.get(each)]
        await self._finish(running)
        for each in running:
            each.stop_arrivals()
        deadline = self._clock.monotonic() + DRAIN_TIME
        while [each for each in running if each.read_remaining()]:
            self._fan_in.drain()
            if self._clock.monotonic() >= deadline:
                log.warning("inputs were still receiving after %.0f s, and are closed", DRAIN_TIME)
                break
            await asyncio.sleep(0)  # The destinations write when the loop turns.
        self._fan_in.drain()
        self._close(inputs)

    async def _close_destinations(self, destinations: Sequence[Destination[Any]]) -> None:
        for service in self.services if destinations else ():
            await service.pass_on()
        for each in destinations:
            each.flush()
        await wait_while(
            lambda: any(each.is_flushing() for each in destinations), FLUSH_TIME, self._clock
        )
        await self._finish(destinations)
        successors = {d.settings.spool_file: d for d in self.destinations if d not in destinations}
        for each in destinations:
            if each.settings.spool_file and (successor := successors.get(each.settings.spool_file)):
                each.hand_over_to(successor)
            if unsent := each.lost_at_close():
                log.warning("%s closes with %s unsent", each.title, counted(unsent, "message"))
        self._close(destinations)

    async def _hand_over_spools(self, closed: Sequence[Destination[Any]]) -> None:
        """Wait until the successors have the spools, before another reload can compete for them."""
        files = {each.settings.spool_file for each in closed}
        successors = [each for each in self.destinations if each.settings.spool_file in files]
        await wait_while(
            lambda: any(e.is_waiting_for_spool() for e in successors), HAND_OVER_WAIT, self._clock
        )

    async def _close_services(self, services: Sequence[Component[Any]]) -> None:
        await self._finish(services)
        self._close(services)

    async def _finish(self, components: Sequence[Component[Any]]) -> None:
        """Let the components finish concurrently. If none has work to do, this does not yield."""
        if busy := [each.finish() for each in components if each.has_finishing]:
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.gather(*busy), FINISH_TIME)

    def _close(self, components: Iterable[Component[Any]]) -> None:
        for component in components:
            if component in self._open:
                if task := self._open.pop(component):
                    self._supervisor.retire(task)
                component.close()
