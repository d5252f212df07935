"""A listening TCP port, with its `allow_from`."""

import socket
from collections.abc import Callable
from typing import Any, NamedTuple

from aismixer.config.endpoints import Listening, host_and_port
from aismixer.health import reasons
from aismixer.health.condition import Condition, State
from aismixer.health.drops import Drop
from aismixer.net import tcp
from aismixer.net.accept import accept_forever
from aismixer.net.access import is_allowed
from aismixer.net.callbacks import Callbacks
from aismixer.net.component import Component
from aismixer.net.sockets import describe, peer_ip

_FAILURE_SHOWN_FOR = 3.0


class Accepted(NamedTuple):
    """A new connection from an allowed address."""

    sock: socket.socket
    ip: str
    address: str


class TcpListener:
    """Accepts connections for its owner. `admit` takes over each allowed one.

    `deny` is called with the IP address of each refused one. By default they are only counted.
    """

    def __init__(
        self,
        owner: Component[Listening],
        sock: socket.socket,
        admit: Callable[[Accepted], None],
        deny: Callable[[str], None] | None = None,
    ) -> None:
        owner.listener = sock
        self._owner, self._sock, self._admit = owner, sock, admit
        self._deny = deny or (lambda _: owner.counters.drop(Drop.DENIED))
        self._callbacks = Callbacks()
        self._failure: tuple[float, str] | None = None

    async def run(self, at_once: int = 1) -> None:
        await accept_forever(self._sock, self._accepted, self._failed, self._callbacks, at_once)

    def accept_waiting(self) -> bool:
        """Accept one connection that the kernel has already completed, if there is one."""
        try:
            sock, sockaddr = self._sock.accept()
        except OSError:
            return False
        sock.setblocking(False)
        self._accepted(sock, sockaddr)
        return True

    def fault(self, now: float) -> Condition | None:
        """The condition to report if connections cannot be accepted, and otherwise None."""
        if self._failure and now - self._failure[0] < _FAILURE_SHOWN_FOR:
            return Condition(State.DOWN, reasons.cannot_accept(self._failure[1]))
        return None

    def close(self) -> None:
        self._callbacks.forget(self._sock.fileno())
        self._sock.close()

    def _accepted(self, sock: socket.socket, sockaddr: tuple[Any, ...]) -> None:
        ip = peer_ip(sockaddr)
        if is_allowed(ip, self._owner.settings.allow_from):
            tcp.tune(sock)
            self._admit(Accepted(sock, ip, host_and_port(ip, sockaddr[1])))
        else:
            self._deny(ip)
            sock.close()

    def _failed(self, error: OSError) -> None:
        self._failure = self._owner.clock.monotonic(), describe(error)
