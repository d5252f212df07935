"""What a station holds while it has no session."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.nmea.scanner import tags_before
from aismixer.nmea.sentence import SENTENCE, checksum
from aismixer.nmea.tags import parse_tag

MAX_MESSAGES = 10_000
MAX_BYTES = 2 << 20
_SAME_TIME = 2
"""Seconds by which two readings of one clock may differ."""


class Held(NamedTuple):
    """A message, and what both clocks read when it was heard."""

    heard: float
    believed_time: float | None
    payload: bytes

    def was_clock_set(self, now: float, wall: float) -> bool:
        """Whether the wall clock has stepped since the message was heard."""
        believed = self.believed_time
        return believed is not None and abs(self._time_heard(now, wall) - believed) > _SAME_TIME

    def stamped(self, now: float, wall: float) -> bytes:
        """The payload, with a TAG `c` that says when it was heard."""
        return stamped(self.payload, int(self._time_heard(now, wall)), self.believed_time)

    def _time_heard(self, now: float, wall: float) -> float:
        """The Unix time of hearing. It is derived from the age, in case the clock was set since."""
        return wall - (now - self.heard)


class Backlog:
    """A bounded queue of messages. The oldest is dropped when it is too old, or room is needed."""

    def __init__(self, max_age: float, counters: Counters) -> None:
        self._max_age, self._counters = max_age, counters
        self._held: deque[Held] = deque()
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._held)

    def hold(self, message: Held) -> None:
        self.expire(message.heard)
        self._held.append(message)
        self._bytes += len(message.payload)
        self._trim()

    def put_back(self, messages: Sequence[Held]) -> None:
        """Queue messages, oldest first, ahead of those that are waiting."""
        self._held.extendleft(reversed(messages))
        self._bytes += sum(len(message.payload) for message in messages)
        self._trim()

    def expire(self, now: float) -> None:
        while self._held and now - self._held[0].heard >= self._max_age:
            self._pop()
            self._counters.drop(Drop.TOO_OLD)

    def release(self, most: int, now: float) -> list[Held]:
        self.expire(now)
        return [self._pop() for _ in range(min(most, len(self._held)))]

    def _trim(self) -> None:
        while len(self._held) > MAX_MESSAGES or self._bytes > MAX_BYTES:
            self._pop()
            self._counters.drop(Drop.BACKLOG_FULL)

    def _pop(self) -> Held:
        held = self._held.popleft()
        self._bytes -= len(held.payload)
        return held


def stamped(payload: bytes, seconds: int, believed: float | None = None) -> bytes:
    """The payload with a TAG `c` before its first sentence.

    A `c` that is already there is kept, unless we wrote it ourselves from a clock that has since
    proved wrong. `believed` is what that clock read when the payload was held.
    """
    sentence = SENTENCE.search(payload)
    if sentence is None:
        return payload
    span = tags_before(payload, sentence.start())
    blocks = payload[span[0] : span[1]] if span else b""
    had = parse_tag(blocks).timestamp
    if had is not None and (
        believed is None or not abs(had - believed) <= _SAME_TIME < abs(seconds - believed)
    ):
        return payload
    given = [x for block in blocks.split(b"\\") for x in block.partition(b"*")[0].split(b",")]
    others = [x for x in given if x and not x.startswith(b"c:")]
    fields = b",".join([*others, b"c:%d" % seconds])
    return b"\\%b*%02X\\%b" % (fields, checksum(fields), payload[sentence.start() :])
