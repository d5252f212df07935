"""Gathers events into few messages, and bounds how many messages there are. This does no I/O."""

from collections.abc import Iterable

from aismixer.health.events import Event

BURST = 10
INTERVAL = 300.0
"""`BURST` messages may go at once, and then one in each `INTERVAL`: at most 22 in any hour."""
MAX_WAITING = 5000
SHORTEST_GATHERING, LONGEST_GATHERING = 2.0, 10.0


class Digest:
    """Holds events for a few seconds, so that related ones share a message.

    The rate limit holds them for longer, but drops none.
    """

    def __init__(self, now: float, waiting: Iterable[Event] = ()) -> None:
        self._waiting = {event.key: event for event in waiting}
        self._first_came_at = self._allowance_full_at = now

    def waiting(self) -> list[Event]:
        return list(self._waiting.values())

    def add(self, events: Iterable[Event], now: float) -> int:
        """Queue events, and return how many were dropped for lack of room.

        The latest event of an incident replaces any earlier one.
        """
        if not self._waiting:
            self._first_came_at = now
        dropped = 0
        for event in events:
            if event.key in self._waiting or len(self._waiting) < MAX_WAITING:
                self._waiting[event.key] = event
            else:
                dropped += 1
        return dropped

    def is_holding_back(self, now: float) -> bool:
        return bool(self._waiting) and self._allowance_full_at - now > (BURST - 1) * INTERVAL

    def take(self, after: float, now: float) -> list[Event]:
        """The events of the next message, if it is due."""
        gathering = min(max(after / 6, SHORTEST_GATHERING), LONGEST_GATHERING)
        if not self._waiting or now - self._first_came_at < gathering or self.is_holding_back(now):
            return []
        self._allowance_full_at = max(self._allowance_full_at, now) + INTERVAL
        events, self._waiting = self.waiting(), {}
        return events
