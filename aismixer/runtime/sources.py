"""The counters, the rate and the troubles of each source."""

from collections.abc import Collection

from aismixer.clock import Clock
from aismixer.health import reasons
from aismixer.health.condition import Reason
from aismixer.health.counters import Counters
from aismixer.health.losses import RecentDrops
from aismixer.health.meter import WINDOW, Meter

MAX_SOURCES = 2048
OTHERS = "others"
BUSY = 50
"""Messages in a minute. Ships leave a receiver's range one by one, so a rate as high as this does
not fall to nothing at once unless something has broken."""


class Source:
    """One name under which traffic is routed and counted."""

    __slots__ = (
        "counters",
        "drops",
        "excused_until",
        "is_revoked",
        "meter",
        "name",
        "silence_limit",
        "weakness",
    )

    def __init__(self, name: str, now: float, listening_since: float) -> None:
        self.name = name
        self.counters = Counters()
        self.meter = Meter(self.counters, "messages", now, silent_for=now - listening_since)
        self.drops = RecentDrops(self.counters)
        self.silence_limit = WINDOW
        """How long it may be silent. The health monitor sets this from its input."""
        self.excused_until: float | None = None
        """If this equals the time of its last activity, its present silence is not reported."""
        self.is_revoked = False
        """Whether it is a station that is no longer authorised, and so is meant to be silent."""
        self.weakness: Reason | None = None
        """Set from the chart while it hears far less than it usually does."""

    def has_stopped(self, now: float) -> bool:
        """Whether it was busy, and has then been silent for `silence_limit` seconds."""
        last = self.meter.active_at
        if last is None or last == self.excused_until or self.is_revoked or self.name == OTHERS:
            return False
        return self.meter.last_active_minute >= BUSY and now - last >= self.silence_limit

    def trouble(self, now: float) -> Reason | None:
        """What is wrong with this one source, which its input's totals could hide."""
        if self.is_revoked:
            return None
        if self.has_stopped(now):
            return reasons.source_stopped(self.name, self.meter.last_active_minute)
        damage = self.drops.damage(self.meter.in_last_minute)
        return reasons.from_source(self.name, damage) if damage else self.weakness


class Sources(dict[str, Source]):
    """Sources by name, added as they are looked up. Once it is full, new ones share `OTHERS`."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._since = clock, clock.monotonic()
        self._pinned: Collection[str] = ()

    def __missing__(self, name: str) -> Source:
        name = OTHERS if self._is_full() else name
        return self.get(name) or self._add(name)

    def pin(self, names: Collection[str]) -> None:
        """Keep these sources, which are the authorised stations, over and above the limit."""
        before, self._pinned = self._pinned, frozenset(names)
        for name in before:
            self[name].is_revoked = True
        for name in names:
            (self.get(name) or self._add(name)).is_revoked = False

    def sample(self, now: float) -> None:
        for source in self.values():
            source.meter.sample(now)
            source.drops.sample(now)

    def excuse_stopped(self, now: float) -> None:
        """Stop pointing out the sources that have stopped, until they have been heard again."""
        for source in self.values():
            if source.has_stopped(now):
                source.excused_until = source.meter.active_at

    def forget_idle(self, now: float) -> None:
        """If the table is full, make room by forgetting every source that is idle."""
        if self._is_full():
            for name, source in list(self.items()):
                if not (source.meter.is_active(now) or name in self._pinned or name == OTHERS):
                    del self[name]

    def _add(self, name: str) -> Source:
        return self.setdefault(name, Source(name, self._clock.monotonic(), self._since))

    def _is_full(self) -> bool:
        return len(self) >= MAX_SOURCES + len(self._pinned)
