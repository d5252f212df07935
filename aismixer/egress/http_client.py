"""Posts one body at a time to a forwarder's URL, with aiohttp.

- The request goes to the URL's own host and nowhere else: no redirect is followed, and no proxy or
  password is taken from the environment.
- aiohttp's errors quote the URL and the request's headers, so their text is never used.
"""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import aiohttp
from aiohttp.abc import AbstractResolver
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError
from yarl import URL

from aismixer import __version__
from aismixer.clock import Clock
from aismixer.egress.http_outcome import Fate, Outcome, outcome_of
from aismixer.egress.http_settings import HttpForwarder
from aismixer.health import reasons
from aismixer.health.condition import Reason
from aismixer.net import tcp
from aismixer.net.resolver import Resolver
from aismixer.net.sockets import describe
from aismixer.net.threads import in_thread
from aismixer.net.tls import client_context

CONNECT_TIMEOUT = 10.0
REQUEST_TIMEOUT = 30.0
_MAX_RESPONSE = 64 << 10
_RESPONSE_TIMEOUT = 1.0
_CONTENT_TYPES = {"json": "application/x-ndjson", "nmea": "text/plain; charset=utf-8"}
_FAILURES = (aiohttp.ClientError, HttpProcessingError, OSError)


class HttpClient:
    """Keeps the host resolved, and a connection open between requests, while it is `running`."""

    def __init__(self, settings: HttpForwarder, clock: Clock) -> None:
        self._settings, self._clock = settings, clock
        self._url = URL(settings.url.text, encoded=True)  # A signed URL must not be rewritten.
        self._resolver = Resolver(settings, clock)
        self._session: aiohttp.ClientSession

    @property
    def unresolved(self) -> Reason | None:
        """Why the host has no address, if it has none."""
        return None if self._resolver.current else self._resolver.problem

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """The block is entered once the host has an address, which it then never loses."""
        async with asyncio.TaskGroup() as tasks:
            resolving = tasks.create_task(self._resolver.run())
            await self._resolver.address()
            self._session = await self._new_session()
            async with self._session:
                yield
            resolving.cancel()

    async def post(self, body: bytes, token: str | None) -> Outcome:
        """A network error is an outcome, and is never raised."""
        headers = {"Content-Type": _CONTENT_TYPES[self._settings.format]}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        try:
            async with asyncio.timeout(REQUEST_TIMEOUT):
                response = await self._session.post(
                    self._url, data=body, headers=headers, allow_redirects=False
                )
        except _FAILURES as error:
            self._resolver.rotate()
            return Outcome(Fate.KEPT, _explain(error, self._settings.address))
        await _discard_body(response)
        return outcome_of(response.status, response.headers, self._clock.time())

    async def _new_session(self) -> aiohttp.ClientSession:
        settings = self._settings
        options: dict[str, Any] = {}
        if settings.url.is_tls:
            options["ssl"] = await in_thread(lambda: client_context(settings.ca_file))
        if settings.source_ip:
            options["local_addr"] = settings.source_ip, 0
        names = _CurrentAddress(self._resolver)
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=names, use_dns_cache=False, **options),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_TIMEOUT),
            headers={"User-Agent": f"aismixer/{__version__}", "Accept-Encoding": "identity"},
            response_class=_BoundedResponse,
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            trust_env=False,
        )


class _CurrentAddress(AbstractResolver):
    """Gives aiohttp our resolver's address. Its own look-ups could hang, and hold up our exit."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver

    async def resolve(self, host: str, port: int = 0, family: int = 0) -> list[Any]:
        address = self._resolver.current
        assert address is not None
        where = {"hostname": host, "host": address.ip, "port": port, "family": address.family}
        return [{**where, "proto": 0, "flags": socket.AI_NUMERICHOST}]

    async def close(self) -> None:
        pass


class _BoundedResponse(aiohttp.ClientResponse):
    """Gives up on headers that never end, which aiohttp 3.8 and 3.11 would keep in memory."""

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        protocol: Any = connection.protocol
        parse, left = protocol.data_received, _MAX_RESPONSE

        def receive(data: bytes) -> None:
            nonlocal left
            if left > 0:
                left -= len(data)
                parse(data)
            else:
                protocol.set_exception(HttpProcessingError())

        protocol.data_received = receive
        try:
            return await super().start(connection)
        finally:
            del protocol.data_received


async def _discard_body(response: aiohttp.ClientResponse) -> None:
    """Reading a body lets the connection be used again. A long or slow one is not worth that."""
    try:
        with suppress(*_FAILURES):
            async with asyncio.timeout(_RESPONSE_TIMEOUT):
                left = _MAX_RESPONSE
                while left and (chunk := await response.content.read(left)):
                    left -= len(chunk)
    finally:
        response.close()  # If the body has ended, its connection is already back in the pool.


def _explain(error: Exception, address: str) -> Reason:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        why = getattr(error.certificate_error, "verify_message", "its certificate is not valid")
        return reasons.certificate_refused(address, why.rstrip("."))
    if isinstance(error, aiohttp.ClientSSLError):
        return reasons.cannot_connect(address, "the TLS handshake failed; is this an https port?")
    if isinstance(error, aiohttp.ClientConnectorError):
        return reasons.cannot_connect(address, _system_words(error.os_error))
    if isinstance(error, aiohttp.ServerTimeoutError):
        return reasons.cannot_connect(address, "timed out")
    if isinstance(error, TimeoutError):
        return reasons.connection_lost(address, f"no answer within {REQUEST_TIMEOUT:.0f} s")
    if isinstance(error, aiohttp.ClientResponseError | HttpProcessingError):
        return reasons.connection_lost(address, "its answer is not valid HTTP")
    return reasons.connection_lost(address, _system_words(error))


def _system_words(error: Exception) -> str:
    """Describe an error by its number alone. TLS errors have numbers of their own."""
    if isinstance(error, ssl.SSLError) or isinstance(error.__cause__, ssl.SSLError):
        return "TLS failed"
    number = getattr(error, "errno", None)
    return describe(OSError(number, "")) if number else tcp.CLOSED
