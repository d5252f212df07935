"""The one rule that turns drops into a verdict. It looks at the last minute.

- A single drop of the class `LOST` is a loss.
- `DAMAGED` drops are a loss once there are more than a real receiver's ordinary noise.
- `INTENDED` drops are never a loss.
"""

from collections import Counter, deque

from aismixer.health import drop_reasons
from aismixer.health.condition import Reason
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop, DropClass
from aismixer.health.meter import WINDOW

# Damage is noise while it stays under either of these: a count, and a share of what arrives.
NOISE_COUNT = 5
NOISE_SHARE = 0.05
_MINUTES_KEPT = 61


class RecentDrops:
    """The drops that some counters have counted in the last minute, to the second."""

    __slots__ = ("_began", "_counters", "_entries", "_in_window", "_lost_by_minute", "_seen")

    def __init__(self, counters: Counters) -> None:
        self._counters = counters
        self._seen: dict[Drop, int] = {}
        # Thousands of sources may each have a minute of these, so they are plain tuples.
        self._entries: deque[tuple[float, Drop, int]] = deque()
        self._in_window: Counter[Drop] = Counter()
        self._lost_by_minute: dict[int, int] = {}
        self._began: float | None = None
        """When it was first sampled. Minutes count from here, to match those of the `Meter`."""

    def sample(self, now: float) -> None:
        entries, drops = self._entries, self._counters.drops
        if self._began is None:
            self._began = now
        if drops != self._seen:
            for drop, total in drops.items():
                if fresh := total - self._seen.get(drop, 0):
                    self._add(drop, fresh, now, int((now - self._began) // WINDOW))
            self._seen = dict(drops)
        while entries and now - entries[0][0] >= WINDOW:
            _, drop, count = entries.popleft()
            self._in_window[drop] -= count
            if not self._in_window[drop]:
                del self._in_window[drop]

    def of_class(self, *classes: DropClass) -> Counter[Drop]:
        return Counter(
            {drop: n for drop, n in self._in_window.items() if drop.drop_class in classes}
        )

    def lost_history(self, minutes: int, until: float) -> list[int]:
        """The lost and damaged drops in each of the `minutes` minutes that ended at `until`."""
        ended = 0 if self._began is None else round((until - self._began) / WINDOW)
        return [self._lost_by_minute.get(minute, 0) for minute in range(ended - minutes, ended)]

    def lost(self) -> Reason | None:
        """A reason that describes the last minute's lost messages, or None if there were none."""
        lost = self._in_window and self.of_class(DropClass.LOST)
        return drop_reasons.losing(lost) if lost else None

    def damage(self, messages: int) -> Reason | None:
        """A reason that describes the last minute's damage, or None if it is only noise.

        `messages` is how many good messages came in the same minute.
        """
        damaged = self._in_window and self.of_class(DropClass.DAMAGED)
        count = damaged.total()
        if count < NOISE_COUNT or count < NOISE_SHARE * (count + messages):
            return None
        return drop_reasons.damaged(damaged)

    def _add(self, drop: Drop, count: int, now: float, minute: int) -> None:
        """Record new drops. Those of one kind within a second share an entry, to bound memory."""
        self._in_window[drop] += count
        if drop.drop_class is not DropClass.INTENDED:
            lost = self._lost_by_minute
            lost[minute] = lost.get(minute, 0) + count
            while minute - (oldest := next(iter(lost))) > _MINUTES_KEPT:
                del lost[oldest]
        for back, (then, other, earlier) in enumerate(reversed(self._entries), 1):
            if now - then >= 1:
                break
            if other == drop:
                self._entries[-back] = then, drop, earlier + count
                return
        self._entries.append((now, drop, count))
