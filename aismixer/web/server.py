"""The HTTP port. We accept its clients ourselves, to apply `allow_from` and to bound them."""

import asyncio
import logging
import socket

from aiohttp import web
from aiohttp.http import HttpProcessingError

from aismixer.config.http import HttpSettings
from aismixer.core.condition import Condition, State
from aismixer.net.access import is_allowed
from aismixer.net.door import Door
from aismixer.net.part import Part
from aismixer.net.tcp import MAX_CLIENTS
from aismixer.web.routes import application
from aismixer.web.views import Views

log = logging.getLogger(__name__)


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs a traceback for every client that sends nonsense."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | OSError))


class StatusPage(Part[HttpSettings]):
    def __init__(self, settings: HttpSettings, listener: socket.socket, views: Views) -> None:
        super().__init__(settings)
        log.addFilter(_is_our_fault)
        self._door = Door(self, listener, self._admit)
        self._runner = web.AppRunner(application(views), access_log=None, logger=log)
        self._tasks = asyncio.TaskGroup()
        self._clients: dict[asyncio.Transport, str] = {}

    async def run(self) -> None:
        await self._runner.setup()
        try:
            async with self._tasks:
                await self._door.run()
        finally:
            for client in self._clients:
                client.abort()
            await self._runner.cleanup()

    def reconfigured(self) -> None:
        for client, ip in self._clients.items():
            if not is_allowed(ip, self.settings.allow_from):
                client.abort()

    def assess(self, now: float) -> Condition:
        return self._door.fault(now) or Condition(State.IDLE)

    def close(self) -> None:
        self._door.close()

    def _admit(self, sock: socket.socket, ip: str, _: str) -> None:
        self._tasks.create_task(self._hand_over(sock, ip))

    async def _hand_over(self, sock: socket.socket, ip: str) -> None:
        """One client too many closes the oldest, so that idle ones cannot lock anyone out."""
        assert self._runner.server, "the door opens only after the set-up"
        try:
            loop = asyncio.get_running_loop()
            transport, _ = await loop.connect_accepted_socket(self._runner.server, sock)
        except OSError:
            sock.close()
            return
        self._clients = {c: address for c, address in self._clients.items() if not c.is_closing()}
        if len(self._clients) >= MAX_CLIENTS:
            next(iter(self._clients)).abort()
        self._clients[transport] = ip
