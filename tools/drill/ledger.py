"""Numbered messages, and the record of what was sent and what arrived. It does no I/O."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import reduce
from operator import xor

_TAGGED = re.compile(rb"(?:\\([^\\*]*)\*([0-9A-F]{2})\\)?(.*)\r\n", re.DOTALL)
_TIME = re.compile(rb"(?:^|,)c:(\d+)")
_TIME_TOLERANCE = 60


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

    def issue(self, source: str, now: float, wall: float) -> list[bytes]:
        """The lines of a source's next message. Every fifth has two."""
        number = len(self.sent[source])
        payload = f"{source.upper()[:4]}{number:022d}"
        if number % 5:
            sentences = [sentence(f"1,1,,A,1{payload}0,0")]
        else:
            sentences = [sentence(f"2,{n},{number // 5 % 10},B,5{payload}{n},0") for n in (1, 2)]
        message = Message(sentences, now, wall)
        self._message_of.update(dict.fromkeys(sentences, message))
        self.sent[source].append(message)
        return [each + b"\r\n" for each in sentences]

    def receive(self, sink: str, line: bytes, now: float) -> None:
        """A line is sound if it was sent, byte for byte, and its TAG block is true."""
        match = _TAGGED.fullmatch(line)
        message = self._message_of.get(match[3]) if match else None
        if not (match and message and _is_true(match[1], match[2], message)):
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

    def recovery(self, source: str, sink: str, cleared: float) -> float | None:
        """Seconds until the first arrival of a new message after which none was lost."""
        first = None
        for arrival in self.arrivals(source, sink, cleared):
            first = arrival and (first or arrival)
        return first and first - cleared


def _is_true(tag: bytes | None, checksum: bytes, message: Message) -> bool:
    if tag is None:
        return True
    times = map(int, _TIME.findall(tag))
    is_timely = all(abs(seconds - message.wall) < _TIME_TOLERANCE for seconds in times)
    return is_timely and reduce(xor, tag, 0) == int(checksum, 16)
