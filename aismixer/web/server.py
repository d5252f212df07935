"""The HTTP port. We accept its clients ourselves, to apply `allow_from` and to bound them."""

import asyncio
import logging
import socket
from functools import partial

from aiohttp import web

from aismixer.config.http import HttpSettings
from aismixer.core.condition import Condition, State
from aismixer.net.access import is_allowed
from aismixer.net.door import Door
from aismixer.net.part import Part
from aismixer.net.tcp import MAX_CLIENTS
from aismixer.web.connection import Connection
from aismixer.web.routes import application
from aismixer.web.views import Views

log = logging.getLogger(__name__)


class StatusPage(Part[HttpSettings]):
    def __init__(self, settings: HttpSettings, listener: socket.socket, views: Views) -> None:
        super().__init__(settings)
        self._door = Door(self, listener, self._admit, self._deny)
        self._runner = web.AppRunner(application(views))
        self._tasks = asyncio.TaskGroup()
        self._clients: dict[asyncio.Transport, str] = {}
        self._last_denied = ""

    async def run(self) -> None:
        await self._runner.setup()
        try:
            async with self._tasks:
                await self._door.run()
        finally:
            for client in filter(_is_open, self._clients):
                client.abort()
            await self._runner.cleanup()

    def reconfigured(self) -> None:
        for client, ip in self._clients.items():
            if _is_open(client) and not is_allowed(ip, self.settings.allow_from):
                client.abort()

    def assess(self, now: float) -> Condition:
        return self._door.fault(now) or Condition(State.IDLE)

    def close(self) -> None:
        self._door.close()

    def _deny(self, ip: str) -> None:
        """A browser shows only that the connection was reset, so the log must say why."""
        if ip != self._last_denied:
            log.warning("%s has refused %s, which is not in allow_from", self.title, ip)
        self._last_denied = ip

    def _admit(self, sock: socket.socket, ip: str, _: str) -> None:
        self._tasks.create_task(self._hand_over(sock, ip))

    async def _hand_over(self, sock: socket.socket, ip: str) -> None:
        """One client too many closes the oldest, so that idle ones cannot lock anyone out."""
        assert self._runner.server, "the door opens only after the set-up"
        protocol = partial(Connection, self._runner.server)
        try:
            transport, _ = await asyncio.get_running_loop().connect_accepted_socket(protocol, sock)
        except OSError:
            sock.close()
            return
        self._clients = {c: address for c, address in self._clients.items() if _is_open(c)}
        if len(self._clients) >= MAX_CLIENTS:
            oldest = next(iter(self._clients))
            del self._clients[oldest]
            oldest.abort()
        self._clients[transport] = ip


def _is_open(client: asyncio.Transport) -> bool:
    """One that is closing stays open until its peer has read the whole answer."""
    return not client.is_closing() or client.get_write_buffer_size() > 0
