"""Joins sentences that were split across datagrams, as serial-to-Ethernet boxes send them.

A complete sentence never waits. A joined one counts only if its checksum is right, since the
datagram between its halves may have been lost.
"""

import re
from typing import NamedTuple

from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.nmea.scanner import tag_before
from aismixer.nmea.sentence import OTHER_SENTENCE, SENTENCE, checksum_is_right

MAX_TAIL = 1024
TAIL_TTL = 1.0


class Grammar(NamedTuple):
    """The patterns for a whole sentence, and for the first byte of a sentence or TAG block."""

    sentence: re.Pattern[bytes]
    opening: re.Pattern[bytes]


AIS_ONLY = Grammar(SENTENCE, re.compile(rb"[!\\]"))
ALL_NMEA = Grammar(
    re.compile(SENTENCE.pattern + b"|" + OTHER_SENTENCE.pattern), re.compile(rb"[!$\\]")
)


class Joiner:
    """Holds the unfinished end of one peer's last datagram, until its next one comes."""

    __slots__ = ("_counters", "_grammar", "_kept_at", "tail")

    def __init__(self, counters: Counters, grammar: Grammar = AIS_ONLY) -> None:
        self.tail = b""
        self._kept_at = 0.0
        self._counters, self._grammar = counters, grammar

    def feed(self, data: bytes, now: float) -> bytes:
        """Return the bytes that are ready to be scanned, and keep any unfinished end for later."""
        self.expire(now)
        if self.tail:
            data = self._join(data)
        cut = _unfinished_from(data, self._grammar)
        self.tail, self._kept_at = data[cut:], now
        if len(self.tail) > MAX_TAIL:
            self.abandon()
        return data[:cut]

    def expire(self, now: float) -> None:
        if now - self._kept_at >= TAIL_TTL:
            self.abandon()

    def abandon(self) -> None:
        if self.tail:
            self._counters.drop(Drop.UNFINISHED)
            self.tail = b""

    def _join(self, data: bytes) -> bytes:
        joined = self.tail + data
        first = self._grammar.sentence.search(joined)
        if first is None:
            return joined
        tag = tag_before(joined, first.start())
        begins = tag[0] - 1 if tag else first.start()
        if begins < len(self.tail) and checksum_is_right(first[0]):
            return joined
        self.abandon()
        return data


def _unfinished_from(data: bytes, grammar: Grammar) -> int:
    """Where a TAG block or sentence starts that neither a checksum nor a line end has closed."""
    settled = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
    for match in grammar.sentence.finditer(data, settled):
        settled = match.end()
    opening = grammar.opening.search(data, settled)
    return opening.start() if opening else len(data)
