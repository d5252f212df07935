"""Makes a TCP connection ready for traffic: it connects, starts TLS, and sends the greeting."""

import asyncio
import math
import socket
import ssl

from aismixer.clock import Clock
from aismixer.config.dialled_stream import DialledStream
from aismixer.net.dialler import CONNECT_TIMEOUT, Dialler
from aismixer.net.sockets import Address
from aismixer.net.threads import in_thread
from aismixer.net.tls import TlsLayer, client_context

TRUST_STORE_LIFE = 60.0
"""The trust store is too costly to load for every try, but a newly installed CA must be seen."""


class StreamOpener:
    """Opens each connection of one input or forwarder, as its settings ask."""

    def __init__(self, settings: DialledStream, dialler: Dialler, clock: Clock) -> None:
        self._settings, self._dialler, self._clock = settings, dialler, clock
        self._context: ssl.SSLContext | None = None
        self._context_made_at = -math.inf

    async def open(self, address: Address) -> tuple[socket.socket, TlsLayer | None]:
        """Return a ready socket, and its TLS layer if any. Only a verified server is greeted."""
        context = await self._current_context() if self._settings.tls else None
        sock = await self._dialler.connect(address)
        try:
            tls = await self._start_tls(sock, context) if context else None
            await self._greet(sock, tls)
        except BaseException:
            sock.close()
            raise
        return sock, tls

    async def _current_context(self) -> ssl.SSLContext:
        age = self._clock.monotonic() - self._context_made_at
        if self._context is None or age >= TRUST_STORE_LIFE:
            self._context = await in_thread(lambda: client_context(self._settings.ca_file))
            self._context_made_at = self._clock.monotonic()
        return self._context

    async def _start_tls(self, sock: socket.socket, context: ssl.SSLContext) -> TlsLayer:
        tls = TlsLayer(sock, context, self._settings.host)
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT):
                await tls.handshake()
        except TimeoutError:
            raise TimeoutError("the TLS handshake timed out; does this port speak TLS?") from None
        return tls

    async def _greet(self, sock: socket.socket, tls: TlsLayer | None) -> None:
        if greeting := self._settings.first_line:
            async with asyncio.timeout(CONNECT_TIMEOUT):
                await asyncio.get_running_loop().sock_sendall(
                    sock, tls.encrypt_opening(greeting) if tls else greeting
                )
