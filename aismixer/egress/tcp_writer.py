"""One TCP connection that we write to, and never wait for.

A message enters the buffer whole or not at all. The buffer is dropped with the connection, so
nothing stale follows a reconnection.
"""

import errno
import os
import socket
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from aismixer.clock import Clock
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.net import tcp
from aismixer.net.callbacks import Callbacks

MAX_BUFFER = 1 << 20
_KERNEL_BUFFER = 128 << 10
_MESSAGES_A_WRITE = 128


class TcpWriter:
    """A bounded buffer before one socket. `on_end` is called after a failure has closed it.

    With `until_hang_up`, the end of what the peer sends counts as a failure too.
    """

    def __init__(
        self,
        sock: socket.socket,
        clock: Clock,
        counters: Counters,
        callbacks: Callbacks,
        on_end: Callable[[OSError], object],
        *,
        until_hang_up: bool = False,
    ) -> None:
        self.waiting: deque[bytes] = deque()
        self.has_hung_up = False
        """The peer sends no more. It may have gone, or may still be reading."""
        self._sock, self._counters, self._callbacks, self._on_end = (
            sock,
            counters,
            callbacks,
            on_end,
        )
        self._clock, self._until_hang_up = clock, until_hang_up
        self._bytes = 0
        self._moved_at = 0.0
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _KERNEL_BUFFER)
        callbacks.when_readable(sock.fileno(), self._discard_input)
        counters.totals["connections"] += 1

    def write(self, message: bytes) -> bool:
        """Messages leave when the event loop next turns, so a burst costs one system call."""
        if self._bytes + len(message) > MAX_BUFFER:
            self._counters.drop(Drop.BUFFER_FULL)
            return False
        if not self.waiting:
            self._moved_at = self._clock.monotonic()
            self._callbacks.loop.call_soon(self._callbacks.call, self._flush)
        self.waiting.append(message)
        self._bytes += len(message)
        return True

    def tick(self, now: float) -> None:
        if code := self._sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            self.fail(OSError(code, os.strerror(code)))
        elif self.waiting and now - self._moved_at >= tcp.DEAD_AFTER:
            self.fail(OSError(errno.ETIMEDOUT, ""))

    def fail(self, error: OSError) -> None:
        self._callbacks.forget(self._sock.fileno())
        tcp.abort(self._sock)
        self._lose_waiting()
        self._on_end(error)

    def close(self) -> None:
        """Close in an orderly way, after giving the kernel as much as it will still take."""
        with suppress(OSError):
            self._send_waiting()
        self._callbacks.forget(self._sock.fileno())
        self._sock.close()
        self._lose_waiting()

    def _lose_waiting(self) -> None:
        self._counters.drop(Drop.CONNECTION_LOST, len(self.waiting))
        self.waiting.clear()

    def _flush(self) -> None:
        if not self.waiting:
            return
        try:
            self._send_waiting()
        except BlockingIOError:
            self._callbacks.when_writable(self._sock.fileno(), self._flush)
        except OSError as error:
            self.fail(error)
        else:
            self._callbacks.loop.remove_writer(self._sock.fileno())

    def _send_waiting(self) -> None:
        waiting = self.waiting
        while waiting:
            sent = self._sock.send(b"".join(islice(waiting, _MESSAGES_A_WRITE)))
            self._bytes -= sent
            self._moved_at = self._clock.monotonic()
            while waiting and sent >= len(waiting[0]):
                sent -= len(waiting.popleft())
            if sent:
                waiting[0] = waiting[0][sent:]

    def _discard_input(self) -> None:
        """Plotters often send sentences of their own, which must not fill the socket's buffer."""
        try:
            self.has_hung_up = not self._sock.recv(1 << 16)
        except BlockingIOError:
            return
        except OSError as error:
            self.fail(error)
            return
        if self.has_hung_up and self._until_hang_up:
            self.fail(ConnectionError(tcp.CLOSED))
        elif self.has_hung_up:
            self._callbacks.loop.remove_reader(self._sock.fileno())
