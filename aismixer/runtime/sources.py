"""The counters and the rate of each source."""

from collections.abc import Collection

from aismixer.clock import Clock
from aismixer.health.counters import Counters
from aismixer.health.meter import Meter

MAX_SOURCES = 2048
OTHERS = "others"


class Source:
    """One name under which traffic is routed and counted."""

    __slots__ = ("counters", "meter", "name")

    def __init__(self, name: str, now: float, listening_since: float) -> None:
        self.name = name
        self.counters = Counters()
        self.meter = Meter(self.counters, "messages", now, silent_for=now - listening_since)


class Sources(dict[str, Source]):
    """Sources by name, added as they are looked up. Once it is full, new ones share `OTHERS`."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._since = clock, clock.monotonic()
        self._pinned: Collection[str] = ()

    def __missing__(self, name: str) -> Source:
        name = OTHERS if self._is_full() else name
        return self.get(name) or self._add(name)

    def pin(self, names: Collection[str]) -> None:
        """Keep these sources for good, over and above the limit."""
        self._pinned = frozenset(names)
        for name in names:
            if name not in self:
                self._add(name)

    def sample(self, now: float) -> None:
        for source in self.values():
            source.meter.sample(now)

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
