"""The one rule that turns drops into a verdict. It looks at the last minute.

- A single drop of the class `LOST` is a loss.
- `DAMAGED` drops are a loss once there are more than a real receiver's ordinary noise.
- `INTENDED` drops are never a loss.
"""

from collections import Counter, deque

from aismixer.health import reasons
from aismixer.health.condition import Reason
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop, DropClass
from aismixer.health.meter import WINDOW

# Damage is noise while it stays under either of these: a count, and a share of what arrives.
NOISE_COUNT = 5
NOISE_SHARE = 0.05


class RecentDrops:
    """The drops that some counters have counted in the last minute, to the second."""

    __slots__ = ("_by_second", "_counters", "_in_window", "_seen")

    def __init__(self, counters: Counters) -> None:
        self._counters = counters
        self._seen: dict[Drop, int] = {}
        self._by_second: deque[tuple[float, Counter[Drop]]] = deque()
        self._in_window: Counter[Drop] = Counter()

    def sample(self, now: float) -> None:
        if self._counters.drops != self._seen:
            fresh = Counter(self._counters.drops) - Counter(self._seen)
            self._seen = dict(self._counters.drops)
            if not self._by_second or now - self._by_second[-1][0] >= 1:
                self._by_second.append((now, Counter()))
            self._by_second[-1][1].update(fresh)
            self._in_window += fresh
        while self._by_second and now - self._by_second[0][0] >= WINDOW:
            self._in_window -= self._by_second.popleft()[1]

    def of_class(self, *classes: DropClass) -> Counter[Drop]:
        return Counter(
            {drop: n for drop, n in self._in_window.items() if drop.drop_class in classes}
        )

    def lost(self) -> Reason | None:
        """The good messages that have been lost, if any have."""
        lost = self._in_window and self.of_class(DropClass.LOST)
        return reasons.losing(lost) if lost else None

    def damage(self, messages_a_minute: float) -> Reason | None:
        """The damaged input, if there is more of it than ordinary noise."""
        damaged = self._in_window and self.of_class(DropClass.DAMAGED)
        count = damaged.total()
        if count < NOISE_COUNT or count < NOISE_SHARE * (count + messages_a_minute):
            return None
        return reasons.damaged(damaged)
