"""Remembers which messages each scope has seen.

An entry lives while it is under `ttl` old, and a repeat does not refresh it. Entries therefore
expire in the order they came, and expiry only ever looks at the oldest.
"""

import time
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from hashlib import blake2b

MessageKey = str | tuple[str, ...]

# A sentence has no length limit, so longer keys are kept as digests to bound an entry's size.
_MAX_PLAIN_KEY = 82


@dataclass(frozen=True)
class DeduplicatorStats:
    """A copy of the deduplicator's counters."""

    current_entries: int
    peak_entries: int
    accepted: int
    duplicates: int
    expired: int
    capacity_evicted: int
    resets: int


class Deduplicator:
    """Tells new messages from repeats. When it is full, it forgets the oldest entry early."""

    def __init__(
        self,
        ttl: float = 30.0,
        *,
        clock: Callable[[], float] = time.monotonic,
        max_entries: int | None = None,
    ) -> None:
        self.ttl = ttl
        self.max_entries = max_entries
        self._clock = clock
        self._live: set[Hashable] = set()
        self._entries: deque[Hashable] = deque()
        self._times: deque[float] = deque()
        self._peak = self._accepted = self._duplicates = 0
        self._expired = self._evicted = self._resets = 0

    def is_unique(self, key: MessageKey, scope: Hashable = None) -> bool:
        """Whether `scope` sees this message for the first time. None is the global scope."""
        now = self._clock()
        times, live = self._times, self._live
        if times and now - times[0] >= self.ttl:
            self._expire(now)

        is_plain = scope is None and type(key) is str and len(key) <= _MAX_PLAIN_KEY
        entry = key if is_plain else _entry(key, scope)
        if entry in live:
            self._duplicates += 1
            return False

        size = len(times)
        while self.max_entries and size >= self.max_entries:
            self._forget_oldest()
            self._evicted += 1
            size -= 1
        live.add(entry)
        self._entries.append(entry)
        times.append(now)
        self._accepted += 1
        if size >= self._peak:
            self._peak = size + 1
        return True

    def has_seen(self, key: MessageKey, scope: Hashable = None) -> bool:
        """Whether `scope` has seen this message. Unlike `is_unique`, this records nothing."""
        self._expire(self._clock())
        return _entry(key, scope) in self._live

    def could_remember(self, heard: float) -> bool:
        """Whether a message that was seen at this time would still be remembered."""
        return self._clock() - heard < self.ttl

    def cleanup_expired(self) -> None:
        self._expire(self._clock())

    def reset(self) -> None:
        self._live.clear()
        self._entries.clear()
        self._times.clear()
        self._resets += 1

    def stats(self) -> DeduplicatorStats:
        return DeduplicatorStats(
            current_entries=len(self._live),
            peak_entries=self._peak,
            accepted=self._accepted,
            duplicates=self._duplicates,
            expired=self._expired,
            capacity_evicted=self._evicted,
            resets=self._resets,
        )

    def _expire(self, now: float) -> None:
        times, entries, live, before = self._times, self._entries, self._live, len(self._times)
        while times and now - times[0] >= self.ttl:
            times.popleft()
            live.remove(entries.popleft())
        self._expired += before - len(times)

    def _forget_oldest(self) -> None:
        self._times.popleft()
        self._live.remove(self._entries.popleft())


def _entry(key: MessageKey, scope: Hashable) -> Hashable:
    entry: Hashable = key
    if type(key) is not str or len(key) > _MAX_PLAIN_KEY:
        entry = blake2b(ascii(key).encode(), digest_size=16).digest()
    return entry if scope is None else (scope, entry)
