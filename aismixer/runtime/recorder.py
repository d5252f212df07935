"""Records receptions and history. This module is imported only when `archive` is set.

The relay only appends to a bounded list here. A thread takes that to the disk every few seconds,
and while the disk fails, receptions wait in the list until it is full.
"""

import asyncio
import logging
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress

from aismixer.clock import Clock, Instant
from aismixer.config.storage import ArchiveSettings
from aismixer.core.engine import Reception
from aismixer.health import reasons
from aismixer.health.condition import Condition, Reason, State
from aismixer.health.drops import Drop
from aismixer.health.history import History
from aismixer.health.tracker import HistoryTracker, Tracked
from aismixer.net.component import Component
from aismixer.net.threads import in_thread
from aismixer.operations import NoHistory
from aismixer.storage.archive_writer import Heard, Limits, Usage
from aismixer.storage.store import StorageFault, Store
from aismixer.storage.timekeeping import ClockReading
from aismixer.system import time_sync
from aismixer.text import counted

log = logging.getLogger(__name__)

WRITE_INTERVAL = 4.0
"""A power cut may cost 5 s of receptions, which leaves a second for the write itself."""
HISTORY_INTERVAL = 60.0
WRITE_ROWS = 8192
"""So many waiting receptions are written at once, without waiting for the interval."""
MAX_WAITING = 100_000
MAX_WAITING_BYTES = 16 << 20
SLOW_AFTER = 5.0


class Recorder(Component[ArchiveSettings]):
    """The archive, as the rest of the service sees it."""

    main_total = "recorded"

    def __init__(self, settings: ArchiveSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._store, self._tracker = Store(settings.state_dir), HistoryTracker()
        self._waiting: list[Heard] = []
        self._waiting_rows = self._waiting_bytes = 0
        self._wake = asyncio.Event()
        self._writing = asyncio.Lock()
        self._writing_since: float | None = None
        self._usage: Usage | None = None
        self._fault: Reason | None = None
        self._history_fault: Reason | None = None
        self._history_saved_at = clock.monotonic()

    @property
    def title(self) -> str:
        return "the archive"

    def record(self, heard: Instant, receptions: Sequence[Reception]) -> None:
        if self._waiting_rows >= MAX_WAITING or self._waiting_bytes >= MAX_WAITING_BYTES:
            self.counters.drop(Drop.NOT_RECORDED, len(receptions))
            return
        self._waiting.append((heard.monotonic, receptions))
        self._waiting_rows += len(receptions)
        self._waiting_bytes += _size_of(receptions)
        is_much = self._waiting_rows >= WRITE_ROWS or self._waiting_bytes >= MAX_WAITING_BYTES // 8
        if is_much and self._fault is None:
            self._wake.set()

    def observe(self, everything: Iterable[Tracked]) -> None:
        self._tracker.observe(everything, Instant.now(self.clock))

    async def history(self, name: str | None) -> History:
        try:
            await self._save_history()
            now = self.clock.time()
            return await in_thread(lambda: self._store.read_history(now, name))
        except StorageFault as fault:
            raise NoHistory(f"{fault.reason.text}; {fault.reason.fix}") from None

    async def run(self) -> None:
        while True:
            began = self.clock.monotonic()
            async with self._writing:
                await self._write_some()
                if self._tracker.has_news or began - self._history_saved_at >= HISTORY_INTERVAL:
                    await self._save_history()
            if self._fault or self._waiting_rows < WRITE_ROWS:
                self._wake.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(began + WRITE_INTERVAL - self.clock.monotonic()):
                        await self._wake.wait()

    async def finish(self) -> None:
        await self._writing.acquire()  # It is never released, so `run` writes nothing after this.
        while self._waiting and await self._write_some():
            pass
        await self._save_history()
        await in_thread(self._store.close)

    def close(self) -> None:
        if self._waiting_rows:
            log.warning(
                "the archive closes with %s unwritten", counted(self._waiting_rows, "reception")
            )
        threading.Thread(target=self._store.close, daemon=True).start()

    def queued(self) -> int:
        return self._waiting_rows

    def assess(self, now: float) -> Condition:
        fault, usage = self._fault, self._usage
        if self._writing_since is not None and now - self._writing_since >= SLOW_AFTER:
            fault = reasons.disk_slow(self.settings.address)
        if fault:
            unwritten = reasons.unrecorded(
                fault, self._waiting_rows, self.counters.drops.get(Drop.NOT_RECORDED, 0)
            )
            return Condition(State.DOWN, unwritten)
        if usage is None:
            return Condition(State.STARTING, reasons.STARTING)
        state = State.RECEIVING if self.meter.is_active(now) else State.IDLE
        remark = reasons.archive_remark(
            usage.is_short_of_room, usage.later_version, usage.is_time_certain
        )
        damage = (
            reasons.files_set_aside(usage.set_aside, self.settings.address)
            if usage.set_aside
            else None
        )
        return Condition(
            state,
            reasons.archive_holds(usage.size).with_remark(remark),
            damage or self._history_fault,
        )

    async def _write_some(self) -> bool:
        """Write the oldest of what waits, and tell whether that worked. It also does the upkeep."""
        batches, rows = [], 0
        for batch in self._waiting:
            if rows >= WRITE_ROWS:
                break
            batches.append(batch)
            rows += len(batch[1])
        now, limits = Instant.now(self.clock), Limits(self.settings.keep, self.settings.max_size)

        def write() -> tuple[Usage, int]:
            clock = ClockReading(*now, time_sync.boot_id(), bool(time_sync.is_synchronised()))
            return self._store.write(batches, clock, limits), sum(_size_of(b[1]) for b in batches)

        self._writing_since = now.monotonic
        try:
            self._usage, size = await in_thread(write)
        except StorageFault as fault:
            self._fault = fault.reason
            return False
        finally:
            self._writing_since = None
        del self._waiting[: len(batches)]
        self._waiting_rows, self._waiting_bytes = (
            self._waiting_rows - rows,
            self._waiting_bytes - size,
        )
        self.counters.totals["recorded"] += rows
        self._fault = None
        return True

    async def _save_history(self) -> None:
        unsaved, now = self._tracker.take(), self.clock.time()
        self._history_saved_at = self.clock.monotonic()
        try:
            await in_thread(lambda: self._store.add_history(*unsaved, now))
            self._history_fault = None
        except StorageFault as fault:
            self._tracker.put_back(unsaved)
            self._history_fault = reasons.history_unsaved(fault.reason)


def _size_of(receptions: Sequence[Reception]) -> int:
    return sum([len(text) for sentences, _ in receptions for text in sentences])
