"""Judges what comes out of a serial port: AIS, only GPS, garbage or nothing.

Garbage is evidence of a wrong baud rate. Silence is not: a receiver with no ships near says nothing
for hours. One right checksum settles the rate, which is then kept.
"""

import math

from aismixer.health import reasons, serial_reasons
from aismixer.health.condition import Condition, State
from aismixer.health.counters import Counters
from aismixer.health.meter import WINDOW
from aismixer.nmea.lines import LineSplitter
from aismixer.nmea.sentence import ANY_SENTENCE, checksum_is_right

BAUD_RATES = (38400, 115200, 9600, 4800)

_TEXT = bytes(range(32, 127)) + b"\t\r\n"
# Bytes since the last good sentence count as noise. Binary bytes count for much more than text,
# since a receiver's start-up banner is text.
_NOISE_LIMIT = 1024
_BINARY_WEIGHT = 32
_ENOUGH_GPS = 3
_SWITCH_TIME = 0.1
"""After a change of rate, a USB adapter still holds what it read at the old one."""


class BaudDetector:
    """Reads one port from its opening to its closing. If `baud` is None, it searches for it."""

    def __init__(
        self, baud: int | None, max_line: int, counters: Counters, first_try: int = 0
    ) -> None:
        self.baud = baud or first_try or BAUD_RATES[0]
        self.is_settled = baud is not None
        self._counters, self._max_line = counters, max_line
        self._lines = LineSplitter(counters, max_line)
        self._noise = self._other_sentences = 0
        self._garbled = False
        self._ais_at = self._other_at = self._switched_at = -math.inf

    def feed(self, data: bytes, now: float) -> list[bytes]:
        """Return the lines that `data` completes. This may change `baud` to another rate to try."""
        lines = self._lines.feed(data)
        if now - self._switched_at >= _SWITCH_TIME:
            self._noise += len(data) + _BINARY_WEIGHT * len(data.translate(None, _TEXT))
        for line in lines:
            for sentence in filter(checksum_is_right, ANY_SENTENCE.findall(line)):
                self._heard(sentence, now)
        if self._noise >= _NOISE_LIMIT:
            self._noise, self._garbled = 0, True
            if not self.is_settled:
                self.baud = BAUD_RATES[(BAUD_RATES.index(self.baud) + 1) % len(BAUD_RATES)]
                self._lines, self._switched_at = LineSplitter(self._counters, self._max_line), now
        return lines

    def condition(self, now: float) -> Condition:
        if self._garbled:
            return Condition(
                State.DOWN, serial_reasons.garbage(self.baud if self.is_settled else None)
            )
        if now - self._ais_at < WINDOW:
            return Condition(State.RECEIVING, serial_reasons.receiving_at(self.baud))
        if self._other_sentences >= _ENOUGH_GPS and now - self._other_at < WINDOW:
            return Condition(State.QUIET, reasons.ONLY_GPS)
        return Condition(State.QUIET, serial_reasons.RECEIVER_HEARS_NO_SHIPS)

    def _heard(self, sentence: bytes, now: float) -> None:
        self.is_settled, self._garbled, self._noise = True, False, 0
        if sentence[3:6] in (b"VDM", b"VDO"):
            self._ais_at, self._other_sentences = now, 0
        else:
            self._other_at, self._other_sentences = now, self._other_sentences + 1
