"""TCP to a server that we dial, such as an aggregator."""

import asyncio
from dataclasses import dataclass

from aismixer.clock import Clock
from aismixer.config.dialled_stream import DialledStream
from aismixer.config.forwarders import ForwarderSettings
from aismixer.core.message import Message
from aismixer.egress.destination import Destination
from aismixer.egress.tcp_writer import TcpWriter
from aismixer.health import reasons
from aismixer.health.condition import Condition
from aismixer.health.drops import Drop
from aismixer.net.callbacks import Callbacks
from aismixer.net.dialler import Dialler
from aismixer.net.sockets import Address
from aismixer.net.stream_opener import StreamOpener


@dataclass(frozen=True, kw_only=True)
class TcpForwarder(ForwarderSettings, DialledStream):
    """A forwarder with `type: tcp`."""

    kind = "tcp"


class TcpDestination(Destination[TcpForwarder]):
    """Keeps a connection up, and writes to it. While there is none, messages are dropped."""

    def __init__(self, settings: TcpForwarder, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._dialler = Dialler(self)
        self._opener = StreamOpener(settings, self._dialler, clock)
        self._callbacks = Callbacks()
        self._writer: TcpWriter | None = None

    async def run(self) -> None:
        await self._callbacks.run_with(self._dialler.run(self._session))

    def send(self, message: Message) -> None:
        if self._writer is None:
            self.counters.drop(Drop.NOT_CONNECTED)
        else:
            self._writer.write(self.as_bytes(message), self.settings.expiry_of(message))

    def queued(self) -> int:
        return self._writer.waiting() if self._writer else 0

    def tick(self, now: float) -> None:
        self._dialler.tick()
        if self._writer:
            self._writer.tick(now)

    def refresh(self) -> None:
        self.queued()  # As a side effect, this adds newly acknowledged messages to `sent`.
        super().refresh()

    def assess(self, now: float) -> Condition:
        return self._dialler.unless_connected() or self.working(now, reasons.CONNECTED)

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    async def _session(self, address: Address) -> None:
        sock, tls = await self._opener.open(address)
        ended: asyncio.Queue[OSError] = asyncio.Queue(1)

        def end(error: OSError) -> None:
            self._writer = None
            ended.put_nowait(error)

        self._writer = TcpWriter(
            sock, self.clock, self.counters, self._callbacks, end, until_hang_up=True, tls=tls
        )
        self._dialler.established(sock)
        raise await ended.get()


read_settings = TcpForwarder.read
create = TcpDestination
