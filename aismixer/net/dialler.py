"""Keeps one outgoing connection up, whatever is spoken over it."""

import asyncio
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aismixer.config.endpoints import Dialling
from aismixer.core.backoff import backoff
from aismixer.core.condition import Condition, State
from aismixer.net import tcp
from aismixer.net.part import Part
from aismixer.net.resolver import Resolver
from aismixer.net.sockets import Address, describe, has_lost_its_address, open_socket

CONNECT_TIMEOUT = 5.0
_STABLE_AFTER = 5.0
"""A connection that ends sooner does not start the back-off afresh."""


class Dialler:
    def __init__(self, owner: Part[Dialling]) -> None:
        self._owner, self._remote = owner, owner.settings
        self._resolver = Resolver(owner.settings)
        self._answered = asyncio.Event()
        self._problem: str | None = None
        self._connected_at: float | None = None
        self._sock: socket.socket | None = None
        self._given_up: str | None = None

    def unless_connected(self) -> Condition | None:
        if self._connected_at is not None:
            return None
        if problem := self._problem or self._resolver.problem:
            return Condition(State.DOWN, problem)
        return Condition(State.STARTING, f"connecting to {self._remote.address}")

    def established(self, sock: socket.socket) -> None:
        self._sock, self._connected_at = sock, time.monotonic()

    def tick(self) -> None:
        """A connection from an address that has gone would take `DEAD_AFTER` to fail."""
        if self._sock and has_lost_its_address(self._sock):
            self._given_up = f"this machine no longer has the address {self._sock.getsockname()[0]}"
            with suppress(OSError):
                self._sock.shutdown(socket.SHUT_RDWR)

    async def connect(self, address: Address) -> socket.socket:
        sock = open_socket(address.family, socket.SOCK_STREAM, self._remote.source_ip)
        try:
            tcp.tune(sock)
            async with asyncio.timeout(CONNECT_TIMEOUT):
                await asyncio.get_running_loop().sock_connect(sock, address.sockaddr)
            if sock.getsockname() == sock.getpeername():  # Linux can, on a closed local port.
                raise ConnectionRefusedError("connection refused")
        except BaseException:
            sock.close()
            raise
        return sock

    async def run(self, converse: Callable[[Address], Awaitable[None]]) -> None:
        """`converse` connects, calls `established`, and goes on until it raises OSError."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._resolver.run(self._answered.set))
            waits = backoff()
            while True:
                while (address := self._resolver.current) is None:
                    self._answered.clear()
                    await self._answered.wait()
                began = time.monotonic()
                try:
                    await converse(address)
                except OSError as error:
                    self._note(address, error)
                if self._connected_at and time.monotonic() - self._connected_at >= _STABLE_AFTER:
                    waits = backoff()
                self._sock = self._connected_at = self._given_up = None
                self._owner.refresh()  # The fault may be over before the next tick could see it.
                await asyncio.sleep(max(0.05, next(waits) - (time.monotonic() - began)))

    def _note(self, address: Address, error: OSError) -> None:
        if self._connected_at is None:
            self._problem = f"cannot connect to {address}: {describe(error)}"
            self._resolver.rotate()
        else:
            self._problem = f"lost the connection to {address}: {self._given_up or describe(error)}"
