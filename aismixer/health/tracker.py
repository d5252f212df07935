"""Follows statuses and counters, and turns what happens to them into entries for the history.

A Raspberry Pi starts with a wrong clock. So until the clock is known to be right, entries are
provisional: when the clock is set, they are withdrawn and entered again at their true times.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from aismixer.clock import Instant
from aismixer.health.condition import Reason
from aismixer.health.counters import Counters
from aismixer.health.drops import DropClass
from aismixer.health.history import CLOCK, HOUR, HourlyCount, Name, StoredOutage
from aismixer.health.meter import Meter
from aismixer.health.status import Outage, Status
from aismixer.text import age, printable

MAX_ENTRIES = 50_000
"""Entries of each kind in one table in memory. Beyond this, the oldest are forgotten."""
PROVISIONAL_FOR = 24 * HOUR
"""Some machines never learn the time, so entries are not kept in memory for longer than this."""
_SMALLEST_JUMP = 5.0
_UNCERTAIN = "the clock was not known to be right, so times may be wrong"


class Tracked(NamedTuple):
    """Something that has a history. Its meter counts its messages, and its counters its losses."""

    name: Name
    status: Status
    meter: Meter | None = None
    counters: Counters | None = None

    def totals(self) -> tuple[int, int]:
        """Its messages so far, and how many it has lost."""
        drops = self.counters.drops.items() if self.counters else ()
        lost = sum(count for drop, count in drops if drop.drop_class is DropClass.LOST)
        return self.meter.total if self.meter else 0, lost


class Entries:
    """A bounded table of entries. As on disk, counts add up and an outage replaces itself."""

    def __init__(self) -> None:
        self.counts: dict[tuple[str, str, int], HourlyCount] = {}
        self.outages: dict[tuple[str, str, float], StoredOutage] = {}

    def add_count(self, count: HourlyCount) -> None:
        key = count.role, count.name, count.hour
        if total := self.counts.get(key):
            total.messages += count.messages
            total.lost += count.lost
            total.watched += count.watched
            return
        self.counts[key] = replace(count)
        if len(self.counts) > MAX_ENTRIES:
            del self.counts[next(iter(self.counts))]

    def add_outage(self, outage: StoredOutage) -> None:
        self.outages[outage.role, outage.name, outage.began] = outage
        if len(self.outages) > MAX_ENTRIES:
            del self.outages[next(iter(self.outages))]

    def add_all(self, later: "Entries") -> None:
        for count in later.counts.values():
            self.add_count(count)
        for outage in later.outages.values():
            self.add_outage(outage)


@dataclass
class _Seen:
    """How something stood when it was last observed. Times are monotonic."""

    tracked: Tracked
    watched_since: float
    totals: tuple[int, int]
    last_outage: Outage | None
    is_down: bool = False


class HistoryTracker:
    """Produces the entries of the history.

    Call `observe` about once a second and at each change of setup, and `take` to collect them.
    """

    def __init__(self, now: Instant) -> None:
        self.has_news = False
        """Whether an outage has begun or ended, or the clock has jumped, since the last `take`."""
        self._seen: dict[tuple[Name, Status], _Seen] = {}
        self._unsaved = Entries()
        self._provisional: Entries | None = Entries()
        self._began = self._observed_at = now.monotonic
        self._offset = _offset_at(now)
        self._is_clock_certain = False
        self._clock_warning: StoredOutage | None = None

    def observe(
        self, everything: Iterable[Tracked], now: Instant, is_clock_certain: bool = False
    ) -> None:
        """Record what has happened since the last call.

        A name that is new in `everything` is counted from now on. One that is no longer there is
        counted one last time.
        """
        self._follow_clock(now, is_clock_certain)
        hour = _hour_of(now.unix)
        watched = _exact(now.monotonic) - _exact(self._observed_at)
        self._observed_at = now.monotonic
        for name in {name for name, _ in self._seen}:  # Two forwarders may share a name.
            self._count(HourlyCount(*name, hour, watched=watched))
        for (name, _), seen in self._seen.items():
            before, seen.totals = seen.totals, seen.tracked.totals()
            if seen.totals != before:
                messages, lost = seen.totals[0] - before[0], seen.totals[1] - before[1]
                self._count(HourlyCount(*name, hour, messages, lost))
            self._follow_outages(name, seen, now.monotonic)

        known, self._seen = self._seen, {}
        for each in everything:
            name, status = Name(each.name.role, printable(each.name.name)), each.status
            if (name, status) not in known:
                known[name, status] = _Seen(each, now.monotonic, each.totals(), status.last_outage)
                self._follow_outages(name, known[name, status], now.monotonic)
            self._seen[name, status] = known[name, status]

    def take(self) -> Entries:
        """What has happened since the last call."""
        if not self._is_clock_certain:
            began, ended = self._unix(self._began), self._unix(self._observed_at)
            self._clock_warning = StoredOutage(*CLOCK, began, ended, False, "uncertain", _UNCERTAIN)
            self._unsaved.add_outage(self._clock_warning)
        taken, self._unsaved, self.has_news = self._unsaved, Entries(), False
        return taken

    def put_back(self, entries: Entries) -> None:
        """Take back what could not be saved."""
        entries.add_all(self._unsaved)
        self._unsaved = entries

    def _follow_outages(self, name: Name, seen: _Seen, now: float) -> None:
        status = seen.tracked.status
        if (outage := status.last_outage) and outage is not seen.last_outage:
            began = max(outage.began, seen.watched_since)
            self._outage(name, outage.cause, began, max(began, outage.ended), is_over=True)
            self.has_news = True
        if status.is_down:
            began = max(status.since, seen.watched_since)
            self._outage(name, status.cause, began, now, is_over=False)
            self.has_news |= not seen.is_down
        seen.last_outage, seen.is_down = status.last_outage, status.is_down

    def _follow_clock(self, now: Instant, is_certain: bool) -> None:
        if abs(jump := _offset_at(now) - self._offset) >= _SMALLEST_JUMP:
            if self._provisional:
                self._move(self._provisional, jump)
            else:
                self._note_jump(now, jump)
            self._offset, self.has_news = _offset_at(now), True
        if is_certain and self._provisional:
            self._withdraw_clock_warning()
        if is_certain or now.monotonic - self._began >= PROVISIONAL_FOR:
            self._provisional = None
        self._is_clock_certain |= is_certain

    def _move(self, entries: Entries, jump: float) -> None:
        """Withdraw the provisional entries, and enter them again `jump` seconds later.

        An hour's count cannot be divided, so it moves to the hour in which its midpoint lands.
        """
        self._provisional = Entries()
        self._withdraw_clock_warning()
        first, last = self._unix(self._began), self._unix(self._observed_at)
        for count in entries.counts.values():
            middle = (max(first, count.hour) + min(last, count.hour + HOUR)) / 2
            self._unsaved.add_count(count.withdrawn())
            self._count(replace(count, hour=_hour_of(middle + jump)))
        for outage in entries.outages.values():
            self._unsaved.add_outage(outage.withdrawn())
        for outage in entries.outages.values():
            began, ended = round(outage.began + jump, 1), round(outage.ended + jump, 1)
            self._enter(replace(outage, began=began, ended=ended))

    def _note_jump(self, now: Instant, jump: float) -> None:
        """Record a jump of the clock.

        Earlier entries keep their times, so an outage that is under way begins a new entry.
        """
        words = f"the clock jumped {'forward' if jump > 0 else 'back'} by {age(abs(jump))}"
        when = round(now.unix, 1)
        self._enter(StoredOutage(*CLOCK, when, when, True, "jumped", words))
        self._began = self._observed_at
        for seen in self._seen.values():
            seen.watched_since = self._observed_at

    def _withdraw_clock_warning(self) -> None:
        if self._clock_warning:
            self._unsaved.add_outage(self._clock_warning.withdrawn())
            self._clock_warning = None

    def _count(self, count: HourlyCount) -> None:
        self._unsaved.add_count(count)
        if self._provisional:
            self._provisional.add_count(count)

    def _outage(self, name: Name, cause: Reason, began: float, ended: float, is_over: bool) -> None:
        # A cause may quote a station, whose JSON can hold text that is not valid Unicode.
        times = self._unix(began), self._unix(ended)
        self._enter(StoredOutage(*name, *times, is_over, cause.code, printable(cause.text)))

    def _enter(self, outage: StoredOutage) -> None:
        self._unsaved.add_outage(outage)
        if self._provisional:
            self._provisional.add_outage(outage)

    def _unix(self, monotonic: float) -> float:
        """Convert to Unix time. An outage's start is its key, so the rounding must not vary."""
        return round(round(monotonic, 1) + self._offset, 1)


def _offset_at(now: Instant) -> float:
    return round(now.unix - now.monotonic, 1)


def _hour_of(unix: float) -> int:
    return int(unix // HOUR * HOUR)


def _exact(seconds: float) -> float:
    """Round to 1/1024 s. Floats add those exactly, so a withdrawn count leaves zero."""
    return math.floor(seconds * 1024) / 1024
