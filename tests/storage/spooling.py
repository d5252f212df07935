"""A spool on a machine whose clocks a test sets."""

import pytest

from aismixer.storage.faults import StorageFault
from aismixer.storage.spool import Spool
from aismixer.uplink.data_use import DataUse
from aismixer.uplink.records import MAX_RECORDS, Batch, Record
from aismixer.uplink.send_buffer import Changes
from aismixer.uplink.spans import Span, Spans
from aismixer.uplink.wall_clock import WallClock
from tests.storage.support import START, number_in, reception

FIRST_BOOT = WallClock("boot 1", int(1000 * START), is_certain=True)
NO_USE = DataUse()


def batch(first, end, stream=1, heard=None, noise=12):
    """Each message carries its number. They are heard 100 ms apart, by default from time 0."""
    since = 0 if heard is None else heard - 100 * first
    records = [Record(since + 100 * n, reception(n, noise=noise)[0]) for n in range(first, end)]
    return Batch(stream, first, records)


class Station:
    """Adds up what its spool says that it has lost."""

    def __init__(self, state_dir, max_size=10**9):
        self.state_dir, self.path = state_dir, state_dir / "spool/hub.sqlite"
        self.spool, self.clock, self.max_size = Spool(self.path), FIRST_BOOT, max_size
        self.dropped = self.unreadable = 0

    def write(self, *batches, acknowledged=(), used=NO_USE):
        changes = Changes(list(batches), Spans(Span(*span) for span in acknowledged), 0)
        written = self.spool.write(changes, used, self.clock, self.max_size)
        self.dropped += written.dropped
        self.unreadable += written.unreadable
        return written

    def fill(self, count, chunk=40, **options):
        return self.write(*(batch(n, n + chunk, **options) for n in range(0, count, chunk)))

    def fault(self, *batches):
        """The code of the fault that a write must raise."""
        with pytest.raises(StorageFault) as raised:
            self.write(*batches)
        return raised.value.reason.code

    def restart(self):
        self.spool.close()
        self.spool = Spool(self.path)

    def backlog(self, skip=(), limit=MAX_RECORDS):
        """Every batch that would be sent if none were acknowledged."""
        sent, batches = Spans(Span(*span) for span in skip), []
        while found := self.spool.oldest(sent, limit, self.clock):
            sent.add(found.span)
            batches.append(found)
        return batches

    def numbers(self, stream=1, **options):
        """Those that the messages carry, which must be the ones that the spool gives them."""
        numbers = []
        for each in (each for each in self.backlog(**options) if each.stream == stream):
            carried = [number_in(record.sentences[0]) for record in each.records]
            assert carried == list(range(each.first, each.span.end))
            numbers += carried
        return numbers

    def records(self, **options):
        return [record for each in self.backlog(**options) for record in each.records]

    def size(self):
        return sum(path.stat().st_size for path in self.path.parent.iterdir())
