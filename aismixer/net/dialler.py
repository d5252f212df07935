"""Keeps one outgoing TCP connection up, whatever protocol is spoken over it."""

import asyncio
import socket
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aismixer.backoff import backoff
from aismixer.config.endpoints import Dialling
from aismixer.health import reasons
from aismixer.health.condition import Condition, Reason, State
from aismixer.net import tcp
from aismixer.net.component import Component
from aismixer.net.resolver import Resolver
from aismixer.net.sockets import Address, describe, has_lost_its_address, open_socket

CONNECT_TIMEOUT = 5.0
_STABLE_AFTER = 5.0
"""The back-off starts again from its shortest wait only after a connection has lasted this long."""


async def connect(address: Address, source_ip: str | None) -> socket.socket:
    sock = open_socket(address.family, socket.SOCK_STREAM, source_ip)
    try:
        tcp.tune(sock)
        async with asyncio.timeout(CONNECT_TIMEOUT):
            await asyncio.get_running_loop().sock_connect(sock, address.sockaddr)
        # Linux can connect a socket to itself, when it dials a closed port on this machine.
        if sock.getsockname() == sock.getpeername():
            raise ConnectionRefusedError("connection refused")
    except BaseException:
        sock.close()
        raise
    return sock


class Dialler:
    """Resolves its owner's host, connects to it, and redials with back-off for ever."""

    def __init__(self, owner: Component[Dialling]) -> None:
        self.peer_hung_up = False
        """Whether the latest failure was that the peer closed or reset a working connection."""
        self._owner, self._remote, self._clock = owner, owner.settings, owner.clock
        self._resolver = Resolver(owner.settings, owner.clock)
        self._problem: Reason | None = None
        self._connected_at: float | None = None
        self._sock: socket.socket | None = None
        self._alive_at: float | None = None
        self._lost_own_ip: str | None = None

    def unless_connected(self) -> Condition | None:
        """The condition to report while there is no connection, and None while there is one."""
        if self._connected_at is not None:
            return None
        if problem := self._problem or self._resolver.problem:
            return Condition(State.DOWN, problem, since=self._alive_at)
        return Condition(State.STARTING, reasons.connecting(self._remote.address))

    def established(self, sock: socket.socket) -> None:
        self._sock = sock
        self._connected_at = self._alive_at = self._clock.monotonic()

    def tick(self) -> None:
        if self._sock is None or self._sock.fileno() < 0:
            return
        self._alive_at = self._clock.monotonic() - tcp.silent_for(self._sock)
        if has_lost_its_address(self._sock):  # TCP itself would take long to notice this.
            self._lost_own_ip = self._sock.getsockname()[0]
            with suppress(OSError):
                self._sock.shutdown(socket.SHUT_RDWR)

    async def connect(self, address: Address) -> socket.socket:
        return await connect(address, self._remote.source_ip)

    async def run(self, session: Callable[[Address], Awaitable[None]]) -> None:
        """`session` must connect, call `established`, and go on until it raises OSError."""
        now = self._clock.monotonic
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._resolver.run())
            waits = backoff()
            while True:
                address = await self._resolver.address()
                began = now()
                try:
                    await session(address)
                except OSError as error:
                    self._note_failure(address, error)
                if self._connected_at and now() - self._connected_at >= _STABLE_AFTER:
                    waits = backoff()
                self._sock = self._connected_at = self._lost_own_ip = None
                self._owner.refresh()  # The fault may be over before the next tick could see it.
                await asyncio.sleep(max(0.05, next(waits) - (now() - began)))

    def _note_failure(self, address: Address, error: OSError) -> None:
        self.peer_hung_up = False
        if isinstance(error, ssl.SSLCertVerificationError):
            why = f"certificate verify failed: {error.verify_message.rstrip('.')}"
            self._problem = reasons.certificate_refused(self._remote.address, why)
            self._resolver.rotate()
        elif self._connected_at is None:
            self._problem = reasons.cannot_connect(str(address), describe(error))
            self._resolver.rotate()
        elif self._lost_own_ip:
            self._problem = reasons.own_address_lost(str(address), self._lost_own_ip)
        else:
            self._problem = reasons.connection_lost(str(address), describe(error))
            self.peer_hung_up = isinstance(error, ConnectionError)
            if isinstance(error, ConnectionError) and error.errno is None:
                self._alive_at = self._clock.monotonic()  # The peer itself has just closed it.
