"""One connection to a store or a Sentinel, through redis-py. Every wait for it is bounded."""

import asyncio
import re
import ssl
from contextlib import suppress
from typing import Any, NamedTuple

from redis import exceptions
from redis.asyncio import Connection, SSLConnection

from aismixer.config.endpoints import host_and_port
from aismixer.health import cluster_reasons, reasons
from aismixer.health.condition import Reason
from aismixer.net.sockets import describe
from aismixer.text import printable

GRACE = 0.1
"""Extra time after a timeout, to read an answer that came while our own event loop was busy."""
CONNECT_TIME = 3.0
_LONGEST_ERROR = 120

Command = tuple[str | bytes | int, ...]


class StoreFailed(Exception):
    """The store cannot be used. The link that raised this is of no further use."""

    def __init__(self, reason: Reason, *, wants_password: bool = False) -> None:
        super().__init__(reason.text)
        self.reason, self.wants_password = reason, wants_password


class Access(NamedTuple):
    """The credentials, database and TLS context for a connection."""

    username: str | None = None
    password: str | None = None
    database: int = 0
    tls: ssl.SSLContext | None = None


class Link:
    """A connection, which is made at the first `ask`. It runs one command at a time. Close it.

    redis-py runs in a task of its own. When it is cancelled it waits for its socket to close, and
    a frozen store can make that long, so no caller ever waits for that task.
    """

    def __init__(self, host: str, port: int, access: Access) -> None:
        self.address = host_and_port(host, port)
        self._connection = _connection_to(host, port, access)
        self._requests: asyncio.Queue[tuple[Command, asyncio.Future[object]]] = asyncio.Queue(1)
        self._failure: Reason | None = None
        self._worker = asyncio.create_task(self._work())

    async def ask(self, command: Command, within: float) -> object:
        """The answer, unchecked. Raises StoreFailed, at the latest after `within` and `GRACE`."""
        if self._failure:
            raise StoreFailed(self._failure)
        # Mark the link as failed until the answer comes. After a timeout or a cancellation, a late
        # answer could otherwise be taken for that of the next command.
        self._failure = cluster_reasons.store_slow(self.address)
        answer: asyncio.Future[object] = asyncio.Future()
        self._requests.put_nowait((command, answer))
        for wait in (within, GRACE):
            await asyncio.wait([answer], timeout=wait)
            if answer.done():
                if isinstance(result := answer.result(), Exception):
                    failure = _failure(self.address, result)
                    self._failure = failure.reason
                    raise failure
                self._failure = None
                return result
        raise StoreFailed(self._failure)

    def garbled(self) -> StoreFailed:
        return StoreFailed(cluster_reasons.store_garbled(self.address))

    def close(self) -> None:
        self._worker.cancel()

    async def _work(self) -> None:
        connection = self._connection
        try:
            while True:
                command, answer = await self._requests.get()
                await connection.send_command(*command)
                answer.set_result(await connection.read_response())
        except Exception as error:  # Its parser raises all sorts when the peer is something else.
            answer.set_result(error)
        finally:
            with suppress(exceptions.RedisError):
                await connection.disconnect()


def _connection_to(host: str, port: int, access: Access) -> Connection:
    options: dict[str, Any] = {
        "host": host,
        "port": port,
        "db": access.database,
        "username": access.username,
        "password": access.password,
        "socket_timeout": None,
        "socket_connect_timeout": CONNECT_TIME,
    }
    if access.tls is None:
        return Connection(**options)
    connection = SSLConnection(**options)
    connection.ssl_context.context = access.tls  # Its own would trust the system's CAs as well.
    return connection


def _failure(address: str, error: Exception) -> StoreFailed:
    words = printable(str(error)[:_LONGEST_ERROR]).rstrip(".")
    if isinstance(error, exceptions.AuthenticationError) or re.match("WRONGPASS|AUTH ", words):
        refusal = cluster_reasons.store_refuses(address, "the password is missing or wrong")
        return StoreFailed(refusal, wants_password=True)
    if isinstance(error, exceptions.ResponseError):
        return StoreFailed(_refusal(address, error, words))
    if isinstance(error, exceptions.TimeoutError):
        return StoreFailed(cluster_reasons.store_unreachable(address, "it does not answer"))
    if not isinstance(error, exceptions.ConnectionError | OSError):
        return StoreFailed(cluster_reasons.store_garbled(address))
    cause = error if isinstance(error, OSError) else error.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        why = f"certificate verify failed: {cause.verify_message.rstrip('.')}"
        return StoreFailed(reasons.certificate_refused(address, why))
    why = describe(cause) if isinstance(cause, OSError) else words[:1].lower() + words[1:]
    return StoreFailed(cluster_reasons.store_unreachable(address, why))


def _refusal(address: str, error: exceptions.ResponseError, words: str) -> Reason:
    """Which of these have a class of their own depends on the versions of server and library."""
    if "maxmemory" in str(error):
        return cluster_reasons.store_full(address)
    if isinstance(error, exceptions.ReadOnlyError) or re.search("READONLY|MISCONF", str(error)):
        return cluster_reasons.store_read_only(address)
    return cluster_reasons.store_refuses(address, words)
