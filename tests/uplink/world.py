"""A station, a hub and the link between them, in memory and in made-up time.

The state machines, the holding and the grants are the product's. What surrounds them here does what
the egress, the ingress, the spool and the archive do, at the same intervals.
"""

import math
from collections import Counter, deque
from copy import deepcopy
from itertools import count, takewhile
from typing import NamedTuple

from aismixer.clock import Instant
from aismixer.core import ProcessorOptions
from aismixer.health.counters import Counters
from aismixer.uplink import frames
from aismixer.uplink.conversion import Hop
from aismixer.uplink.grants import Grants
from aismixer.uplink.hub import Arrival, HubSession
from aismixer.uplink.records import Batch
from aismixer.uplink.send_buffer import SendBuffer
from aismixer.uplink.spans import NUMBER_BITS, Span, Spans
from aismixer.uplink.station import HubSilent, StationSession
from aismixer.uplink.timing import milliseconds
from aismixer.uplink.wall_clock import WallClock, retimed
from tests.support.clock import UNIX_START
from tests.uplink.support import number_of, record

STEP, WRITE_INTERVAL = 0.1, 4.0
SEGMENT, HEADERS = 1400, 52 + 22
"""A segment's payload, and what IPv4, TCP with timestamps, and TLS add to it."""
HOP, OPTIONS = Hop("pier", b"pier..", b"hub..."), ProcessorOptions()


class Pipe:
    """One direction of a connection."""

    def __init__(self, world):
        self.world, self.segments, self.free_at = world, deque(), 0.0

    @property
    def is_congested(self):
        return len(self.segments) > 20 and sum(len(s) for _, s in self.segments) > 64 << 10

    def write(self, data):
        world = self.world
        for at in range(0, len(data), SEGMENT):
            segment = data[at : at + SEGMENT]
            world.bytes += len(segment) + HEADERS
            self.free_at = max(self.free_at, world.now) + (len(segment) + HEADERS) / world.speed
            self.segments.append((self.free_at + world.latency, segment))

    def read(self):
        data = b""
        while self.segments and self.segments[0][0] <= self.world.now and not self.world.is_silent:
            data += self.segments.popleft()[1]
        return data


class Disk:
    """Stands in for the spool."""

    def __init__(self):
        self.streams, self.clocks = {}, {}

    def write(self, changes, clock):
        for stream, first, end in changes.acknowledged:
            for number in range(first, end):
                self.streams.get(stream, {}).pop(number, None)
        for stream, first, records in changes.batches:
            self.streams.setdefault(stream, {}).update(enumerate(records, first))
            self.clocks[stream] = clock
        self.streams = {stream: held for stream, held in self.streams.items() if held}
        for stream in self.streams:
            if self.clocks[stream].boot_id == clock.boot_id:
                self.clocks[stream] = clock
        return sum(map(len, self.streams.values()))

    def oldest(self, skip, limit, clock):
        for stream, held in self.streams.items():
            for _, first, end in skip.missing(Span(stream, 0, 1 << NUMBER_BITS)):
                if (start := next((n for n in held if first <= n < end), None)) is not None:
                    numbers = takewhile(held.__contains__, range(start, end))
                    batch = Batch.filled(stream, start, map(held.get, numbers), limit)
                    return retimed(batch, self.clocks[stream], clock)
        return None


class Station:
    def __init__(self, world, disk):
        self.world, self.disk, self.counters = world, disk, Counters()
        self.has_disk, self.batch_time, self.clock_rate = True, 1.0, 1.0
        self.session, self._ids = None, count(1)
        self._boot(clock_error=None)

    def restart(self):
        """Whatever is not on the disk is lost, so this stands for a kill too."""
        self.world.hang_up()
        self.buffer = SendBuffer(next(self._ids), next(self._ids), self.counters)
        self._writing, self._write_at = None, 0.0

    def stop_cleanly(self):
        self._finish_write()
        while self.buffer.has_changes:
            self._begin_write()
            self._finish_write()

    def reboot(self, clock_error=None):
        """With a `clock_error`, in seconds, it has no time server."""
        self.stop_cleanly()
        self._boot(clock_error)

    def backup(self):
        self.stop_cleanly()
        return deepcopy(self.disk)

    def step(self, up, down):
        self.now += STEP * self.clock_rate
        self._finish_write()  # A write takes one step, and messages may be released meanwhile.
        if self.has_disk and self.world.now >= self._write_at:
            self._begin_write()
        if session := self.session:
            self._exchange(session, up, down)

    def connect(self):
        self.session = StationSession("pier", "2.0", self.buffer, self.counters, self.now)
        self.session.batch_time = self.batch_time
        self.session.status = frames.Status([], "", 0, 0, 20_000, 0, 0)

    def _boot(self, clock_error):
        self.now = 0.0
        offset = milliseconds(UNIX_START + self.world.now + (clock_error or 0))
        self.wall_clock = WallClock(f"boot {next(self._ids)}", offset, clock_error is None)
        self.restart()

    def _exchange(self, session, up, down):
        was_welcome = session.welcome
        session.receive(down.read(), self.now)
        if session.welcome and not was_welcome:
            if not self.wall_clock.is_certain:
                offset = session.welcome.unix_time - milliseconds(self.now)
                self.wall_clock = self.wall_clock._replace(offset=offset, is_certain=True)
            session.start(self.now)
        if session.wants_backlog:
            self._finish_write()
            skip, limit = session.skip(), session.backlog_batch_size
            batch = self.disk.oldest(skip, limit, self.wall_clock) if self.has_disk else None
            session.send_backlog(batch or self.buffer.unsaved_backlog(skip, limit), self.now)
        up.write(session.poll(self.now, up.is_congested))

    def _begin_write(self):
        changes, self._write_at = self.buffer.changes(), self.world.now + WRITE_INTERVAL
        self._writing = changes, self.disk.write(changes, self.wall_clock)

    def _finish_write(self):
        if self._writing:
            self.buffer.saved(*self._writing)
            self._writing = None


class Row(NamedTuple):
    number: int
    came_at: float
    message: object


class Hub:
    def __init__(self, world):
        self.world, self.archive, self.receipts, self.is_keeping = world, [], Spans(), True
        self.session = None
        self.restart()

    def restart(self):
        """As after a kill: what has not been written is gone."""
        self.world.hang_up()
        self._waiting, self._given, self._grants = [], self.receipts.copy(), Grants()
        self._write_at = self.world.now + WRITE_INTERVAL

    def connect(self):
        self._grants.forget(self.session)
        self.session = HubSession(self.world.now)

    def step(self, up, down):
        now, session = self.world.now, self.session
        if self.is_keeping and now >= self._write_at:
            for _, span, rows in self._waiting:
                self.receipts.add(span)
                self.archive += rows
            self._waiting, self._write_at = [], now + WRITE_INTERVAL
        if down is None:
            return
        session.feed(up.read())
        while (event := session.next_event(now)) is not None:
            self._handle(event, session, now)
        for granted in self._grants.grant(now) if self.is_keeping else ():
            granted.ready()
        safe_before = self._waiting[0][0] if self._waiting else math.inf
        down.write(session.poll(now, safe_before, self.is_keeping))

    def _handle(self, event, session, now):
        if isinstance(event, frames.Hello):
            session.welcome(UNIX_START + now, True, self.is_keeping)
        elif isinstance(event, frames.Offer):
            self._grants.offer(session, event.size)
        elif isinstance(event, Arrival):
            if event.is_backlog:
                self._grants.forget(session)
            if self.is_keeping:
                self._record(event, now)
                session.taken(event.batch.span, now)
            else:
                session.not_taken()

    def _record(self, arrival, now):
        instant = Instant(now, UNIX_START + now)
        for span in self._given.missing(arrival.batch.span):
            records = arrival.batch.part(span).records
            messages = [HOP.message_of(r, arrival.offset, instant, OPTIONS) for r in records]
            rows = [Row(number_of(each), now, each) for each in messages]
            self._given.add(span)
            self._waiting.append((now, span, rows))


class World:
    """Set `rate`, `speed`, `latency`, `is_cut` or `is_silent` at any time, and then `run`."""

    def __init__(self, rate=10, speed=1e9, latency=0.03, disk=None):
        self.rate, self.speed, self.latency = rate, speed, latency
        self.is_cut = self.is_silent = False
        self.now, self.bytes, self._due = 0.0, 0, 0.0
        self.heard, self.left_at, self.overdue_at = [], [], []
        self.up = self.down = self.station = None
        self.hub = Hub(self)
        self.station = Station(self, disk or Disk())

    def hear(self, how_many, age=None):
        """With an `age`, they are late, as those are that a hub passes on."""
        station = self.station
        for _ in range(how_many):
            each = record(len(self.heard), milliseconds(station.now - (age or 0)))
            station.buffer.add(each, station.now, is_late=age is not None)
            self.heard.append(self.now - (age or 0))

    def hang_up(self):
        self.up = self.down = None
        if self.station:
            self.station.session = None

    def run(self, seconds):
        for _ in range(round(seconds / STEP)):
            self._step()

    def outage(self, seconds):
        self.is_cut = True
        self.run(seconds)
        self.is_cut = False

    def settle(self, within=600):
        """With no new traffic and a link that works, until the station holds nothing."""
        self.rate, self.is_cut, self.is_silent, self.hub.is_keeping = 0, False, False, True
        deadline = self.now + within
        self.run(1)
        while len(self.station.buffer) or self.station.buffer.has_changes * self.station.has_disk:
            assert self.now < deadline, f"{len(self.station.buffer)} messages are stuck"
            self.run(1)

    def check(self, tolerance=0.3, lost=()):
        """Each message is in the archive once, with the time at which it was heard."""
        self.settle()
        recorded = Counter(row.number for row in self.hub.archive)
        assert [number for number, times in recorded.items() if times > 1] == []
        assert set(range(len(self.heard))) - set(recorded) <= set(lost)
        assert max(map(self.time_error, self.hub.archive)) <= tolerance

    def time_error(self, row):
        return abs(row.message.heard.unix - UNIX_START - self.heard[row.number])

    def delays(self, since):
        """How long each message that was heard after `since` took to reach the hub."""
        times = ((self.heard[row.number], row.came_at) for row in self.hub.archive)
        return [came_at - heard for heard, came_at in times if heard > since]

    def _step(self):
        self.now += STEP
        if self.is_cut:
            self.hang_up()
        elif self.up is None and not self.is_silent:
            self.up, self.down = Pipe(self), Pipe(self)
            self.hub.connect()
            self.station.connect()
        try:
            self.station.step(self.up, self.down)
        except HubSilent:
            self.left_at.append(self.now)
            self.hang_up()
        whole, self._due = divmod(self._due + self.rate * STEP, 1)
        self.hear(int(whole))
        self.hub.step(self.up, self.down)
        if self.up and self.now >= self.hub.session.overdue_at:
            self.overdue_at.append(self.now)
            self.hang_up()
