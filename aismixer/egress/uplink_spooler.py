"""Writes a station's send buffer to its spool, and reads the backlog back, in threads.

The relay only adds to the buffer, which is in memory. While the disk fails, messages stay there.
"""

import asyncio
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from secrets import randbits
from typing import TypeVar

from aismixer.clock import Clock
from aismixer.config.uplink import UplinkForwarder
from aismixer.health import storage_reasons
from aismixer.health.condition import Reason
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.net.threads import in_thread
from aismixer.net.waiting import wait_until_set
from aismixer.storage.faults import StorageFault
from aismixer.storage.spool import Spool
from aismixer.system import time_sync
from aismixer.uplink.data_use import DataUse, day_of
from aismixer.uplink.frames import Welcome
from aismixer.uplink.records import Batch
from aismixer.uplink.send_buffer import SAVED_AT_ONCE, SendBuffer
from aismixer.uplink.spans import STREAM_BITS, Spans
from aismixer.uplink.timing import milliseconds
from aismixer.uplink.wall_clock import WallClock

WRITE_INTERVAL = 4.0
"""A power cut may cost 5 s of messages, which leaves a second for the write itself."""
IDLE_WRITE_INTERVAL = 600.0
"""How often the spool is written while there are no messages, to save the count of bytes used."""
SLOW_AFTER = 5.0
READ_TIME = 20.0
"""How long to wait for a read from the disk, before sending the backlog in memory instead."""
UNREADABLE_FOR = 15.0
"""How long a failed read is reported. While a hub is connected, it is retried well within this."""
HAND_OVER_TIME = 8.0
"""At a reload, the forwarder that we replace may keep the spool's lock for this long."""
_HAND_OVER_POLL = 0.25

T = TypeVar("T")


class Spooler:
    """One uplink's send buffer, with the spool behind it."""

    def __init__(
        self, settings: Callable[[], UplinkForwarder], clock: Clock, counters: Counters
    ) -> None:
        self.buffer = SendBuffer(randbits(STREAM_BITS), randbits(STREAM_BITS), counters)
        self._settings, self._clock, self._counters = settings, clock, counters
        self._spool = Spool(settings().spool_file)
        self._in_use, self._wake = asyncio.Lock(), asyncio.Event()
        self._fault: Reason | None = None
        self._read_fault: tuple[float, Reason] | None = None
        self._busy_since: float | None = None
        self._was_slow = False
        self._reading: asyncio.Task[Batch | None] | None = None
        self._began_at, self._written_at = clock.monotonic(), -math.inf
        self._wall_clock = WallClock(time_sync.boot_id(), 0, is_certain=False)
        self._stored_use = self._new_use = DataUse()

    @property
    def data_use(self) -> DataUse:
        return self._stored_use.after(self._new_use.on(self._today), self._wall_clock.is_certain)

    def count_bytes(self, count: int) -> None:
        self._counters.totals["bytes"] += count
        self._new_use = self._new_use.on(self._today).plus(count)

    def fault(self, now: float) -> Reason | None:
        """Why messages are held only in memory, if they are."""
        if self._is_hanging(now) or (self._was_slow and not self._fault):
            return storage_reasons.disk_slow(str(self._settings().state_dir))
        if self._read_fault and now - self._read_fault[0] < UNREADABLE_FOR:
            return self._fault or self._read_fault[1]
        return None if self._is_awaiting_hand_over(now) else self._fault

    def learn_time(self, welcome: Welcome, now: float) -> None:
        if welcome.is_time_certain and not self._wall_clock.is_certain:
            offset = welcome.unix_time - milliseconds(now)
            self._wall_clock = self._wall_clock._replace(offset=offset, is_certain=True)
            self._written_at = -math.inf

    def write_soon(self) -> None:
        """Write now, and not at the end of the interval."""
        if self._fault is None:
            self._wake.set()

    async def run(self) -> None:
        while True:
            began = self._clock.monotonic()
            self._wake.clear()
            async with self._in_use:
                await self._write_if_due(began)
            if self._fault or self.buffer.unsaved < SAVED_AT_ONCE:
                interval = _HAND_OVER_POLL if self._is_awaiting_hand_over(began) else WRITE_INTERVAL
                await wait_until_set(self._wake, began + interval - self._clock.monotonic())

    async def oldest(self, skip: Callable[[], Spans], limit: int) -> Batch | None:
        """The next batch of the backlog. It is one from memory if the disk has none to give."""
        is_free = self._reading is None or self._reading.done()
        if self.buffer.on_disk and is_free and not self._is_hanging(self._clock.monotonic()):
            # A read that hangs is left to itself, and keeps its hold on the spool until it ends.
            self._reading = asyncio.create_task(self._read(skip, limit))
            with suppress(TimeoutError):
                async with asyncio.timeout(READ_TIME):
                    if batch := await asyncio.shield(self._reading):
                        return batch
        return self.buffer.unsaved_backlog(skip(), limit)

    async def finish(self) -> None:
        await self._in_use.acquire()  # It is never released, so `run` writes nothing after this.
        await self._write()
        while self._fault is None and self.buffer.unsaved:
            await self._write()
        await in_thread(self._spool.close)

    def close(self) -> None:
        if self._reading:
            self._reading.cancel()
        threading.Thread(target=self._spool.close, daemon=True).start()

    @property
    def _today(self) -> int:
        clock = self._wall_clock
        if clock.is_certain:
            return day_of(self._clock.monotonic() + clock.offset / 1000)
        return day_of(self._clock.time())

    def _is_hanging(self, now: float) -> bool:
        return self._busy_since is not None and now - self._busy_since >= SLOW_AFTER

    def _is_awaiting_hand_over(self, now: float) -> bool:
        is_in_use = self._fault is not None and self._fault.code == storage_reasons.IN_USE
        return is_in_use and now - self._began_at < HAND_OVER_TIME

    async def _write_if_due(self, now: float) -> None:
        is_old = now - self._written_at >= IDLE_WRITE_INTERVAL
        is_failing = self._fault or self._was_slow
        if is_old or is_failing or self.buffer.has_changes or self._has_learned_the_time():
            await self._write()

    def _has_learned_the_time(self) -> bool:
        before = self._wall_clock
        self._read_clock()
        return self._wall_clock.is_certain and not before.is_certain

    def _read_clock(self) -> None:
        now = time_sync.read_clocks(self._clock)
        reading = WallClock(now.boot_id, now.offset, now.is_certain)
        self._wall_clock = self._wall_clock.updated(reading)

    async def _read(self, skip: Callable[[], Spans], limit: int) -> Batch | None:
        async with self._in_use:
            skipped, clock, batch = skip(), self._wall_clock, None
            try:
                batch = await self._on_disk(lambda: self._spool.oldest(skipped, limit, clock))
                self._read_fault = None
            except StorageFault as fault:
                self._read_fault = self._clock.monotonic(), fault.reason
            if batch is None:
                self._written_at = -math.inf  # Messages may have gone, and a write counts them.
            return batch

    async def _write(self) -> None:
        self._read_clock()
        settings, clock = self._settings(), self._wall_clock
        changes, used = self.buffer.changes(), self._new_use.on(self._today)
        began = self._clock.monotonic()
        try:
            written = await self._on_disk(
                lambda: self._spool.write(changes, used, clock, settings.spool.max_size)
            )
        except StorageFault as fault:
            self._fault = fault.reason
            return
        # A slow disk stays a fault until a write is quick, or each write would be a new one.
        self._was_slow = self._clock.monotonic() - began >= SLOW_AFTER
        self._fault = (
            None if written.had_room else storage_reasons.disk_full(str(settings.state_dir))
        )
        self.buffer.saved(
            changes if written.had_room else changes._replace(batches=[]), written.held
        )
        self._counters.drop(Drop.SPOOL_FULL, written.dropped)
        self._counters.drop(Drop.SPOOL_DAMAGED, written.unreadable)
        self._written_at, self._stored_use = self._clock.monotonic(), written.data_use
        self._new_use = self._new_use.less(used)

    async def _on_disk(self, call: Callable[[], T]) -> T:
        self._busy_since = self._clock.monotonic()
        try:
            return await in_thread(call)
        finally:
            self._busy_since = None
