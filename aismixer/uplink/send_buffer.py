"""The in-memory part of the messages that a station's hub has not acknowledged yet.

- A message is held from when it is given until it is acknowledged, or is dropped for want of room.
- It waits here until it has been saved in the spool. With no usable disk, it stays here.
- Live and late messages have a stream each, so that a live batch never has a late message in it.
"""

from collections import OrderedDict, deque
from collections.abc import Iterator
from itertools import count, dropwhile, groupby, islice, takewhile
from typing import NamedTuple

from aismixer.core.message import LATE_AFTER
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.uplink.records import MAX_RECORDS, Batch, Record
from aismixer.uplink.spans import Span, Spans

MAX_UNSAVED = 100_000
MAX_UNSAVED_WEIGHT = 16 << 20
MAX_RECENT = 10_000
SAVED_AT_ONCE = 8 * MAX_RECORDS


class Changes(NamedTuple):
    """The next write to the spool: batches to add, and acknowledged messages to delete.

    `forgets` is how many of the messages in the spool that will delete.
    """

    batches: list[Batch]
    acknowledged: Spans
    forgets: int


class _Stream:
    """One of this run's streams."""

    def __init__(self, stream_id: int) -> None:
        self.id, self.next_number = stream_id, 0
        self.unsaved: OrderedDict[int, tuple[float, Record]] = OrderedDict()
        """By number, each with the time at which it was given."""

    def batch_from(self, first: int, end: int, limit: int) -> Batch:
        numbers = takewhile(self.unsaved.__contains__, range(first, end))
        return Batch.filled(self.id, first, (self.unsaved[n][1] for n in numbers), limit)

    def batches(self, limit: int) -> Iterator[Batch]:
        """The first `limit` unsaved records, as batches of consecutive numbers."""
        for _, run in groupby(zip(islice(self.unsaved, limit), count()), lambda n: n[0] - n[1]):
            numbers = [number for number, _ in run]
            first, end = numbers[0], numbers[-1] + 1
            while first < end:
                batch = self.batch_from(first, end, MAX_RECORDS)
                first = batch.span.end
                yield batch


class SendBuffer:
    """Numbers a station's messages, and holds them until they are saved or acknowledged.

    It outlasts connections, and is replaced only when the process or its forwarder is.
    """

    def __init__(self, live_stream: int, late_stream: int, counters: Counters) -> None:
        self.live_stream = live_stream
        self.acknowledged = Spans()
        self.on_disk = 0
        """How many messages the spool had when it was last written."""
        self._live, self._late = _Stream(live_stream), _Stream(late_stream)
        self._streams = [self._late, self._live]
        """The oldest come first. A reload may add those of the forwarder that this one replaces."""
        self._counters = counters
        self._weight = 0
        self._recent: deque[tuple[float, Record]] = deque(maxlen=MAX_RECENT)
        self._to_forget, self._forgets = Spans(), 0

    def __len__(self) -> int:
        return max(0, self.on_disk - self._forgets) + self.unsaved

    @property
    def unsaved(self) -> int:
        return sum([len(each.unsaved) for each in self._streams])

    @property
    def unsaved_since(self) -> float | None:
        """When the oldest of the unsaved messages was added, or None if all are saved."""
        waiting = (each.unsaved for each in self._streams if each.unsaved)
        return min((next(iter(each.values()))[0] for each in waiting), default=None)

    def add(self, record: Record, now: float, *, is_late: bool = False) -> None:
        stream, entry = self._late if is_late else self._live, (now, record)
        stream.unsaved[stream.next_number] = entry
        stream.next_number += 1
        self._weight += record.weight
        if not is_late:
            self._recent.append(entry)
        self._keep_within_bounds()

    def inherit(self, other: "SendBuffer") -> None:
        """Take over, under the same numbers, what a forwarder that has closed could not save."""
        earlier = [each for each in (*other._streams, *self._streams[:-2]) if each.unsaved]
        self._streams = [*earlier, self._late, self._live]
        self._weight += other._weight
        other._streams, other._weight = [], 0
        self._keep_within_bounds()

    def release(self, span: Span) -> list[Span]:
        """Stop holding these messages. Gives the parts that had not been released before."""
        if stream := self._stream_of(span):
            span = span._replace(end=min(span.end, stream.next_number))
        parts = self.acknowledged.missing(span)
        for part in parts:
            self.acknowledged.add(part)
            self._to_forget.add(part)
            self._forgets += part.size - self._remove_unsaved(part)
        return parts

    # The latest live messages, which are sent from here whether or not they have been saved.

    @property
    def recent(self) -> Span:
        end = self._live.next_number
        return Span(self.live_stream, end - len(self._recent), end)

    def given_at(self, number: int) -> float:
        """When the message with this number was added. It must be one of the `recent` ones."""
        return self._recent[number - self._live.next_number][0]

    def recent_batch(self, first: int) -> Batch:
        entries = islice(self._recent, first - self.recent.first, None)
        return Batch.filled(self.live_stream, first, (each for _, each in entries), MAX_RECORDS)

    def forget_recent(self, now: float, batch_time: float) -> None:
        while self._recent and now - self._recent[0][0] > LATE_AFTER + batch_time:
            self._recent.popleft()

    # The backlog, and the spool.

    def unsaved_backlog(self, skip: Spans, limit: int) -> Batch | None:
        """The oldest of the unsaved messages that are not in `skip`."""
        for stream in self._streams:
            oldest = next(iter(stream.unsaved), stream.next_number)
            for _, first, end in skip.missing(Span(stream.id, oldest, stream.next_number)):
                held = dropwhile(lambda n: n not in stream.unsaved, range(first, end))  # noqa: B023
                if (start := next(held, None)) is not None:
                    return stream.batch_from(start, end, limit)
        return None

    @property
    def has_changes(self) -> bool:
        return bool(self.unsaved or self._forgets)

    def changes(self) -> Changes:
        """What to write next. Only one write may be under way. Call `saved` if it works."""
        batches = [batch for each in self._streams[::-1] for batch in each.batches(SAVED_AT_ONCE)]
        return Changes(batches, self._to_forget.copy(), self._forgets)

    def saved(self, changes: Changes, on_disk: int) -> None:
        """Note that `changes` have been written, and that the spool now has `on_disk` messages."""
        self.on_disk = on_disk
        for span in changes.acknowledged:
            self._to_forget.remove(span)
        self._forgets -= changes.forgets
        for span in (batch.span for batch in changes.batches):
            self._remove_unsaved(span)
            # Messages that were acknowledged during the write must be deleted by the next one.
            self._forgets += span.size - self._to_forget.count_missing(span)

    def _keep_within_bounds(self) -> None:
        while self.unsaved > MAX_UNSAVED or self._weight > MAX_UNSAVED_WEIGHT:
            unsaved = next(each.unsaved for each in self._streams if each.unsaved)
            _, (_, oldest) = unsaved.popitem(last=False)
            self._weight -= oldest.weight
            self._counters.drop(Drop.SPOOL_FULL)

    def _stream_of(self, span: Span) -> _Stream | None:
        return next((each for each in self._streams if each.id == span.stream), None)

    def _remove_unsaved(self, span: Span) -> int:
        stream = self._stream_of(span)
        if stream is None or not stream.unsaved:
            return 0
        numbers = range(max(span.first, next(iter(stream.unsaved))), span.end)
        removed = [entry[1] for n in numbers if (entry := stream.unsaved.pop(n, None))]
        self._weight -= sum(record.weight for record in removed)
        return len(removed)
