"""Limits the work that unauthenticated peers can cause."""

from collections.abc import Hashable

_PERIOD = 0.25


class RateLimit:
    """Allows `each` events for one peer, and `together` for all peers, in each quarter second.

    The overall limit also bounds the size of the table of peers.
    """

    def __init__(self, each: int, together: int) -> None:
        self._each, self._together = each, together
        self._spent: dict[Hashable, int] = {}
        self._total = 0
        self._period_ends = 0.0

    def allows(self, peer: Hashable, now: float, *, trusted: bool = False) -> bool:
        """Return whether `peer` is under the limits. A trusted peer skips the overall limit."""
        if now >= self._period_ends:
            self._spent.clear()
            self._total, self._period_ends = 0, now + _PERIOD
        return self._spent.get(peer, 0) < self._each and (trusted or self._total < self._together)

    def spend(self, peer: Hashable) -> None:
        """Count one event against the peer's limit and the overall limit."""
        self._spent[peer] = self._spent.get(peer, 0) + 1
        self._total += 1
