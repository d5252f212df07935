"""The set-up page's port. We accept its clients ourselves, to apply `allow_from` and bound them."""

import asyncio
import logging
import os
import signal
import socket
import ssl
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from aismixer.actions.protocol import ActionFailed
from aismixer.admin import plain_http
from aismixer.admin.connection import ANONYMOUS_TIME, Connection
from aismixer.admin.routes import application
from aismixer.admin.site import Site
from aismixer.net.accept import accept_forever
from aismixer.net.access import is_allowed
from aismixer.net.callbacks import Callbacks
from aismixer.net.clients import ClientTable
from aismixer.net.sockets import bind, peer_ip
from aismixer.system.notify import Notifier
from aismixer.system.page_secrets import fingerprint_of

log = logging.getLogger(__name__)
MAX_CLIENTS = 32


async def serve(site: Site) -> None:
    """Serve the page until SIGTERM or SIGINT.

    Raises BindError or ActionFailed if it cannot start.
    """
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await serve_until(stop, site)


async def serve_until(stop: asyncio.Event, site: Site) -> None:
    credentials = await site.credentials()
    try:
        context = _tls_context(credentials.tls_pem)
    except ssl.SSLError:
        raise ActionFailed("admin/tls.pem is damaged; delete it, and a new one is made") from None
    runner = web.AppRunner(application(site))
    await runner.setup()
    assert runner.server, "the runner has been set up"
    with bind(site.settings.listener) as listener:
        if credentials.first_code:
            log.warning("there is no password yet; the one-time code is %s", credentials.first_code)
        log.info("the certificate's SHA-256 is %s", fingerprint_of(credentials.tls_pem))
        log.info("the set-up page is at https://%s/", site.settings.address)
        Notifier().send("READY=1")
        async with asyncio.TaskGroup() as tasks:
            serving = tasks.create_task(_Port(site, runner.server, context).run(listener))
            await stop.wait()
            serving.cancel()


def _tls_context(pem: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    with os.fdopen(os.memfd_create("key"), "w") as file:  # `ssl` reads a key only from a file.
        file.write(pem)
        file.flush()
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
    return context


@dataclass(eq=False)
class _Client:
    ip: str
    task: asyncio.Task[None] = field(init=False)
    connection: Connection | None = None

    @property
    def is_anonymous(self) -> bool:
        return not (self.connection and self.connection.is_signed_in)


class _Port:
    """Accepts clients.

    When it is full, it closes the oldest anonymous connection of the address that has the most of
    those.
    """

    def __init__(self, site: Site, server: web.Server, context: ssl.SSLContext) -> None:
        self._settings, self._server, self._context = site.settings, server, context
        self._tasks = asyncio.TaskGroup()
        self._clients: ClientTable[_Client] = ClientTable(
            lambda client: client.task.cancel(), [self._may_be_evicted], MAX_CLIENTS
        )

    async def run(self, listener: socket.socket) -> None:
        callbacks = Callbacks()
        async with self._tasks:
            try:
                await accept_forever(listener, self._admit, lambda _: None, callbacks)
            finally:
                callbacks.forget(listener.fileno())

    def _may_be_evicted(self, client: _Client) -> bool:
        anonymous = Counter(each.ip for each in self._clients if each.is_anonymous)
        return client.is_anonymous and anonymous[client.ip] == max(anonymous.values())

    def _admit(self, sock: socket.socket, sockaddr: tuple[Any, ...]) -> None:
        client = _Client(peer_ip(sockaddr))
        if not (is_allowed(client.ip, self._settings.allow_from) and self._clients.make_room()):
            sock.close()
            return
        client.task = self._tasks.create_task(self._serve_client(client, sock))
        client.task.add_done_callback(lambda _: self._clients.remove(client))
        self._clients.add(client)

    async def _serve_client(self, client: _Client, sock: socket.socket) -> None:
        with sock, suppress(OSError):
            async with asyncio.timeout(ANONYMOUS_TIME) as deadline:
                if await plain_http.speaks_tls(sock):
                    client.connection = Connection(self._server, deadline)
                    await self._serve_tls(client.connection, socket.socket(fileno=sock.detach()))
                else:
                    await plain_http.redirect_to_https(sock, self._settings.host_names)

    async def _serve_tls(self, connection: Connection, sock: socket.socket) -> None:
        """Hand the socket to a TLS transport, which closes it, and wait for the end."""
        sock.setblocking(False)
        transport, _ = await asyncio.get_running_loop().connect_accepted_socket(
            lambda: connection, sock, ssl=self._context
        )
        try:
            await connection.has_ended.wait()
        finally:
            transport.abort()
