"""A station so light that a thousand fit in one process. It has no receiver, engine or disk."""

import asyncio
import time
from types import SimpleNamespace

from aismixer import __version__
from aismixer.egress.uplink_connection import ConnectionFailed
from aismixer.egress.uplink_dialler import HubDialler
from aismixer.health.counters import Counters
from aismixer.udpsec import keys
from aismixer.uplink.frames import Status
from aismixer.uplink.records import Record
from aismixer.uplink.send_buffer import SendBuffer
from aismixer.uplink.station import StationSession
from aismixer.uplink.timing import milliseconds
from tools.load.uplink import RATE


class LightStation:
    """It hears `RATE` messages a second from `traffic`, from `hears_from` until `hears_until`.

    It dials, gives up and dials again just as a real station does.
    """

    def __init__(self, name, key, hub, traffic):
        self._name, self._traffic, self._counters = name, traffic, Counters()
        settings = SimpleNamespace(remotes=[hub], private_key=keys.private_pem(key))
        self._dialler = HubDialler(settings, time, self._new_session, lambda _: None)
        self._buffer = SendBuffer(1, 2, self._counters)
        self.hears_from = self.hears_until = 0.0
        self.connections = 0
        self.line = None

    @property
    def is_caught_up(self):
        return self.line and not self.line.session.backlog

    @property
    def is_done(self):
        return self.hears_from >= self.hears_until and not len(self._buffer)

    async def run(self):
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._dialler.resolve_names())
            while True:
                self.line = line = await self._dialler.first_to_answer()
                self.connections += 1
                try:
                    await self._send_forever(line)
                except ConnectionFailed as failure:
                    self._dialler.note_ended(line, failure.reason)
                finally:
                    self.hang_up()

    def hang_up(self):
        if self.line:
            self.line.close()
            self.line = None

    def _new_session(self):
        return StationSession(
            self._name, __version__, self._buffer, self._counters, time.monotonic()
        )

    async def _send_forever(self, line):
        session, loop = line.session, asyncio.get_running_loop()
        self._hear()
        session.status = Status([], "", 0, 0, 0, 0, 0)
        session.start(time.monotonic())
        while True:
            self._hear()
            if session.wants_backlog:
                batch = self._buffer.unsaved_backlog(session.skip(), session.backlog_batch_size)
                session.send_backlog(batch, time.monotonic())
            alarm = loop.call_later(session.batch_time, line.stream.wake)
            await line.exchange()
            alarm.cancel()

    def _hear(self):
        """Messages are made up when they are needed, which spares a timer for each."""
        until = min(time.monotonic(), self.hears_until)
        while self.hears_from < until:
            record = Record(milliseconds(self.hears_from), next(self._traffic))
            self._buffer.add(record, self.hears_from)
            self.hears_from += 1 / RATE
