"""Gives a station's connection the next batch of the backlog, whenever the hub has room for one."""

import asyncio
import math
from collections.abc import Callable
from itertools import takewhile

from aismixer.clock import Clock
from aismixer.egress.uplink_connection import HubConnection
from aismixer.egress.uplink_spooler import Spooler
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.uplink.records import Batch
from aismixer.uplink.timing import milliseconds


class BacklogSender:
    """It runs as a task of its own, so that live messages never wait for the disk."""

    def __init__(
        self,
        spooler: Spooler,
        connection: Callable[[], HubConnection | None],
        max_age: float | None,
        clock: Clock,
        counters: Counters,
    ) -> None:
        self._spooler, self._buffer, self._connection = spooler, spooler.buffer, connection
        self._max_age, self._clock, self._counters = max_age, clock, counters
        self._is_wanted = asyncio.Event()

    def wake(self) -> None:
        self._is_wanted.set()

    def drop_expired_recent(self) -> None:
        """Drop the recent messages that are past `max_age`, before a new connection sends them."""
        first, end = self._buffer.recent.first, self._buffer.recent.end
        while first < end:
            batch = self._buffer.recent_batch(first)
            self._drop_start(batch, self._oldest_allowed())
            first = batch.span.end

    async def run(self) -> None:
        while True:
            await self._is_wanted.wait()
            self._is_wanted.clear()
            while (connection := self._connection()) and connection.session.wants_backlog:
                await self._send_oldest(connection)

    async def _send_oldest(self, connection: HubConnection) -> None:
        batch = await self._spooler.oldest(
            connection.session.skip, connection.session.backlog_batch_size
        )
        if batch:
            # One reading of the clock serves both steps, so that the batch cannot end up empty.
            oldest = self._oldest_allowed()
            if self._drop_start(batch, oldest):
                await asyncio.sleep(0)
                return
            fresh = takewhile(lambda record: record.heard >= oldest, batch.records)
            batch = batch._replace(records=list(fresh))
        connection.session.send_backlog(batch, self._clock.monotonic())
        connection.stream.wake()

    def _drop_start(self, batch: Batch, oldest: float) -> bool:
        """Drop its first messages that were heard before `oldest`, and tell whether it had any."""
        expired = list(takewhile(lambda record: record.heard < oldest, batch.records))
        if expired:
            dropped = self._buffer.release(batch._replace(records=expired).span)
            self._counters.drop(Drop.TOO_OLD, sum(span.size for span in dropped))
        return bool(expired)

    def _oldest_allowed(self) -> float:
        return milliseconds(self._clock.monotonic() - self._max_age) if self._max_age else -math.inf
