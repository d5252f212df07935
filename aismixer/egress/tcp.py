"""TCP to an aggregator."""

import asyncio

from aismixer.config.forwarders import TcpForwarder
from aismixer.core.condition import Condition
from aismixer.egress.destination import Destination
from aismixer.egress.tcp_writer import TcpWriter
from aismixer.net.dialler import Dialler
from aismixer.net.sockets import Address
from aismixer.net.watch import Watch


class TcpDestination(Destination[TcpForwarder]):
    def __init__(self, settings: TcpForwarder) -> None:
        super().__init__(settings)
        self._dialler = Dialler(self)
        self._watch = Watch()
        self._writer: TcpWriter | None = None

    async def run(self) -> None:
        await self._watch.beside(self._dialler.run(self._converse))

    def send_message(self, message: bytes) -> None:
        if self._writer is None:
            self.tally.drop("not_connected")
        elif self._writer.write(message):
            self.tally.totals["sent"] += 1

    def queued(self) -> int:
        return len(self._writer.waiting) if self._writer else 0

    def tick(self, now: float) -> None:
        self._dialler.tick()
        if self._writer:
            self._writer.tick(now)

    def assess(self, now: float) -> Condition:
        return self._dialler.unless_connected() or self.working(now, "connected")

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    async def _converse(self, address: Address) -> None:
        sock = await self._dialler.connect(address)
        ended: asyncio.Queue[OSError] = asyncio.Queue(1)

        def end(error: OSError) -> None:
            self._writer = None
            ended.put_nowait(error)

        self._writer = TcpWriter(sock, self.tally, self._watch, end, until_hang_up=True)
        self._dialler.established(sock)
        raise await ended.get()
