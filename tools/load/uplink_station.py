"""A station so light that a thousand fit in one process: the real protocol, with no disk."""

import asyncio
import socket
import time
from contextlib import suppress

from aismixer import __version__
from aismixer.backoff import backoff
from aismixer.health.counters import Counters
from aismixer.net import tcp
from aismixer.net.dialler import connect
from aismixer.net.pinned_tls import station_context
from aismixer.net.sockets import Address
from aismixer.net.tls_stream import TlsStream
from aismixer.udpsec import keys
from aismixer.uplink.frames import Status
from aismixer.uplink.holding import Holding
from aismixer.uplink.records import Record
from aismixer.uplink.station import HubSilent, StationSession
from aismixer.uplink.timing import milliseconds
from tools.load.relay import LOOPBACK
from tools.load.uplink import RATE

_GREETING_TIME = 8.0


class LightStation:
    """It hears `RATE` messages a second from `traffic`, from `hears_from` until `hears_until`."""

    def __init__(self, name, key, own_ip, traffic):
        self.name, self._own_ip, self._traffic = name, own_ip, traffic
        self._context = station_context(keys.private_pem(key))
        self._counters = Counters()
        self.holding = Holding(1, 2, self._counters)
        self.hears_from = self.hears_until = 0.0
        self.connections = 0
        self.session = self._stream = None
        """The session, while it is connected."""

    async def run(self, port):
        waits = backoff()
        while True:
            with suppress(OSError, HubSilent):
                await self._connect_and_send(Address(socket.AF_INET, (LOOPBACK, port)))
            was_connected, self.session = self.session, None
            if was_connected:
                waits = backoff()
            else:
                await asyncio.sleep(next(waits))

    def hang_up(self):
        if self.session:
            tcp.discard_at_close(self._stream.sock)
            self._stream.close()

    @property
    def is_done(self):
        return self.hears_from >= self.hears_until and not len(self.holding)

    async def _connect_and_send(self, address):
        self._stream = stream = TlsStream(await connect(address, self._own_ip), self._context)
        try:
            tcp.stop_probing(stream.sock)
            async with asyncio.timeout(_GREETING_TIME):
                await stream.shake_hands()
                now = time.monotonic()
                session = StationSession(self.name, __version__, self.holding, self._counters, now)
                while not session.welcome:
                    await self._exchange(session)
            self._hear()
            session.status = Status([], "", 0, 0, 0, 0, 0)
            session.start(time.monotonic())
            self.session, self.connections = session, self.connections + 1
            while True:
                self._hear()
                await self._exchange(session)
        finally:
            stream.close()

    async def _exchange(self, session):
        stream, now = self._stream, time.monotonic()
        if session.wants_backlog:
            batch = self.holding.unsaved_backlog(session.skip(), session.backlog_batch_size)
            session.send_backlog(batch, now)
        stream.write(session.poll(now, stream.is_congested))
        wait = min(session.deadline(stream.is_congested) - now, session.batch_time)
        session.receive(await stream.read(wait), time.monotonic())

    def _hear(self):
        """Messages are made up when they are needed, which spares a timer for each."""
        until = min(time.monotonic(), self.hears_until)
        while self.hears_from < until:
            record = Record(milliseconds(self.hears_from), next(self._traffic))
            self.holding.add(record, self.hears_from)
            self.hears_from += 1 / RATE
