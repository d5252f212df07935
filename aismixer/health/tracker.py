"""Follows statuses and counters, and turns what happens to them into entries for the history."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from aismixer.clock import Instant
from aismixer.health.condition import Reason
from aismixer.health.counters import Counters
from aismixer.health.drops import DropClass
from aismixer.health.history import HOUR, HourlyCount, Name, StoredOutage
from aismixer.health.status import Outage, Status

MAX_UNSAVED = 50_000
"""Entries of each kind that wait for a disk. Beyond this, the oldest are forgotten."""


class Tracked(NamedTuple):
    """Something that has a history, and the count of its messages so far."""

    name: Name
    status: Status
    messages: int = 0
    counters: Counters | None = None


class Unsaved(NamedTuple):
    """What has happened since the history was last saved."""

    counts: list[HourlyCount]
    outages: list[StoredOutage]


@dataclass
class _Seen:
    at: float
    messages: int
    lost: int
    last_outage: Outage | None
    outage_began: tuple[float, float] | None = None
    """When the latest outage began, on both clocks. The Unix time names it in the history."""


class HistoryTracker:
    """Give it everything that has a history about once a second, and `take` what it has found."""

    def __init__(self) -> None:
        self.has_news = False
        """Whether an outage has begun or ended since the last `take`."""
        self._seen: dict[Status, _Seen] = {}
        self._counts: dict[tuple[Name, int], HourlyCount] = {}
        self._outages: dict[tuple[Name, float], StoredOutage] = {}

    def observe(self, everything: Iterable[Tracked], now: Instant) -> None:
        before, self._seen = self._seen, {}
        for each in everything:
            lost, status = _lost(each.counters), each.status
            seen = before.get(status) or _Seen(
                now.monotonic, each.messages, lost, status.last_outage
            )
            watched = now.monotonic - seen.at
            hour = int(now.unix // HOUR * HOUR)
            self._add(
                HourlyCount(
                    *each.name, hour, each.messages - seen.messages, lost - seen.lost, watched
                )
            )
            if (outage := status.last_outage) and outage is not seen.last_outage:
                self._note(each.name, seen, outage.cause, outage.began, outage.ended, now)
            if status.is_down:
                self._note(each.name, seen, status.cause, status.since, None, now)
            seen.at, seen.messages, seen.lost = now.monotonic, each.messages, lost
            seen.last_outage = status.last_outage
            self._seen[status] = seen

    def take(self) -> Unsaved:
        unsaved = Unsaved(list(self._counts.values()), list(self._outages.values()))
        self._counts, self._outages, self.has_news = {}, {}, False
        return unsaved

    def put_back(self, unsaved: Unsaved) -> None:
        """Take back what could not be saved."""
        newer = self.take()
        for count in (*unsaved.counts, *newer.counts):
            self._add(count)
        for outage in (*unsaved.outages, *newer.outages):
            self._keep(outage)

    def _note(
        self,
        name: Name,
        seen: _Seen,
        cause: Reason,
        began: float,
        ended: float | None,
        now: Instant,
    ) -> None:
        if seen.outage_began is None or seen.outage_began[0] != began:
            seen.outage_began = began, round(now.unix - (now.monotonic - began), 1)
            self.has_news = True
        self.has_news |= ended is not None
        start = seen.outage_began[1]
        end = round(start + (now.monotonic if ended is None else ended) - began, 1)
        self._keep(StoredOutage(*name, start, end, ended is not None, cause.code, cause.text))

    def _add(self, count: HourlyCount) -> None:
        total = self._counts.setdefault((Name(count.role, count.name), count.hour), count)
        if total is not count:
            total.messages += count.messages
            total.lost += count.lost
            total.watched += count.watched
        elif len(self._counts) > MAX_UNSAVED:
            del self._counts[next(iter(self._counts))]

    def _keep(self, outage: StoredOutage) -> None:
        self._outages[Name(outage.role, outage.name), outage.began] = outage
        if len(self._outages) > MAX_UNSAVED:
            del self._outages[next(iter(self._outages))]


def _lost(counters: Counters | None) -> int:
    drops = counters.drops.items() if counters else ()
    return sum(count for drop, count in drops if drop.drop_class is DropClass.LOST)
