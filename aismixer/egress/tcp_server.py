"""A TCP server for plotters and phones. Each client has its own buffer, and delays no other."""

import errno
import logging
import socket
from dataclasses import dataclass
from typing import Self

from aismixer.clock import Clock
from aismixer.config.dialled_stream import refuse_dialling_keys
from aismixer.config.document import Node
from aismixer.config.endpoints import Listening
from aismixer.config.forwarders import ForwarderSettings
from aismixer.core.message import Message
from aismixer.egress.destination import Destination
from aismixer.egress.tcp_writer import TcpWriter
from aismixer.health import reasons
from aismixer.health.condition import Condition, State
from aismixer.health.drops import Drop
from aismixer.health.meter import WINDOW
from aismixer.net.callbacks import Callbacks
from aismixer.net.clients import ClientTable
from aismixer.net.listener import Accepted, TcpListener

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class TcpServerForwarder(ForwarderSettings, Listening):
    """A forwarder with `type: tcp_server`."""

    kind = "tcp_server"
    protocol = "tcp"

    @classmethod
    def read(cls, node: Node) -> Self:
        refuse_dialling_keys(node)
        return super().read(node)


class TcpServerDestination(Destination[TcpServerForwarder]):
    """Writes every message to every client that is connected."""

    def __init__(self, settings: TcpServerForwarder, clock: Clock, listener: socket.socket) -> None:
        super().__init__(settings, clock)
        self._port = TcpListener(self, listener, self._admit)
        self._callbacks = Callbacks()
        # While there is no traffic, a client that has left looks like one that has only stopped
        # sending. So such clients are kept, but give way when the table is full.
        self._clients = ClientTable[TcpWriter](
            lambda client: client.fail(ConnectionAbortedError()),
            [lambda client: client.has_hung_up],
        )
        self._last_cut_off: tuple[float, str] | None = None

    async def run(self) -> None:
        await self._callbacks.run_with(self._port.run())

    def send(self, message: Message) -> None:
        if not self._clients:
            self.counters.drop(Drop.NO_CLIENT)
            return
        data, expiry = self.as_bytes(message), self.settings.expiry_of(message)
        if sum(client.write(data, expiry) for client in self._clients):
            self.counters.totals["sent"] += 1

    def queued(self) -> int:
        return max((client.waiting() for client in self._clients), default=0)

    def reconfigured(self) -> None:
        super().reconfigured()
        self._clients.enforce(self.settings.allow_from)

    def tick(self, now: float) -> None:
        for client in self._clients:
            client.tick(now)

    def assess(self, now: float) -> Condition:
        cut_off = self._last_cut_off
        stalled = cut_off[1] if cut_off and now - cut_off[0] < WINDOW else None
        clients = reasons.clients_connected(len(self._clients), stalled)
        working = self.working(now, clients) if self._clients else Condition(State.IDLE, clients)
        return self._port.fault(now) or working

    def close(self) -> None:
        self._port.close()
        for client in self._clients:
            client.close()

    def _admit(self, accepted: Accepted) -> None:
        if not self._clients.make_room():
            self.counters.drop(Drop.TOO_MANY_CLIENTS)
            accepted.sock.close()
            return

        def end(error: OSError) -> None:
            self._clients.remove(client)
            if error.errno == errno.ETIMEDOUT:
                self.counters.totals["clients_cut_off"] += 1
                self._last_cut_off = self.clock.monotonic(), accepted.address
                log.warning("%s has cut off %s, which stalled", self.title, accepted.address)

        client = TcpWriter(
            accepted.sock, self.clock, self.counters, self._callbacks, end, total="copies_sent"
        )
        self._clients.add(client, accepted.ip)


read_settings = TcpServerForwarder.read
create = TcpServerDestination
