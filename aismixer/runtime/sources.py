"""What is kept for each source: its counters, and where its frames go."""

import time
from collections.abc import Collection

from aismixer.core.contract import DeduplicationMode, ProcessingSnapshot
from aismixer.core.meter import Meter
from aismixer.core.tally import Tally
from aismixer.routing import RoutingSnapshot

MAX_SOURCES = 2048
OTHERS = "others"


class Source:
    __slots__ = ("meter", "name", "routing", "snapshot", "tally")

    def __init__(self, name: str, listening_since: float) -> None:
        now = time.monotonic()
        self.name = name
        self.tally = Tally()
        self.meter = Meter(self.tally, "messages", now, silent_for=now - listening_since)
        self.routing: RoutingSnapshot | None = None
        """What `snapshot` was derived from."""
        self.snapshot = ProcessingSnapshot(0, DeduplicationMode.GLOBAL, ())


class Sources(dict[str, Source]):
    """By source id. Once it is full, newcomers are routed as ever but counted as `OTHERS`."""

    def __init__(self) -> None:
        self._pinned: Collection[str] = ()
        self._since = time.monotonic()

    def __missing__(self, name: str) -> Source:
        if self._is_full():
            others = self.get(OTHERS) or self.setdefault(OTHERS, Source(OTHERS, self._since))
            others.routing = None
            return others
        return self.setdefault(name, Source(name, self._since))

    def pin(self, names: Collection[str]) -> None:
        """These always have a place, beyond the limit."""
        self._pinned = frozenset(names)
        self.update({name: Source(name, self._since) for name in names if name not in self})

    def sample(self, now: float) -> None:
        for source in self.values():
            source.meter.sample(now)

    def forget_idle(self, now: float) -> None:
        if self._is_full():
            for name, source in list(self.items()):
                if not (source.meter.is_active(now) or name in self._pinned or name == OTHERS):
                    del self[name]

    def _is_full(self) -> bool:
        return len(self) >= MAX_SOURCES + len(self._pinned)
