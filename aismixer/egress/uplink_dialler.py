"""Finds a station a hub: the first in its list that answers, and later a better one.

A greeting does not show that a hub works. One that has welcomed us and then failed at once is
tried after the others, and is returned to more slowly each time that it does so.
"""

import asyncio
import math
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
from aismixer.net.sockets import Address, describe
from aismixer.net.tls_stream import TlsStream
from aismixer.uplink.station import StationSession

HEAD_START = 1.5
"""Each hub is tried this much earlier than the next in the list, and then goes on being tried."""
RETURN_INTERVAL = 10.0
"""How often a better hub is tried while another is in use."""
MOST_DOUBLINGS = 6
GREETING_TIME, LONGEST_GREETING_TIME = 8.0, 60.0
SHORTEST_CONNECTION = 1.0
LONGEST_REST = 120.0
"""A handshake costs 3 kB. So the longer a hub has turned us away, the less often we ask."""
_REST_SHARE = 0.05
DOUBTED_AFTER = 3
"""After so many false starts in a row, a connection counts only once it has been seen to work."""


class _Contact:
    """One hub of the list, and how our tries to reach it have gone."""

    def __init__(self, hub: Hub, clock: Clock) -> None:
        self.hub, self.resolver = hub, Resolver(hub, clock)
        self.failure: Reason | None = None
        self.false_starts = 0
        """How many connections in a row have been welcomed, and have ended before they worked."""
        self.tried_at = self.rests_until = -math.inf
        self.turned_away_since = math.inf

    @property
    def problem(self) -> Reason | None:
        return self.failure or (None if self.resolver.current else self.resolver.problem)

    @property
    def patience(self) -> float:
        """For a greeting. It grows, or a crowd at a slow hub would give up before its turn."""
        failing_for = max(0.0, self.tried_at - self.turned_away_since)
        return min(GREETING_TIME + failing_for, LONGEST_GREETING_TIME)

    def note_unreachable(self, reason: Reason) -> None:
        self.failure, self.turned_away_since = reason, math.inf
        self.resolver.rotate()

    def note_turned_away(self, reason: Reason, now: float) -> None:
        self.failure, self.turned_away_since = reason, min(self.turned_away_since, self.tried_at)
        rest = min(_REST_SHARE * (now - self.turned_away_since), LONGEST_REST)
        self.rests_until = self.tried_at + rest
        self.resolver.rotate()

    def note_ended(self, reason: Reason, has_worked: bool, now: float) -> None:
        if has_worked:
            self.failure, self.false_starts, self.turned_away_since = reason, 0, math.inf
        else:
            self.false_starts += 1
            self.note_turned_away(reason, now)
            self.rests_until = max(self.rests_until, self.tried_at + SHORTEST_CONNECTION)


class HubDialler:
    """Keep `resolve_names` running while it is used, and close it afterwards."""

    def __init__(
        self,
        settings: UplinkForwarder,
        clock: Clock,
        new_session: Callable[[], StationSession],
        count_bytes: Callable[[int], None],
    ) -> None:
        self._contacts = {hub: _Contact(hub, clock) for hub in settings.remotes}
        self.hubs = list(self._contacts)
        self._private_key, self._clock = settings.private_key, clock
        self._new_session, self._count_bytes = new_session, count_bytes
        self._context: ssl.SSLContext | None = None
        self._latest: Line | None = None

    async def resolve_names(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for contact in self._contacts.values():
                tasks.create_task(contact.resolver.run())

    def problem_of(self, hub: Hub) -> Reason | None:
        """What last went wrong with this hub, unless it has been back since."""
        return self._contacts[hub].problem

    def doubts(self, line: Line) -> bool:
        """Whether this line is likely to end at once, as those before it did."""
        return self._contacts[line.hub].false_starts >= DOUBTED_AFTER and not line.has_worked

    async def first_to_answer(self) -> Line:
        in_order = sorted(self._contacts.values(), key=lambda contact: contact.false_starts)
        return await self._race(in_order, is_return=False)

    async def better_than(self, hub: Hub) -> Line:
        """A line to a hub that comes before this one and is well. It may never return."""
        better = list(self._contacts.values())[: self.hubs.index(hub)]
        return await self._race(better, is_return=True)

    def note_ended(self, line: Line, reason: Reason) -> None:
        self._contacts[line.hub].note_ended(reason, line.has_worked, self._clock.monotonic())

    def close(self) -> None:
        """Closes the line that was found last, which its caller may not have taken up yet."""
        if self._latest:
            self._latest.close()

    async def _race(self, contacts: Sequence[_Contact], is_return: bool) -> Line:
        winner: asyncio.Future[Line] = asyncio.Future()

        async def try_one(position: int, contact: _Contact) -> None:
            doublings = min(contact.false_starts, MOST_DOUBLINGS)
            delay = RETURN_INTERVAL * 2**doublings if is_return else 0
            await asyncio.sleep(delay + position * HEAD_START)
            line = await self._keep_trying(contact, is_return)
            if winner.done():
                line.close()
            else:
                winner.set_result(line)

        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(try_one(*each)) for each in enumerate(contacts)]
                await winner
                for task in tasks:
                    task.cancel()
        except BaseException:
            if winner.done() and not winner.cancelled():
                winner.result().close()
            raise
        self._latest = winner.result()
        return self._latest

    async def _keep_trying(self, contact: _Contact, is_return: bool) -> Line:
        waits, now = backoff(), self._clock.monotonic
        while True:
            await asyncio.sleep(contact.rests_until - now())
            address = await contact.resolver.address()
            contact.tried_at = now()
            line = await self._connect(contact, address)
            if line and await self._greet(contact, line, must_be_keeping=is_return):
                return line
            wait = RETURN_INTERVAL if is_return else next(waits)
            await asyncio.sleep(max(0.05, contact.tried_at + wait - now()))

    async def _connect(self, contact: _Contact, address: Address) -> Line | None:
        try:
            self._context = self._context or station_context(self._private_key)
            stream = TlsStream(await connect(address, contact.hub.source_ip), self._context)
        except OSError as error:
            contact.note_unreachable(uplink_reasons.cannot_reach_hub(str(address), describe(error)))
            return None
        return Line(contact.hub, stream, self._clock, self._count_bytes)

    async def _greet(self, contact: _Contact, line: Line, must_be_keeping: bool) -> bool:
        try:
            await line.greet(self._new_session, contact.patience)
            if must_be_keeping and not line.session.hub_is_keeping:
                raise LineFailed(uplink_reasons.hub_not_keeping_at(line.hub.address))
        except LineFailed as failure:
            line.close()
            contact.note_turned_away(failure.reason, self._clock.monotonic())
            return False
        except BaseException:
            line.close()
            raise
        if not self.doubts(line):
            contact.failure = None
        return True
