"""Cuts a byte stream into lines of bounded length."""

from aismixer.health.counters import Counters
from aismixer.health.drops import Drop

MAX_LINE = 4096


class LineSplitter:
    """CR, LF or both end a line. One that is too long is dropped whole, and counted once."""

    def __init__(self, counters: Counters, max_line: int = MAX_LINE) -> None:
        self._counters, self._max_line = counters, max_line
        self._rest = b""

    def feed(self, data: bytes) -> list[bytes]:
        *ended, rest = (self._rest + data).replace(b"\r", b"\n").split(b"\n")
        if len(self._rest) > self._max_line and ended:
            del ended[0]
        elif len(self._rest) > self._max_line:
            return []
        self._rest = rest[: self._max_line + 1]
        if max(map(len, [*ended, rest])) <= self._max_line:
            return list(filter(None, ended))
        self._counters.drop(
            Drop.TOO_LONG, sum(len(line) > self._max_line for line in (*ended, rest))
        )
        return [line for line in ended if 0 < len(line) <= self._max_line]

    def finish(self) -> list[bytes]:
        """Call this at the end of the stream. It gives the last line, if that had no line end."""
        return self.feed(b"\n")
