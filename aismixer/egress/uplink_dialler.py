"""Finds a station a hub: the first in its list that answers, and later a better one."""

import asyncio
import ssl
from collections.abc import Callable, Sequence

from aismixer.backoff import backoff
from aismixer.clock import Clock
from aismixer.config.uplink import Hub, UplinkForwarder
from aismixer.egress.uplink_line import Line, LineFailed
from aismixer.health import uplink_reasons
from aismixer.health.condition import Reason
from aismixer.net.dialler import connect
from aismixer.net.pinned_tls import station_context
from aismixer.net.resolver import Resolver
from aismixer.net.sockets import describe
from aismixer.net.tls_stream import TlsStream
from aismixer.uplink.station import StationSession

HEAD_START = 1.5
"""Each hub is tried this much earlier than the next in the list, and then goes on being tried."""
RETURN_INTERVAL = 10.0
"""How often a better hub is tried while another is in use."""
LONGEST_COSTLY_WAIT = 120.0
"""A handshake costs 3 kB. So the longer a hub has turned us away, the less often we ask."""
_COSTLY_WAIT_SHARE = 0.05


class HubDialler:
    """Keep `resolve_names` running while it is used."""

    def __init__(
        self,
        settings: UplinkForwarder,
        clock: Clock,
        new_session: Callable[[], StationSession],
        count_bytes: Callable[[int], None],
    ) -> None:
        self.hubs = list(dict.fromkeys(settings.remotes))
        self.problems: dict[Hub, Reason] = {}
        """What last went wrong with each hub, until it is next in use."""
        self._private_key, self._clock = settings.private_key, clock
        self._new_session, self._count_bytes = new_session, count_bytes
        self._resolvers = {hub: Resolver(hub, clock) for hub in self.hubs}
        self._answered = {hub: asyncio.Event() for hub in self.hubs}
        self._context: ssl.SSLContext | None = None

    async def resolve_names(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for hub, resolver in self._resolvers.items():
                tasks.create_task(resolver.run(self._answered[hub].set))

    def problem_of(self, hub: Hub) -> Reason | None:
        resolver = self._resolvers[hub]
        return self.problems.get(hub) or (None if resolver.current else resolver.problem)

    async def first_to_answer(self) -> Line:
        return await self._race(self.hubs, is_return=False)

    async def better_than(self, hub: Hub) -> Line:
        """A line to a hub that comes before this one and is well. It may never return."""
        await asyncio.sleep(RETURN_INTERVAL)
        return await self._race(self.hubs[: self.hubs.index(hub)], is_return=True)

    async def _race(self, hubs: Sequence[Hub], is_return: bool) -> Line:
        winner: asyncio.Future[Line] = asyncio.Future()

        async def try_one(position: int, hub: Hub) -> None:
            await asyncio.sleep(position * HEAD_START)
            line = await self._keep_trying(hub, is_return)
            if winner.done():
                line.close()
            else:
                winner.set_result(line)

        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(try_one(*each)) for each in enumerate(hubs)]
                await winner
                for task in tasks:
                    task.cancel()
        except BaseException:
            if winner.done() and not winner.cancelled():
                winner.result().close()
            raise
        return winner.result()

    async def _keep_trying(self, hub: Hub, is_return: bool) -> Line:
        waits, now = backoff(), self._clock.monotonic
        turned_away_since: float | None = None
        while True:
            began, wait = now(), RETURN_INTERVAL if is_return else next(waits)
            if line := await self._connect(hub):
                if await self._greet(line, must_be_keeping=is_return):
                    return line
                turned_away_since = began if turned_away_since is None else turned_away_since
                costly = _COSTLY_WAIT_SHARE * (now() - turned_away_since)
                wait = max(wait, min(costly, LONGEST_COSTLY_WAIT))
            else:
                turned_away_since = None
            await asyncio.sleep(max(0.05, wait - (now() - began)))

    async def _connect(self, hub: Hub) -> Line | None:
        resolver = self._resolvers[hub]
        while (address := resolver.current) is None:
            self._answered[hub].clear()
            await self._answered[hub].wait()
        try:
            self._context = self._context or station_context(self._private_key)
            stream = TlsStream(await connect(address, hub.source_ip), self._context)
        except OSError as error:
            self.problems[hub] = uplink_reasons.cannot_reach_hub(str(address), describe(error))
            resolver.rotate()
            return None
        return Line(hub, stream, self._clock, self._count_bytes)

    async def _greet(self, line: Line, must_be_keeping: bool) -> bool:
        try:
            await line.greet(self._new_session)
            if must_be_keeping and not line.session.hub_is_keeping:
                raise LineFailed(uplink_reasons.HUB_NOT_KEEPING)
        except BaseException as error:
            line.close()
            if not isinstance(error, LineFailed):
                raise
            self.problems[line.hub] = error.reason
            self._resolvers[line.hub].rotate()
            return False
        self.problems.pop(line.hub, None)
        return True
