"""Message numbers, and sets of them.

A station numbers its messages from 0 within a stream, and begins new streams, with random ids, at
every start. So no number is ever given twice, whatever becomes of the station's disk.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

STREAM_BITS = 63
NUMBER_BITS = 40
MAX_STREAMS = 256
MAX_SPANS_A_STREAM = 256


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
    """A bounded set of message numbers. When it is full, it forgets its least recent span.

    It never gains a number that was not added, since that message could be lost. A forgotten number
    at worst causes a message to be sent twice.
    """

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        # Streams, and the spans of each, are in the order in which they were last added to.
        # No two spans touch.
        self._streams: dict[int, tuple[Span, ...]] = {}
        for span in spans:
            self.add(span)

    def __iter__(self) -> Iterator[Span]:
        return (span for spans in self._streams.values() for span in spans)

    def __len__(self) -> int:
        """How many spans it takes to list the members."""
        return sum(map(len, self._streams.values()))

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
        self._streams[stream] = (*apart, Span(stream, first, end))[-MAX_SPANS_A_STREAM:]
        if len(self._streams) > MAX_STREAMS:
            del self._streams[next(iter(self._streams))]

    def remove(self, span: Span) -> list[Span]:
        """Remove these messages, and return the parts of the span that were in the set."""
        kept, removed = [], []
        for member in self.of_stream(span.stream):
            first, end = max(member.first, span.first), min(member.end, span.end)
            if first < end:
                removed.append(Span(span.stream, first, end))
                kept += [member._replace(end=first), member._replace(first=end)]
            else:
                kept.append(member)
        if spans := tuple(each for each in kept if each.size):
            self._streams[span.stream] = spans[-MAX_SPANS_A_STREAM:]
        else:
            self._streams.pop(span.stream, None)
        return removed

    def missing(self, span: Span) -> list[Span]:
        """The parts of a span that are not in this set, in order."""
        stream, first, end = span
        gaps = []
        for member in sorted(self.of_stream(stream)):
            if member.first >= end:
                break
            if member.first > first:
                gaps.append(Span(stream, first, member.first))
            first = max(first, member.end)
        return [*gaps, Span(stream, first, end)] if first < end else gaps

    def count_missing(self, span: Span) -> int:
        return sum(gap.size for gap in self.missing(span))
