"""Connects a station to the first hub in its list that answers, and later to a preferred one.

A greeting does not prove that a hub works. A connection that fails right after its welcome is a
false start. A hub that has had one is tried after the others, and each further one doubles the time
before we return to it.
"""

import asyncio
import math
import ssl
from collections.abc import Callable, Sequence

from aismixer.backoff import backoff
from aismixer.clock import Clock
from aismixer.config.uplink import Hub, UplinkForwarder
from aismixer.egress.uplink_connection import ConnectionFailed, HubConnection
from aismixer.health import uplink_reasons
from aismixer.health.condition import Reason
from aismixer.net.dialler import connect
from aismixer.net.pinned_tls import station_context
from aismixer.net.resolver import Resolver
from aismixer.net.sockets import Address, describe
from aismixer.net.tls_stream import TlsStream
from aismixer.uplink.station import StationSession

HEAD_START = 1.5
"""Each hub is tried this much earlier than the next in the list, and then goes on being tried."""
RETURN_INTERVAL = 10.0
"""How often a hub earlier in the list is tried while a later one is in use."""
MOST_DOUBLINGS = 6
GREETING_TIME, LONGEST_GREETING_TIME = 8.0, 60.0
SHORTEST_CONNECTION = 1.0
LONGEST_RETRY_WAIT = 120.0
"""A handshake costs 3 kB. So the longer a hub has refused us, the less often we try it."""
_RETRY_WAIT_SHARE = 0.05
DOUBTED_AFTER = 3
"""After this many false starts in a row, we report a connection as up only once it has worked."""


class _HubState:
    """One hub of the list, and how our tries to reach it have gone."""

    def __init__(self, hub: Hub, clock: Clock) -> None:
        self.hub, self.resolver = hub, Resolver(hub, clock)
        self.failure: Reason | None = None
        self.false_starts = 0
        """How many connections in a row have been welcomed, and have ended before they worked."""
        self.tried_at = self.retry_at = -math.inf
        self.turned_away_since = math.inf

    @property
    def problem(self) -> Reason | None:
        return self.failure or (None if self.resolver.current else self.resolver.problem)

    @property
    def greeting_timeout(self) -> float:
        """This grows with each failure, or stations queueing at a slow hub would all give up."""
        failing_for = max(0.0, self.tried_at - self.turned_away_since)
        return min(GREETING_TIME + failing_for, LONGEST_GREETING_TIME)

    def note_unreachable(self, reason: Reason) -> None:
        self.failure, self.turned_away_since = reason, math.inf
        self.resolver.rotate()

    def note_turned_away(self, reason: Reason, now: float) -> None:
        self.failure, self.turned_away_since = reason, min(self.turned_away_since, self.tried_at)
        wait = min(_RETRY_WAIT_SHARE * (now - self.turned_away_since), LONGEST_RETRY_WAIT)
        self.retry_at = self.tried_at + wait
        self.resolver.rotate()

    def note_ended(self, reason: Reason, has_worked: bool, now: float) -> None:
        if has_worked:
            self.failure, self.false_starts, self.turned_away_since = reason, 0, math.inf
        else:
            self.false_starts += 1
            self.note_turned_away(reason, now)
            self.retry_at = max(self.retry_at, self.tried_at + SHORTEST_CONNECTION)


class HubDialler:
    """Keep `resolve_names` running while it is used, and close it afterwards."""

    def __init__(
        self,
        settings: UplinkForwarder,
        clock: Clock,
        new_session: Callable[[], StationSession],
        count_bytes: Callable[[int], None],
    ) -> None:
        self._hub_states = {hub: _HubState(hub, clock) for hub in settings.remotes}
        self.hubs = list(self._hub_states)
        self._private_key, self._clock = settings.private_key, clock
        self._new_session, self._count_bytes = new_session, count_bytes
        self._context: ssl.SSLContext | None = None
        self._latest: HubConnection | None = None

    async def resolve_names(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for hub_state in self._hub_states.values():
                tasks.create_task(hub_state.resolver.run())

    def problem_of(self, hub: Hub) -> Reason | None:
        """What last went wrong with this hub, unless it has been back since."""
        return self._hub_states[hub].problem

    def doubts(self, connection: HubConnection) -> bool:
        """Whether this connection is likely to be another false start, as those before it were."""
        return (
            self._hub_states[connection.hub].false_starts >= DOUBTED_AFTER
            and not connection.has_worked
        )

    async def first_to_answer(self) -> HubConnection:
        in_order = sorted(self._hub_states.values(), key=lambda hub_state: hub_state.false_starts)
        return await self._race(in_order, is_failback=False)

    async def better_than(self, hub: Hub) -> HubConnection:
        """Connect to a hub that is earlier in the list and can store messages. It may never end."""
        better = list(self._hub_states.values())[: self.hubs.index(hub)]
        return await self._race(better, is_failback=True)

    def note_ended(self, connection: HubConnection, reason: Reason) -> None:
        self._hub_states[connection.hub].note_ended(
            reason, connection.has_worked, self._clock.monotonic()
        )

    def close(self) -> None:
        """Close the connection that was made last, in case its caller has not received it yet."""
        if self._latest:
            self._latest.close()

    async def _race(self, hub_states: Sequence[_HubState], is_failback: bool) -> HubConnection:
        winner: asyncio.Future[HubConnection] = asyncio.Future()

        async def try_one(position: int, hub_state: _HubState) -> None:
            doublings = min(hub_state.false_starts, MOST_DOUBLINGS)
            delay = RETURN_INTERVAL * 2**doublings if is_failback else 0
            await asyncio.sleep(delay + position * HEAD_START)
            connection = await self._keep_trying(hub_state, is_failback)
            if winner.done():
                connection.close()
            else:
                winner.set_result(connection)

        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(try_one(*each)) for each in enumerate(hub_states)]
                await winner
                for task in tasks:
                    task.cancel()
        except BaseException:
            if winner.done() and not winner.cancelled():
                winner.result().close()
            raise
        self._latest = winner.result()
        return self._latest

    async def _keep_trying(self, hub_state: _HubState, is_failback: bool) -> HubConnection:
        waits, now = backoff(), self._clock.monotonic
        while True:
            await asyncio.sleep(hub_state.retry_at - now())
            address = await hub_state.resolver.address()
            hub_state.tried_at = now()
            connection = await self._connect(hub_state, address)
            if connection and await self._greet(hub_state, connection, must_be_keeping=is_failback):
                return connection
            wait = RETURN_INTERVAL if is_failback else next(waits)
            await asyncio.sleep(max(0.05, hub_state.tried_at + wait - now()))

    async def _connect(self, hub_state: _HubState, address: Address) -> HubConnection | None:
        try:
            self._context = self._context or station_context(self._private_key)
            stream = TlsStream(await connect(address, hub_state.hub.source_ip), self._context)
        except OSError as error:
            hub_state.note_unreachable(
                uplink_reasons.cannot_reach_hub(str(address), describe(error))
            )
            return None
        return HubConnection(hub_state.hub, stream, self._clock, self._count_bytes)

    async def _greet(
        self, hub_state: _HubState, connection: HubConnection, must_be_keeping: bool
    ) -> bool:
        try:
            await connection.greet(self._new_session, hub_state.greeting_timeout)
            if must_be_keeping and not connection.session.hub_is_keeping:
                raise ConnectionFailed(uplink_reasons.hub_not_recording_at(connection.hub.address))
        except ConnectionFailed as failure:
            connection.close()
            hub_state.note_turned_away(failure.reason, self._clock.monotonic())
            return False
        except BaseException:
            connection.close()
            raise
        if not self.doubts(connection):
            hub_state.failure = None
        return True
