"""Tells new late messages from copies, by when they were heard and not by when they came.

It only reads the live table, so a late message can never hold back a live one.
"""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Protocol

from aismixer.core.deduplicator import MessageKey

MAX_ENTRIES = 50_000


class LiveTable(Protocol):
    """What can be asked of an engine's table of live messages. `Deduplicator` explains it."""

    @property
    def ttl(self) -> float: ...

    def could_remember(self, heard: float) -> bool: ...

    def has_seen(self, key: MessageKey, scope: Hashable = None) -> bool: ...


class LateDeduplicator:
    """Call `set_time_heard` before asking about each message.

    The table is bounded, so a copy of a message that it has forgotten counts as new.
    """

    def __init__(self, live: LiveTable) -> None:
        self._live = live
        self._heard: OrderedDict[int, float] = OrderedDict()
        """When each message was heard.

        The key is a hash of the message, its scope and its time slot. Slots are `ttl` long, so a
        copy can only be in the same slot or a neighbouring one.
        """
        self._time, self._slot, self._is_recent = 0.0, 0, False

    def set_time_heard(self, heard: float) -> None:
        self._time, self._is_recent = heard, self._live.could_remember(heard)
        self._slot = int(heard // (self._live.ttl or 1))

    def is_unique(self, key: MessageKey, scope: Hashable = None) -> bool:
        if self.has_seen(key, scope):
            return False
        self._heard[_entry(key, scope, self._slot)] = self._time
        if len(self._heard) > MAX_ENTRIES:
            self._heard.popitem(last=False)
        return True

    def has_seen(self, key: MessageKey, scope: Hashable = None) -> bool:
        for slot in (self._slot, self._slot - 1, self._slot + 1):
            earlier = self._heard.get(_entry(key, scope, slot))
            if earlier is not None and abs(earlier - self._time) < self._live.ttl:
                return True
        return self._is_recent and self._live.has_seen(key, scope)


def _entry(key: MessageKey, scope: Hashable, slot: int) -> int:
    return hash((key, scope, 2 * slot))  # Slots -1 and -2 would have the same hash.
