"""Collects the fragments of multipart messages.

- Fragments may come in any order. A group lives while its last new fragment is under `ttl` old.
- A repeated fragment changes nothing. A different one at the same ordinal ends the group, and is
  itself dropped.
- Every group that is given up unfinished is reported once, so that callers can drop any state that
  they keep for it.
- Sequence ids are reused and may be blank, so a complete group is no proof of one transmission.
"""

import heapq
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from aismixer.core.frames import ParsedSentence
from aismixer.nmea.scanner import Fragment, parse_fragment
from aismixer.nmea.tags import NO_TAG, Tag

AssemblyKey = tuple[str, str, str, int]
"""Peer, sequence id, channel and declared total."""


class AssemblyStatus(StrEnum):
    """What became of a sentence that was fed to the assembler."""

    INVALID = "invalid"
    SINGLE = "single"
    LIMIT_EXCEEDED = "limit_exceeded"
    PENDING = "pending"
    DUPLICATE = "duplicate"
    CONFLICT = "conflict"
    COMPLETE = "complete"


class AssemblyOutcome(NamedTuple):
    """One sentence's status, the message if it is now whole, and the groups that were given up."""

    status: AssemblyStatus
    sentences: tuple[str, ...] = ()
    group_key: AssemblyKey | None = None
    discarded_keys: tuple[AssemblyKey, ...] = ()


@dataclass(frozen=True)
class AssemblerStats:
    """A copy of the assembler's counters."""

    current_groups: int
    peak_groups: int
    current_fragments: int
    peak_fragments: int
    single: int
    invalid: int = 0
    limit_exceeded: int = 0
    pending: int = 0
    duplicate: int = 0
    conflict: int = 0
    complete: int = 0
    expired: int = 0
    capacity_evicted: int = 0
    reset_discarded: int = 0
    resets: int = 0


@dataclass(slots=True)
class _Group:
    progressed: float
    fragments: dict[int, str] = field(default_factory=dict)


class AIVDMAssembler:
    """Joins the fragments that share a peer, sequence id, channel and total."""

    def __init__(
        self,
        ttl: float = 1.0,
        *,
        clock: Callable[[], float] = time.monotonic,
        max_fragments_per_group: int | None = None,
        max_pending_groups: int | None = None,
        max_pending_bytes: int | None = None,
    ) -> None:
        self.ttl = ttl
        self.max_fragments_per_group = max_fragments_per_group
        self.max_pending_groups = max_pending_groups
        self.max_pending_bytes = max_pending_bytes
        self.clock = clock
        self._groups: dict[AssemblyKey, _Group] = {}
        # A heap of (progress time, key). Outdated entries are skipped when they surface.
        self._by_age: list[tuple[float, AssemblyKey]] = []
        self._counts: Counter[str] = Counter()
        self.singles = self._fragments = self._bytes = 0
        self._peak_groups = self._peak_fragments = 0

    def feed_parsed_outcome(self, sentence: ParsedSentence) -> AssemblyOutcome:
        fragment = sentence.fragment
        if fragment and fragment.total == 1:
            return self._single(sentence.text)
        return self._multipart(sentence.frame.assembler_key, sentence.text, fragment, sentence.tag)

    def feed_outcome(self, source_identity: str, sentence: str) -> AssemblyOutcome:
        fragment = parse_fragment(sentence)
        if fragment and fragment.total == 1:
            return self._single(sentence)
        return self._multipart(source_identity, sentence, fragment, NO_TAG)

    def feed(self, source_identity: str, sentence: str) -> list[str] | None:
        """The whole message, if this sentence finishes one."""
        return list(self.feed_outcome(source_identity, sentence).sentences) or None

    def cleanup_expired(self) -> tuple[AssemblyKey, ...]:
        return tuple(sorted(self._expire(self.clock())))

    def reset(self) -> tuple[AssemblyKey, ...]:
        keys = tuple(sorted(self._groups))
        for key in keys:
            self._remove(key)
        self._counts.update(resets=1, reset_discarded=len(keys))
        return keys

    def stats(self) -> AssemblerStats:
        return AssemblerStats(
            current_groups=len(self._groups),
            peak_groups=self._peak_groups,
            current_fragments=self._fragments,
            peak_fragments=self._peak_fragments,
            single=self.singles,
            **self._counts,
        )

    def _single(self, text: str) -> AssemblyOutcome:
        self.singles += 1
        return AssemblyOutcome(AssemblyStatus.SINGLE, (text,))

    def _multipart(
        self, peer: str, text: str, fragment: Fragment | None, tag: Tag
    ) -> AssemblyOutcome:
        if fragment is None:
            return self._outcome(AssemblyStatus.INVALID)
        limit = self.max_fragments_per_group
        if limit is not None and fragment.total > limit:
            return self._outcome(AssemblyStatus.LIMIT_EXCEEDED)
        if self.max_pending_bytes is not None and len(text) > self.max_pending_bytes:
            return self._outcome(AssemblyStatus.LIMIT_EXCEEDED)
        return self._place(peer, text, fragment, tag)

    def _place(self, peer: str, text: str, fragment: Fragment, tag: Tag) -> AssemblyOutcome:
        """Put a fragment that is within the limits into its group. Only a subclass uses `tag`."""
        total, ordinal, sequence_id, channel = fragment
        now = self.clock()
        key = (peer, sequence_id, channel, total)
        discarded = self._expire(now) if self._by_age else []
        group = self._groups.get(key)
        held = group.fragments if group else {}
        if held.get(ordinal) == text:
            return self._outcome(AssemblyStatus.DUPLICATE, key, discarded)
        if ordinal in held:
            self._remove(key)
            return self._outcome(AssemblyStatus.CONFLICT, key, [*discarded, key])
        if len(held) + 1 == total:
            whole = self._remove(key) | {ordinal: text}
            sentences = tuple(whole[n] for n in range(1, total + 1))
            return self._outcome(AssemblyStatus.COMPLETE, key, discarded, sentences)
        discarded += self._make_room(key, len(text))
        self._store(key, ordinal, text, now)
        return self._outcome(AssemblyStatus.PENDING, key, discarded)

    def _outcome(
        self,
        status: AssemblyStatus,
        key: AssemblyKey | None = None,
        discarded: list[AssemblyKey] | None = None,
        sentences: tuple[str, ...] = (),
    ) -> AssemblyOutcome:
        self._counts[status] += 1
        return AssemblyOutcome(
            status, sentences, key, tuple(sorted(discarded)) if discarded else ()
        )

    def _store(self, key: AssemblyKey, ordinal: int, text: str, now: float) -> None:
        group = self._groups.get(key) or self._groups.setdefault(key, _Group(now))
        group.fragments[ordinal] = text
        group.progressed = now
        self._fragments += 1
        self._bytes += len(text)
        self._peak_groups = max(self._peak_groups, len(self._groups))
        self._peak_fragments = max(self._peak_fragments, self._fragments)
        heapq.heappush(self._by_age, (now, key))
        if len(self._by_age) > 2 * len(self._groups) + 64:
            self._by_age = sorted((g.progressed, k) for k, g in self._groups.items())

    def _remove(self, key: AssemblyKey) -> dict[int, str]:
        fragments = self._groups.pop(key).fragments
        if not self._groups:
            self._by_age.clear()
        self._fragments -= len(fragments)
        self._bytes -= sum(map(len, fragments.values()))
        return fragments

    def _oldest(self) -> tuple[float, AssemblyKey] | None:
        while self._by_age:
            progressed, key = self._by_age[0]
            group = self._groups.get(key)
            if group and group.progressed == progressed:
                return progressed, key
            heapq.heappop(self._by_age)
        return None

    def _expire(self, now: float) -> list[AssemblyKey]:
        expired = []
        while (oldest := self._oldest()) and now - oldest[0] >= self.ttl:
            self._remove(oldest[1])
            self._counts["expired"] += 1
            expired.append(oldest[1])
        return expired

    def _make_room(self, key: AssemblyKey, size: int) -> list[AssemblyKey]:
        evicted = []
        while self._is_full(key, size) and (oldest := self._oldest()):
            self._remove(oldest[1])
            self._counts["capacity_evicted"] += 1
            evicted.append(oldest[1])
        return evicted

    def _is_full(self, key: AssemblyKey, size: int) -> bool:
        if self.max_pending_bytes is not None and self._bytes + size > self.max_pending_bytes:
            return True
        limit = self.max_pending_groups
        return limit is not None and len(self._groups) >= limit and key not in self._groups
