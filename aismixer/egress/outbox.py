"""Messages that wait for their turn to leave, within a bound on memory and on age.

- Whatever is added is later taken, or counted as a drop, or is still here.
- When there is no room the oldest message gives way, as a new position is worth more than an old.
- A message is never taken once it is too old.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from aismixer.clock import Clock
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop

_OVERHEAD = 256
"""About what Python keeps beside the payload of each message, in bytes."""


class Outgoing(NamedTuple):
    """One encoded message."""

    payload: bytes
    expiry: float
    """When it becomes too old, on the monotonic clock."""
    topic: str = ""
    is_repeat: bool = False
    """Whether it has been put back after a try that failed."""


class Outbox:
    """A queue of messages that takes at most `capacity` bytes of memory, and counts its drops."""

    def __init__(self, capacity: int, clock: Clock, counters: Counters) -> None:
        self.payload_bytes = 0
        self._capacity, self._clock, self._counters = capacity, clock, counters
        self._waiting: deque[Outgoing] = deque()

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, message: Outgoing) -> None:
        self._waiting.append(message)
        self.payload_bytes += len(message.payload)
        self._keep_within_capacity()

    def put_back(self, messages: Sequence[Outgoing]) -> None:
        """Return messages that were taken but not delivered, in their order, ahead of the rest."""
        self._waiting.extendleft(each._replace(is_repeat=True) for each in reversed(messages))
        self.payload_bytes += sum(len(each.payload) for each in messages)
        self._keep_within_capacity()

    def take(self) -> Outgoing | None:
        """The oldest message that may still be sent, if there is one."""
        self.drop_expired()
        return self._pop() if self._waiting else None

    def take_batch(self, limit: int) -> list[Outgoing]:
        """The oldest messages that fit in `limit` bytes. One that is larger comes alone."""
        batch: list[Outgoing] = []
        while True:
            self.drop_expired()
            if not self._waiting or (batch and len(self._waiting[0].payload) > limit):
                return batch
            batch.append(self._pop())
            limit -= len(batch[-1].payload)

    def drop_expired(self) -> None:
        """Only the front is looked at, so a message that is out of order is dropped in its turn."""
        now = self._clock.monotonic()
        while self._waiting and self._waiting[0].expiry <= now:
            self._pop()
            self._counters.drop(Drop.TOO_OLD)

    def drop_all(self, reason: Drop) -> None:
        self._counters.drop(reason, len(self._waiting))
        self._waiting.clear()
        self.payload_bytes = 0

    def _keep_within_capacity(self) -> None:
        while self.payload_bytes + _OVERHEAD * len(self._waiting) > self._capacity:
            has_expired = self._pop().expiry <= self._clock.monotonic()
            self._counters.drop(Drop.TOO_OLD if has_expired else Drop.BUFFER_FULL)

    def _pop(self) -> Outgoing:
        message = self._waiting.popleft()
        self.payload_bytes -= len(message.payload)
        return message
