"""Records receptions. This module is imported only when `archive` is set.

The relay only appends to a bounded list here. A thread takes that to the disk every few seconds,
and while the disk fails, receptions wait in the list until it is full.
"""

import asyncio
import logging
import math
import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from aismixer.clock import Clock, Instant
from aismixer.config.storage import ArchiveSettings
from aismixer.core.engine import Reception, Sender
from aismixer.core.message import Message
from aismixer.health import reasons, storage_reasons
from aismixer.health.condition import Condition, Reason, State
from aismixer.health.drops import Drop
from aismixer.health.history import History
from aismixer.health.tracker import Tracked
from aismixer.net.component import Component
from aismixer.net.threads import in_thread
from aismixer.net.waiting import wait_until_set
from aismixer.operations import NoHistory
from aismixer.runtime.history_keeper import HistoryKeeper
from aismixer.runtime.write_queue import Batch, WriteQueue, size_of
from aismixer.storage.archive_writer import Limits, Relayed, Usage
from aismixer.storage.faults import StorageFault
from aismixer.storage.store import Store
from aismixer.system import time_sync
from aismixer.text import counted
from aismixer.uplink.spans import Span

log = logging.getLogger(__name__)

WRITE_INTERVAL = 4.0
"""A power cut may cost 5 s of receptions, which leaves a second for the write itself."""
WRITE_ROWS = 8192
"""Once this many receptions are waiting, they are written without waiting for the interval."""
WRITE_BYTES = 2 << 20
SLOW_AFTER = 5.0
ANSWER_TIME = 20.0
"""The longest that a request for the history waits. `aismixerctl` gives up after 30 s."""

_sender = lru_cache(maxsize=4096)(Sender)


class Recorder(Component[ArchiveSettings]):
    """The archive, as the rest of the service sees it."""

    main_total = "recorded"
    has_finishing = True

    def __init__(self, settings: ArchiveSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._store = Store(settings.state_dir)
        self._history = HistoryKeeper(self._store, clock)
        self._waiting = WriteQueue()
        self._wake, self._has_tried = asyncio.Event(), asyncio.Event()
        self._writing = asyncio.Lock()
        self._writing_since: float | None = None
        self._was_slow = self._is_clock_certain = False
        self._usage: Usage | None = None
        self._fault: Reason | None = None
        self._successor: Recorder | None = None
        self._may_start = asyncio.Event()
        self._may_start.set()

    @property
    def title(self) -> str:
        return "the archive"

    def record(self, heard: Instant, receptions: Sequence[Reception]) -> None:
        if self._waiting.fullness >= 1:
            self.counters.drop(Drop.NOT_RECORDED, len(receptions))
            return
        self._add((heard.monotonic, receptions))

    def is_keeping(self) -> bool:
        """Whether it can take batches from uplinks.

        Stations can send again, so they are refused once the queue is half full. That leaves room
        for our own inputs, which cannot.
        """
        is_healthy = self._store.receipts is not None and self._fault is None
        return is_healthy and self._waiting.fullness < 0.5

    def not_yet_given(self, station: str, span: Span) -> list[Span]:
        """The parts of a station's batch that are neither in the archive nor on their way there."""
        parts = [span]
        for receipts in (self._store.receipts or {}, self._waiting.receipts):
            if spans := receipts.get(station):
                parts = [gap for part in parts for gap in spans.missing(part)]
        return parts

    def record_relayed(self, station: str, span: Span, messages: Sequence[Message]) -> None:
        """Record what an uplink has brought, with its receipt. Ask `is_keeping` first."""
        receptions = [
            (each.sentences, _sender(each.source, each.origin, each.is_time_uncertain))
            for each in messages
        ]
        times = [each.heard.monotonic for each in messages]
        self._add(Relayed(self.clock.monotonic(), receptions, times, (station, span)))

    def unsafe_since(self) -> float:
        if not self._may_start.is_set():  # The recorder that it replaces is still writing.
            return -math.inf
        return self._waiting.since

    def make_safe(self) -> None:
        if self._fault is None:
            self._wake.set()

    def has_room_for_backlog(self) -> bool:
        return self.is_keeping() and self._waiting.fullness < 0.2

    def observe(self, everything: Iterable[Tracked]) -> None:
        self._history.observe(everything, self._is_clock_certain)

    async def history(self, name: str | None) -> History:
        """Raises NoHistory."""
        fault = storage_reasons.disk_slow(self.settings.address)
        if not self._is_hanging(self.clock.monotonic()):
            try:
                async with asyncio.timeout(ANSWER_TIME):
                    await self._has_tried.wait()
                    found = await self._history.read(name)
                unsaved = self._history_unsaved()
                return replace(found, unsaved=unsaved.text if unsaved else None)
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
            successor._may_start.clear()

    async def run(self) -> None:
        await self._may_start.wait()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._write_forever())
            await self._has_tried.wait()  # The first write takes the lock on the folder.
            tasks.create_task(self._history.run(WRITE_INTERVAL))

    async def finish(self) -> None:
        await self._writing.acquire()  # It is never released, so `run` writes nothing after this.
        while await self._write_some() and self._waiting:
            pass
        self.observe(())
        await self._history.finish()
        await in_thread(self._store.close)

    def close(self) -> None:
        if successor := self._successor:
            successor._waiting.put_first(self._waiting)
            self._history.hand_over_to(successor._history)
            successor._may_start.set()
        elif self._waiting.rows:
            unwritten = counted(self._waiting.rows, "reception")
            log.warning("the archive closes with %s unwritten", unwritten)
        threading.Thread(target=self._store.close, daemon=True).start()

    def queued(self) -> int:
        return self._waiting.rows

    def assess(self, now: float) -> Condition:
        usage, folder = self._usage, self.settings.address
        if fault := self._present_fault(now):
            lost = self.counters.drops.get(Drop.NOT_RECORDED, 0)
            return Condition(
                State.DOWN, storage_reasons.unrecorded(fault, self._waiting.rows, lost)
            )
        if usage is None:
            return Condition(State.STARTING, reasons.STARTING)
        state = State.RECEIVING if self.meter.is_active(now) else State.IDLE
        damage = (
            storage_reasons.files_set_aside(usage.set_aside, folder) if usage.set_aside else None
        )
        return Condition(
            state,
            storage_reasons.archive_holds(usage.size).with_remark(_remark_on(usage)),
            damage or self._history_unsaved(),
        )

    def refresh(self) -> None:
        was_down = self.status.is_down
        super().refresh()
        if not was_down and (fault := self._present_fault(self.clock.monotonic())):
            self.status.cause = fault  # The counts at an outage's start would mislead later.

    def _add(self, batch: Batch) -> None:
        self._waiting.add(batch)
        is_enough_to_write = self._waiting.rows >= WRITE_ROWS or self._waiting.size >= WRITE_BYTES
        if is_enough_to_write and not self._writing.locked():
            self.make_safe()

    def _present_fault(self, now: float) -> Reason | None:
        if self._is_hanging(now) or (self._was_slow and not self._fault):
            return storage_reasons.disk_slow(self.settings.address)
        return self._fault

    def _history_unsaved(self) -> Reason | None:
        fault = self._history.fault
        return storage_reasons.history_unsaved(self._fault or fault) if fault else None

    def _is_hanging(self, now: float) -> bool:
        return self._writing_since is not None and now - self._writing_since >= SLOW_AFTER

    async def _write_forever(self) -> None:
        while True:
            began = self.clock.monotonic()
            self._wake.clear()
            async with self._writing:
                await self._write_some()
            if self._fault or self._waiting.rows < WRITE_ROWS:
                await wait_until_set(self._wake, began + WRITE_INTERVAL - self.clock.monotonic())

    async def _write_some(self) -> bool:
        """Write the oldest of what waits, and tell whether that worked. It also does the upkeep."""
        batches = self._waiting.oldest(WRITE_ROWS)
        limits = Limits(self.settings.keep, self.settings.max_size)

        def write() -> tuple[Usage, int]:
            clock = time_sync.read_clocks(self.clock)
            self._is_clock_certain = clock.is_certain
            return self._store.write(batches, clock, limits), size_of(batches)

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
        self.counters.totals["recorded"] += self._waiting.remove(batches, size)
        if self._fault:
            self._fault = None
            self._history.note_disk_is_back()
        return True


def _remark_on(usage: Usage) -> Reason | None:
    """The first of what is worth knowing about an archive that works."""
    if usage.is_short_of_room:
        return storage_reasons.DISK_LOW
    if usage.later_version:
        return storage_reasons.later_files(usage.later_version)
    return None if usage.is_time_certain else storage_reasons.TIME_UNCERTAIN
