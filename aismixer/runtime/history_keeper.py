"""Takes the history of a running service to the disk, and reads it back."""

import asyncio
import math
from collections.abc import Iterable
from dataclasses import replace

from aismixer.clock import Clock, Instant
from aismixer.health.condition import Reason
from aismixer.health.history import CLOCK, History
from aismixer.health.tracker import HistoryTracker, Tracked
from aismixer.net.threads import in_thread
from aismixer.storage.faults import StorageFault
from aismixer.storage.store import Store

SAVE_INTERVAL = 60.0
NEWS_INTERVAL = 15.0
"""An outage is saved sooner than counts, but not so often that a flapping link wears the disk."""
MAX_NAMES = 20_000
"""The most names in one answer. Feeders name themselves, so nothing else bounds their number."""


class HistoryKeeper:
    """Saves the history from a task of its own, so that a long query never delays a reception."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self.fault: Reason | None = None
        """Why the last save failed, if it did."""
        self._store, self._clock = store, clock
        self._tracker = HistoryTracker(Instant.now(clock))
        self._in_use = asyncio.Lock()
        self._saved_at = -math.inf

    def observe(self, everything: Iterable[Tracked], is_clock_certain: bool) -> None:
        self._tracker.observe(everything, Instant.now(self._clock), is_clock_certain)

    async def run(self, poll_interval: float) -> None:
        while True:
            await asyncio.sleep(poll_interval)
            interval = NEWS_INTERVAL if self._tracker.has_news or self.fault else SAVE_INTERVAL
            if self._clock.monotonic() - self._saved_at >= interval:
                async with self._in_use:
                    await self._save()

    async def read(self, name: str | None) -> History:
        """Raises StorageFault."""
        async with self._in_use:
            await self._save()
            return await in_thread(lambda: self._read(name))

    def note_disk_is_back(self) -> None:
        self.fault, self._saved_at = None, -math.inf

    async def finish(self) -> None:
        await self._in_use.acquire()  # It is never released, so `run` saves nothing after this.
        await self._save()

    def hand_over_to(self, successor: "HistoryKeeper") -> None:
        """Pass the entries that could not be saved to the keeper that replaces this one."""
        if self.fault:
            successor._tracker.put_back(self._tracker.take())

    async def _save(self) -> None:
        entries, now = self._tracker.take(), self._clock.time()
        counts, outages = list(entries.counts.values()), list(entries.outages.values())
        self._saved_at = self._clock.monotonic()
        try:
            await in_thread(lambda: self._store.add_history(counts, outages, now))
            self.fault = None
        except StorageFault as fault:
            self._tracker.put_back(entries)
            self.fault = fault.reason

    def _read(self, name: str | None) -> History:
        """This blocks. It leaves out the entries that were withdrawn."""
        now = self._clock.time()
        found, of_clock = (self._store.read_history(now, each) for each in (name, CLOCK.name))
        feeders_last = sorted(found.availability, key=lambda each: each.role == "feeder")
        return History(
            feeders_last[:MAX_NAMES],
            [each for each in found.outages if not each.is_empty and each.role != CLOCK.role],
            [replace(h, watched=round(h.watched, 1)) for h in found.hours if not h.is_empty],
            [each for each in of_clock.outages if not each.is_empty],
        )
