"""A limit on what strangers can make us do."""

from collections.abc import Hashable

_PERIOD = 0.25


class Budget:
    """So many a quarter second for each peer, and so many for all, which also bounds the table."""

    def __init__(self, each: int, together: int) -> None:
        self._each, self._together = each, together
        self._spent: dict[Hashable, int] = {}
        self._total = 0
        self._ends = 0.0

    def allows(self, peer: Hashable, now: float, *, trusted: bool = False) -> bool:
        """A trusted peer answers only for its own share."""
        if now >= self._ends:
            self._spent.clear()
            self._total, self._ends = 0, now + _PERIOD
        return self._spent.get(peer, 0) < self._each and (trusted or self._total < self._together)

    def spend(self, peer: Hashable) -> None:
        self._spent[peer] = self._spent.get(peer, 0) + 1
        self._total += 1
