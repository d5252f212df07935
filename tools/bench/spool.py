"""What an uplink's spool writes to its disk. TMPDIR must be on one that nothing else uses."""

import random
import tempfile
from collections import deque
from itertools import cycle
from pathlib import Path

from aismixer.egress.uplink_spooler import WRITE_INTERVAL
from aismixer.health.counters import Counters
from aismixer.storage.spool import Spool
from aismixer.uplink.data_use import DataUse
from aismixer.uplink.records import Record
from aismixer.uplink.send_buffer import SendBuffer
from aismixer.uplink.spans import Span
from aismixer.uplink.timing import milliseconds
from aismixer.uplink.wall_clock import WallClock
from tools.bench.archive import BEGAN, DAY, written_to_device
from tools.load.captures import receptions_in
from tools.load.traffic import messages

RATE, SECONDS = 10, DAY // 12
CLOCK = WallClock("boot", milliseconds(BEGAN), is_certain=True)
ROOMY, TIGHT = 10**9, 10**6


def spool(options):
    yield "Traffic", "Bytes each", "Link up", "Link down", "Link down, spool full"
    traffic = {"Simulated": [line for lines in messages(100_000) for line in lines]}
    if lines := [line for path in options.capture for line in path.read_bytes().splitlines()]:
        traffic = {"All the captures": lines, **traffic}
    for name, lines in traffic.items():
        texts = [sentences for sentences, _ in receptions_in(lines)]
        up, _ = _written_in_a_day(texts, ROOMY, is_up=True)
        down, each = _written_in_a_day(texts, ROOMY)
        full, _ = _written_in_a_day(texts, TIGHT)
        yield name, f"{each:.1f}", *(f"{written / 1e6:.0f} MB" for written in (up, down, full))


class _Station:
    """Writes as an uplink does, on a simulated clock. Messages come at random moments."""

    def __init__(self, folder, texts, max_size, is_up):
        self.spool, self.buffer = Spool(folder / "spool/hub.sqlite"), SendBuffer(1, 2, Counters())
        self._texts, self._max_size, self._is_up = cycle(texts), max_size, is_up
        self._chance, self._now, self._written_at = random.Random(0), 0.0, 0.0
        self._acknowledgements = deque()

    def run_for(self, seconds):
        end = self._now + seconds
        while self._now < end:
            self._now += self._chance.expovariate(RATE)
            self.buffer.add(Record(milliseconds(self._now), next(self._texts)), self._now)
            if self._is_up:
                self._acknowledge()
            if self._now - self._written_at >= WRITE_INTERVAL:
                changes, used = self.buffer.changes(), DataUse(0, 1500, 1500)
                written = self.spool.write(changes, used, CLOCK, self._max_size)
                self.buffer.saved(changes, written.held)
                self._written_at += WRITE_INTERVAL

    def _acknowledge(self):
        """Each second's batch is acknowledged 4 to 8 s later, so every message is written first."""
        waiting = self._acknowledgements
        if not waiting or self._now >= waiting[-1][0] + 1:
            due = self._now + self._chance.uniform(4, 8)
            waiting.append((self._now, due, Span(1, 0, self.buffer.recent.end)))
        while waiting[0][1] <= self._now:
            self.buffer.release(waiting.popleft()[2])


def _written_in_a_day(texts, max_size, is_up=False):
    """And the size of the file for each message that it then holds."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        station = _Station(folder, texts, max_size, is_up)
        if max_size == TIGHT:
            station.run_for(SECONDS)
        before = written_to_device(folder)
        station.run_for(SECONDS)
        station.spool.close()
        written = written_to_device(folder) - before
        return written * DAY / SECONDS, station.spool.path.stat().st_size / len(station.buffer)
