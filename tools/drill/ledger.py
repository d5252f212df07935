"""Numbered messages, and the record of what was sent and what arrived. It does no I/O."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import reduce
from operator import xor

_TAGGED = re.compile(rb"(?:\\([^\\*]*)\*([0-9A-F]{2})\\)?(.*)\r\n", re.DOTALL)
_TIME = re.compile(rb"(?:^|,)c:(\d+)")
_TIME_TOLERANCE = 60
_PART = re.compile(rb"!AIVDM,2,([12]),(\d),")


def sentence(fields: str) -> bytes:
    body = f"AIVDM,{fields}".encode()
    return b"!%b*%02X" % (body, reduce(xor, body))


@dataclass
class Message:
    sentences: list[bytes]
    sent_at: float
    wall: float


@dataclass
class Ledger:
    sent: dict[str, list[Message]] = field(default_factory=lambda: defaultdict(list))
    repeated: int = 0
    corrupted: list[bytes] = field(default_factory=list)
    _message_of: dict[bytes, Message] = field(default_factory=dict)
    _arrived_at: dict[tuple[str, bytes], float] = field(default_factory=dict)
    _issued: Counter[str] = field(default_factory=Counter)
    _last_at: dict[str, bytes] = field(default_factory=dict)

    def issue(self, source: str, now: float, wall: float, parts: int | None = None) -> list[bytes]:
        """The lines of a source's next message. Unless `parts` is given, every fifth has two.

        Each has the length that its type demands, and each line tells which message it is from.
        """
        number = self._issued[source]
        self._issued[source] += 1
        mark = f"{source[:4].upper():0<4}{number:010d}"
        if (parts or (1 if number % 5 else 2)) == 1:
            sentences = [sentence(f"1,1,,A,1{mark:0<27},0")]
        else:
            group = (number if parts else number // 5) % 10
            sentences = [
                sentence(f"2,1,{group},B,5{mark:0<55},0"),
                sentence(f"2,2,{group},B,{mark}0,2"),
            ]
        message = Message(sentences, now, wall)
        self._message_of.update(dict.fromkeys(sentences, message))
        self.sent[source].append(message)
        return [each + b"\r\n" for each in sentences]

    def withdraw_last(self, source: str) -> None:
        """That message was damaged on its way, so it is not owed and no part of it may come out."""
        for each in self.sent[source].pop().sentences:
            del self._message_of[each]

    def receive(self, sink: str, line: bytes, now: float) -> None:
        """A line is sound if it was sent, byte for byte, has a true TAG, and is not spliced."""
        match = _TAGGED.fullmatch(line)
        message = self._message_of.get(match[3]) if match else None
        before, self._last_at[sink] = self._last_at.get(sink, b""), match[3] if match else b""
        is_true = match and message and _is_true(match[1], match[2], message)
        if not is_true or _is_splice(before, match[3], message):
            self.corrupted.append(line)
        elif (sink, match[3]) in self._arrived_at:
            self.repeated += 1
        else:
            self._arrived_at[sink, match[3]] = now

    def arrivals(self, source: str, sink: str, since: float) -> list[float | None]:
        """When each message that was sent since then had arrived whole, if it has."""
        found = []
        for message in self.sent[source]:
            if message.sent_at >= since:
                times = [self._arrived_at.get((sink, each)) for each in message.sentences]
                found.append(None if None in times else max(filter(None, times)))
        return found

    def delivered(self, sink: str) -> int:
        """How many messages have arrived whole, from all sources."""
        return sum(sum(map(bool, self.arrivals(source, sink, 0))) for source in list(self.sent))

    def recovery(self, source: str, sink: str, cleared: float) -> float | None:
        """Seconds until the first arrival of a new message after which none was lost."""
        first = None
        for arrival in self.arrivals(source, sink, cleared):
            first = arrival and (first or arrival)
        return first and first - cleared


def _is_splice(before: bytes, line: bytes, message: Message) -> bool:
    """Whether a reader would join this line to the one before, which is another message's."""
    head, tail = _PART.match(before), _PART.match(line)
    if not (head and tail) or (head[1], tail[1]) != (b"1", b"2"):
        return False
    return head[2] == tail[2] and before != message.sentences[0]


def _is_true(tag: bytes | None, checksum: bytes, message: Message) -> bool:
    if tag is None:
        return True
    times = map(int, _TIME.findall(tag))
    is_timely = all(abs(seconds - message.wall) < _TIME_TOLERANCE for seconds in times)
    return is_timely and reduce(xor, tag, 0) == int(checksum, 16)
