"""Message numbers, and sets of them.

A station numbers its messages from 0 within a stream, and begins new streams, with random ids, at
every start. So no number is ever given twice, whatever becomes of the station's disk.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

STREAM_BITS = 63
NUMBER_BITS = 40
MAX_STREAMS = 256
MAX_SPANS_A_STREAM = 64


class Span(NamedTuple):
    """The messages of one stream from number `first` up to, but not including, `end`."""

    stream: int
    first: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.first

    @property
    def is_valid(self) -> bool:
        return (
            0 <= self.stream < 1 << STREAM_BITS and 0 <= self.first < self.end <= 1 << NUMBER_BITS
        )


class Spans:
    """A bounded set of messages. When it is full, it forgets old members and never invents any.

    What is forgotten can at worst be sent twice, where an invented member would be lost.
    """

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        # The stream that was added to last comes last. Each stream's spans are sorted and apart.
        self._streams: dict[int, tuple[Span, ...]] = {}
        for span in spans:
            self.add(span)

    def __iter__(self) -> Iterator[Span]:
        return (span for spans in self._streams.values() for span in spans)

    def __bool__(self) -> bool:
        return bool(self._streams)

    def copy(self) -> "Spans":
        twin = Spans()
        twin._streams = dict(self._streams)
        return twin

    def of_stream(self, stream: int) -> tuple[Span, ...]:
        return self._streams.get(stream, ())

    def add(self, span: Span) -> None:
        stream, first, end = span
        if first >= end:
            return
        apart = []
        for other in self._streams.pop(stream, ()):
            if other.end < first or other.first > end:
                apart.append(other)
            else:
                first, end = min(first, other.first), max(end, other.end)
        kept = apart[1 - MAX_SPANS_A_STREAM :]
        self._streams[stream] = tuple(sorted([*kept, Span(stream, first, end)]))
        if len(self._streams) > MAX_STREAMS:
            del self._streams[next(iter(self._streams))]

    def missing(self, span: Span) -> list[Span]:
        """The parts of a span that are not in this set, in order."""
        stream, first, end = span
        gaps = []
        for member in self.of_stream(stream):
            if member.first >= end:
                break
            if member.first > first:
                gaps.append(Span(stream, first, member.first))
            first = max(first, member.end)
        return [*gaps, Span(stream, first, end)] if first < end else gaps

    def count_missing(self, span: Span) -> int:
        return sum(gap.size for gap in self.missing(span))
