"""A TCP server for plotters and phones. Each client has its own buffer, and delays no other."""

import errno
import logging
import socket
import time

from aismixer.config.forwarders import TcpServerForwarder
from aismixer.core.condition import Condition, State
from aismixer.core.meter import WINDOW
from aismixer.core.text import counted
from aismixer.egress.destination import Destination
from aismixer.egress.tcp_writer import TcpWriter
from aismixer.net import tcp
from aismixer.net.access import is_allowed
from aismixer.net.door import Door
from aismixer.net.watch import Watch

log = logging.getLogger(__name__)


class TcpServerDestination(Destination[TcpServerForwarder]):
    def __init__(self, settings: TcpServerForwarder, listener: socket.socket) -> None:
        super().__init__(settings)
        self._door = Door(self, listener, self._admit)
        self._watch = Watch()
        self._clients: dict[TcpWriter, str] = {}
        self._cut_off: tuple[float, str] | None = None

    async def run(self) -> None:
        await self._watch.beside(self._door.run())

    def send_message(self, message: bytes) -> None:
        if not self._clients:
            self.tally.drop("no_client")
        elif sum(client.write(message) for client in self._clients):
            self.tally.totals["sent"] += 1

    def queued(self) -> int:
        return max((len(client.waiting) for client in self._clients), default=0)

    def reconfigured(self) -> None:
        for client, ip in list(self._clients.items()):
            if not is_allowed(ip, self.settings.allow_from):
                client.fail(PermissionError())

    def tick(self, now: float) -> None:
        for client in list(self._clients):
            client.tick(now)

    def assess(self, now: float) -> Condition:
        detail = f"{counted(len(self._clients), 'client')} connected"
        if self._cut_off and now - self._cut_off[0] < WINDOW:
            detail += f"; {self._cut_off[1]} stalled, and was cut off"
        working = self.working(now, detail) if self._clients else Condition(State.IDLE, detail)
        return self._door.fault(now) or working

    def close(self) -> None:
        self._door.close()
        for client in self._clients:
            client.close()

    def _admit(self, sock: socket.socket, ip: str, address: str) -> None:
        if len(self._clients) >= tcp.MAX_CLIENTS:
            # With no traffic, a client that has left looks like one that only sends no more.
            gone = next((client for client in self._clients if client.has_hung_up), None)
            if gone is None:
                self.tally.drop("too_many_clients")
                sock.close()
                return
            gone.fail(ConnectionError())

        def end(error: OSError) -> None:
            del self._clients[client]
            if error.errno == errno.ETIMEDOUT:
                self.tally.totals["clients_cut_off"] += 1
                self._cut_off = time.monotonic(), address
                log.warning("%s has cut off %s, which stalled", self.title, address)

        client = TcpWriter(sock, self.tally, self._watch, end)
        self._clients[client] = ip
