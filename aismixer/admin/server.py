"""The set-up page's port. We accept its clients ourselves, to apply `allow_from` and bound them."""

import asyncio
import logging
import os
import signal
import socket
import ssl
from contextlib import suppress
from functools import partial
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from aismixer.admin.guards import MAX_FORM
from aismixer.admin.routes import application
from aismixer.admin.site import Site
from aismixer.net.accept import accept_forever
from aismixer.net.access import is_allowed
from aismixer.net.callbacks import Callbacks
from aismixer.net.clients import ClientTable
from aismixer.net.sockets import bind, peer_ip
from aismixer.system.notify import Notifier

log = logging.getLogger(__name__)
MAX_CLIENTS = 32
HANDSHAKE_TIME = 10.0


class _Connection(web.RequestHandler):
    """Bounds what a client can make us hold. aiohttp 3.8 has no limit on a request's headers."""

    def __init__(self, server: web.Server) -> None:
        options: dict[str, Any] = {"access_log": None, "auto_decompress": False}
        super().__init__(server, loop=asyncio.get_running_loop(), **options)
        self.has_ended = asyncio.Event()
        self._received = 0

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        try:
            if self._received > 2 * MAX_FORM:
                raise ValueError("it has sent too much")
            super().data_received(data)
        except ValueError:
            self.force_close()

    def connection_lost(self, exc: BaseException | None) -> None:
        self.has_ended.set()
        super().connection_lost(exc)

    def log_exception(self, *args: Any, **options: Any) -> None:
        """A client's nonsense is not logged, or anyone could flood the log."""
        if not isinstance(options.get("exc_info"), HttpProcessingError | OSError):
            super().log_exception(*args, **options)


async def serve(site: Site) -> None:
    """Until SIGTERM or SIGINT. Raises BindError or ActionFailed if it cannot start."""
    credentials, stop = await site.credentials(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    runner = web.AppRunner(application(site))
    await runner.setup()
    assert runner.server, "the runner has been set up"
    with bind(site.settings.listener) as listener:
        port = _Port(site, runner.server, _context(credentials.tls_pem))
        log.info("the set-up page is at https://%s/", site.settings.address)
        if credentials.first_code:
            log.warning("it has no password yet; its one-time code is %s", credentials.first_code)
        Notifier().send("READY=1")
        async with asyncio.TaskGroup() as tasks:
            serving = tasks.create_task(port.run(listener))
            await stop.wait()
            serving.cancel()


class _Port:
    """One client too many closes the oldest, so that idle ones cannot lock anyone out."""

    def __init__(self, site: Site, server: web.Server, context: ssl.SSLContext) -> None:
        self._site, self._server, self._context = site, server, context
        self._tasks = asyncio.TaskGroup()
        self._clients: ClientTable[asyncio.Task[None]] = ClientTable(
            asyncio.Task.cancel, limit=MAX_CLIENTS
        )

    async def run(self, listener: socket.socket) -> None:
        async with self._tasks:
            await accept_forever(listener, self._admit, lambda _: None, Callbacks())

    def _admit(self, sock: socket.socket, sockaddr: tuple[Any, ...]) -> None:
        if not is_allowed(peer_ip(sockaddr), self._site.settings.allow_from):
            sock.close()
            return
        self._clients.make_room()
        task = self._tasks.create_task(self._attend(sock))
        task.add_done_callback(self._clients.remove)
        self._clients.add(task)

    async def _attend(self, sock: socket.socket) -> None:
        with suppress(OSError):
            transport, connection = await asyncio.get_running_loop().connect_accepted_socket(
                partial(_Connection, self._server),
                sock,
                ssl=self._context,
                ssl_handshake_timeout=HANDSHAKE_TIME,
            )
            try:
                await connection.has_ended.wait()
            finally:
                transport.abort()


def _context(pem: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    with os.fdopen(os.memfd_create("key"), "w") as file:  # `ssl` reads a key only from a file.
        file.write(pem)
        file.flush()
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
    return context
