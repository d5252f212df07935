"""A listening TCP port, with its `allow_from`."""

import socket
import time
from collections.abc import Callable
from typing import Any

from aismixer.config.endpoints import Listening, host_and_port
from aismixer.core.condition import Condition, State
from aismixer.net import tcp
from aismixer.net.accept import accept_forever
from aismixer.net.access import is_allowed
from aismixer.net.part import Part
from aismixer.net.sockets import describe, peer_ip
from aismixer.net.watch import Watch

_REMEMBERED = 3.0


class Door:
    """`admit` is given each allowed client, with its IP and its whole address, and owns it."""

    def __init__(
        self,
        owner: Part[Listening],
        listener: socket.socket,
        admit: Callable[[socket.socket, str, str], None],
        deny: Callable[[str], None] | None = None,
    ) -> None:
        owner.listener = listener
        self._owner, self._listener, self._admit = owner, listener, admit
        self._deny = deny or (lambda _: owner.tally.drop("denied"))
        self._watch = Watch()
        self._failure: tuple[float, str] | None = None

    async def run(self) -> None:
        await accept_forever(self._listener, self._accepted, self._failed, self._watch)

    def fault(self, now: float) -> Condition | None:
        if self._failure and now - self._failure[0] < _REMEMBERED:
            return Condition(State.DOWN, f"cannot accept connections: {self._failure[1]}")
        return None

    def close(self) -> None:
        self._watch.forget(self._listener.fileno())
        self._listener.close()

    def _accepted(self, sock: socket.socket, sockaddr: tuple[Any, ...]) -> None:
        ip = peer_ip(sockaddr)
        if is_allowed(ip, self._owner.settings.allow_from):
            tcp.tune(sock)
            self._admit(sock, ip, host_and_port(ip, sockaddr[1]))
        else:
            self._deny(ip)
            sock.close()

    def _failed(self, error: OSError) -> None:
        self._failure = time.monotonic(), describe(error)
