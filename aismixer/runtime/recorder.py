"""Records receptions and history. This module is imported only when `archive` is set.

The relay only appends to a bounded list here. A thread takes that to the disk every few seconds,
and while the disk fails, receptions wait in the list until it is full. The history is saved and
read by a task of its own, so that a long query never delays a reception.
"""

import asyncio
import logging
import math
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from aismixer.clock import Clock, Instant
from aismixer.config.storage import ArchiveSettings
from aismixer.core.engine import Reception
from aismixer.health import reasons
from aismixer.health.condition import Condition, Reason, State
from aismixer.health.drops import Drop
from aismixer.health.history import CLOCK, History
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
WRITE_ROWS = 8192
"""So many waiting receptions are written at once, without waiting for the interval."""
MAX_WAITING = 100_000
MAX_WAITING_BYTES = 16 << 20
SLOW_AFTER = 5.0

HISTORY_INTERVAL = 60.0
NEWS_INTERVAL = 15.0
"""An outage is saved sooner than counts, but not so often that a flapping link wears the disk."""
ANSWER_TIME = 20.0
"""The longest that a request for the history waits. `aismixerctl` gives up after 30 s."""
MAX_NAMES = 20_000
"""In one answer. Feeders name themselves, so nothing else bounds the names in the history."""


class Recorder(Component[ArchiveSettings]):
    """The archive, as the rest of the service sees it."""

    main_total = "recorded"

    def __init__(self, settings: ArchiveSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._store, self._tracker = Store(settings.state_dir), HistoryTracker(Instant.now(clock))
        self._waiting: list[Heard] = []
        self._waiting_rows = self._waiting_bytes = 0
        self._wake, self._has_tried = asyncio.Event(), asyncio.Event()
        self._writing, self._using_history = asyncio.Lock(), asyncio.Lock()
        self._writing_since: float | None = None
        self._was_slow = self._is_clock_certain = False
        self._usage: Usage | None = None
        self._fault: Reason | None = None
        self._history_fault: Reason | None = None
        self._history_saved_at = -math.inf
        self._successor: Recorder | None = None
        self._has_its_turn = asyncio.Event()
        self._has_its_turn.set()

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
        self._tracker.observe(everything, Instant.now(self.clock), self._is_clock_certain)

    async def history(self, name: str | None) -> History:
        """Raises NoHistory."""
        fault = reasons.disk_slow(self.settings.address)
        if not self._is_hanging(self.clock.monotonic()):
            try:
                async with asyncio.timeout(ANSWER_TIME):
                    await self._has_tried.wait()
                    async with self._using_history:
                        await self._save_history()
                        found = await in_thread(lambda: self._read_history(name))
                return replace(found, unsaved=self._history_fault and self._history_fault.text)
            except StorageFault as error:
                fault = self._fault or error.reason  # The archive's fault is the root cause.
            except TimeoutError:
                pass
        raise NoHistory(f"{fault.text}; {fault.fix}")

    def hand_over_to(self, successor: "Recorder | None") -> None:
        """Called when a reload replaces or removes it, before its successor has begun to run.

        Two paths may lead to one folder, so the successor waits until this one has closed. It is
        then given whatever could not be written, as a bad disk is a likely reason for the change.
        """
        self.observe(())
        self._successor = successor
        if successor:
            successor._has_its_turn.clear()

    async def run(self) -> None:
        await self._has_its_turn.wait()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._write_forever())
            tasks.create_task(self._save_history_forever())

    async def finish(self) -> None:
        # The locks are never released, so `run` writes nothing after this.
        await self._writing.acquire()
        while await self._write_some() and self._waiting:
            pass
        self.observe(())
        await self._using_history.acquire()
        await self._save_history()
        await in_thread(self._store.close)

    def close(self) -> None:
        if successor := self._successor:
            successor._waiting[:0] = self._waiting
            successor._waiting_rows += self._waiting_rows
            successor._waiting_bytes += self._waiting_bytes
            if self._history_fault:
                successor._tracker.put_back(self._tracker.take())
            successor._has_its_turn.set()
        elif self._waiting_rows:
            unwritten = counted(self._waiting_rows, "reception")
            log.warning("the archive closes with %s unwritten", unwritten)
        threading.Thread(target=self._store.close, daemon=True).start()

    def queued(self) -> int:
        return self._waiting_rows

    def assess(self, now: float) -> Condition:
        usage, folder = self._usage, self.settings.address
        if fault := self._present_fault(now):
            lost = self.counters.drops.get(Drop.NOT_RECORDED, 0)
            return Condition(State.DOWN, reasons.unrecorded(fault, self._waiting_rows, lost))
        if usage is None:
            return Condition(State.STARTING, reasons.STARTING)
        state = State.RECEIVING if self.meter.is_active(now) else State.IDLE
        damage = reasons.files_set_aside(usage.set_aside, folder) if usage.set_aside else None
        return Condition(
            state,
            reasons.archive_holds(usage.size).with_remark(_remark_on(usage)),
            damage or self._history_fault,
        )

    def refresh(self) -> None:
        was_down = self.status.is_down
        super().refresh()
        if not was_down and (fault := self._present_fault(self.clock.monotonic())):
            self.status.cause = fault  # The counts at an outage's start would mislead later.

    def _present_fault(self, now: float) -> Reason | None:
        if self._is_hanging(now) or (self._was_slow and not self._fault):
            return reasons.disk_slow(self.settings.address)
        return self._fault

    def _is_hanging(self, now: float) -> bool:
        return self._writing_since is not None and now - self._writing_since >= SLOW_AFTER

    async def _write_forever(self) -> None:
        while True:
            began = self.clock.monotonic()
            async with self._writing:
                await self._write_some()
            if self._fault or self._waiting_rows < WRITE_ROWS:
                self._wake.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(began + WRITE_INTERVAL - self.clock.monotonic()):
                        await self._wake.wait()

    async def _write_some(self) -> bool:
        """Write the oldest of what waits, and tell whether that worked. It also does the upkeep."""
        batches, rows = [], 0
        for batch in self._waiting:
            if rows >= WRITE_ROWS:
                break
            batches.append(batch)
            rows += len(batch[1])
        limits = Limits(self.settings.keep, self.settings.max_size)

        def write() -> tuple[Usage, int]:
            # In the other order, a time read just before the clock is set would count as certain.
            is_synchronised = bool(time_sync.is_synchronised())
            clock = ClockReading(*Instant.now(self.clock), time_sync.boot_id(), is_synchronised)
            self._is_clock_certain = clock.is_certain
            return self._store.write(batches, clock, limits), sum(_size_of(b[1]) for b in batches)

        self._writing_since = self.clock.monotonic()
        try:
            self._usage, size = await in_thread(write)
        except StorageFault as fault:
            self._fault = fault.reason
            return False
        finally:
            # A slow disk stays down until a write is quick, or each write would be a new outage.
            self._was_slow, self._writing_since = self._is_hanging(self.clock.monotonic()), None
            self._has_tried.set()
        del self._waiting[: len(batches)]
        self._waiting_rows -= rows
        self._waiting_bytes -= size
        self.counters.totals["recorded"] += rows
        if self._fault:
            self._fault = self._history_fault = None
            self._history_saved_at = -math.inf
        return True

    async def _save_history_forever(self) -> None:
        await self._has_tried.wait()  # The first write takes the lock on the folder.
        while True:
            await asyncio.sleep(WRITE_INTERVAL)
            is_urgent = self._tracker.has_news or self._history_fault
            interval = NEWS_INTERVAL if is_urgent else HISTORY_INTERVAL
            if self.clock.monotonic() - self._history_saved_at >= interval:
                async with self._using_history:
                    await self._save_history()

    async def _save_history(self) -> None:
        entries, now = self._tracker.take(), self.clock.time()
        counts, outages = list(entries.counts.values()), list(entries.outages.values())
        self._history_saved_at = self.clock.monotonic()
        try:
            await in_thread(lambda: self._store.add_history(counts, outages, now))
            self._history_fault = None
        except StorageFault as fault:
            self._tracker.put_back(entries)
            self._history_fault = reasons.history_unsaved(self._fault or fault.reason)

    def _read_history(self, name: str | None) -> History:
        """This blocks. It leaves out the entries that were withdrawn."""
        now = self.clock.time()
        found, of_clock = (self._store.read_history(now, each) for each in (name, CLOCK.name))
        feeders_last = sorted(found.availability, key=lambda each: each.role == "feeder")
        return History(
            feeders_last[:MAX_NAMES],
            [each for each in found.outages if not each.is_empty and each.role != CLOCK.role],
            [replace(h, watched=round(h.watched, 1)) for h in found.hours if not h.is_empty],
            [each for each in of_clock.outages if not each.is_empty],
        )


def _remark_on(usage: Usage) -> Reason | None:
    """The first of what is worth knowing about an archive that works."""
    if usage.is_short_of_room:
        return reasons.DISK_LOW
    if usage.later_version:
        return reasons.later_files(usage.later_version)
    return None if usage.is_time_certain else reasons.TIME_UNCERTAIN


def _size_of(receptions: Sequence[Reception]) -> int:
    return sum([len(text) for sentences, _ in receptions for text in sentences])
