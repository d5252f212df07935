"""The HTTP port. We accept its clients ourselves, to apply `allow_from` and to bound them."""

import asyncio
import logging
import socket
from functools import partial

from aiohttp import web

from aismixer.clock import Clock
from aismixer.config.http import HttpSettings
from aismixer.health import reasons
from aismixer.health.condition import Condition, State
from aismixer.net.clients import ClientTable
from aismixer.net.component import Component
from aismixer.net.listener import Accepted, TcpListener
from aismixer.operations import Operations
from aismixer.web.connection import Connection
from aismixer.web.routes import Routes

log = logging.getLogger(__name__)


class StatusPage(Component[HttpSettings]):
    """Serves the page, the JSON routes and the metrics."""

    def __init__(
        self, settings: HttpSettings, clock: Clock, listener: socket.socket, mixer: Operations
    ) -> None:
        super().__init__(settings, clock)
        self._port = TcpListener(self, listener, self._admit, self._deny)
        self._routes = Routes(mixer, lambda: self.settings, clock)
        self._runner = web.AppRunner(self._routes.application())
        self._tasks = asyncio.TaskGroup()
        self._clients = ClientTable(_disconnect)
        self._last_denied = ""

    async def run(self) -> None:
        await self._runner.setup()
        try:
            async with self._tasks:
                self._tasks.create_task(self._routes.availability.run())
                await self._port.run()
        finally:
            for client in self._clients:
                _disconnect(client)
            await self._runner.cleanup()

    def reconfigured(self) -> None:
        self._clients.enforce(self.settings.allow_from)

    def assess(self, now: float) -> Condition:
        return self._port.fault(now) or Condition(State.IDLE, reasons.WORKING)

    def close(self) -> None:
        self._port.close()

    def _deny(self, ip: str) -> None:
        """A browser shows only that the connection was reset, so the log must say why."""
        if ip != self._last_denied:
            log.warning("%s has refused %s, which is not in allow_from", self.title, ip)
        self._last_denied = ip

    def _admit(self, client: Accepted) -> None:
        self._tasks.create_task(self._hand_over(client.sock, client.ip))

    async def _hand_over(self, sock: socket.socket, ip: str) -> None:
        """Give a client to aiohttp.

        If the table is full, the oldest client is closed, so that idle ones cannot lock anyone out.
        """
        assert self._runner.server, "the port is served only after the set-up"
        protocol = partial(Connection, self._runner.server)
        try:
            transport, _ = await asyncio.get_running_loop().connect_accepted_socket(protocol, sock)
        except OSError:
            sock.close()
            return
        for client in self._clients:
            if not _is_open(client):
                self._clients.remove(client)
        self._clients.make_room()
        self._clients.add(transport, ip)


def _disconnect(client: asyncio.Transport) -> None:
    if _is_open(client):
        client.abort()


def _is_open(client: asyncio.Transport) -> bool:
    """A transport that is closing counts as open until its whole answer has been sent."""
    return not client.is_closing() or client.get_write_buffer_size() > 0
