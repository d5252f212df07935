"""One TCP connection that we write to, and never wait for.

A message enters the buffer whole or not at all. What is in the buffer dies with the connection, so
nothing stale follows a reconnection.
"""

import errno
import os
import socket
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from aismixer.core.tally import Tally
from aismixer.net import tcp
from aismixer.net.watch import Watch

MAX_BUFFER = 1 << 20
_KERNEL_BUFFER = 128 << 10
_MESSAGES_A_WRITE = 128


class TcpWriter:
    """`on_end` is called once the connection has failed, and is closed.

    With `until_hang_up`, the end of what the peer sends counts as a failure too.
    """

    def __init__(
        self,
        sock: socket.socket,
        tally: Tally,
        watch: Watch,
        on_end: Callable[[OSError], object],
        *,
        until_hang_up: bool = False,
    ) -> None:
        self.waiting: deque[bytes] = deque()
        self.has_hung_up = False
        """The peer sends no more. It may have gone, or may still be reading."""
        self._sock, self._tally, self._watch, self._on_end = sock, tally, watch, on_end
        self._until_hang_up = until_hang_up
        self._bytes = 0
        self._moved_at = 0.0
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _KERNEL_BUFFER)
        watch.when_readable(sock.fileno(), self._discard_input)
        tally.totals["connections"] += 1

    def write(self, message: bytes) -> bool:
        """Messages leave when the event loop next turns, so a burst costs one system call."""
        if self._bytes + len(message) > MAX_BUFFER:
            self._tally.drop("buffer_full")
            return False
        if not self.waiting:
            self._moved_at = time.monotonic()
            self._watch.loop.call_soon(self._watch.call, self._flush)
        self.waiting.append(message)
        self._bytes += len(message)
        return True

    def tick(self, now: float) -> None:
        if code := self._sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            self.fail(OSError(code, os.strerror(code)))
        elif self.waiting and now - self._moved_at >= tcp.DEAD_AFTER:
            self.fail(OSError(errno.ETIMEDOUT, ""))

    def fail(self, error: OSError) -> None:
        self._watch.forget(self._sock.fileno())
        tcp.abort(self._sock)
        self._lose_waiting()
        self._on_end(error)

    def close(self) -> None:
        """Hand the kernel what it will still take."""
        with suppress(OSError):
            self._send_waiting()
        self._watch.forget(self._sock.fileno())
        self._sock.close()
        self._lose_waiting()

    def _lose_waiting(self) -> None:
        self._tally.drop("connection_lost", len(self.waiting))
        self.waiting.clear()

    def _flush(self) -> None:
        if not self.waiting:
            return
        try:
            self._send_waiting()
        except BlockingIOError:
            self._watch.when_writable(self._sock.fileno(), self._flush)
        except OSError as error:
            self.fail(error)
        else:
            self._watch.loop.remove_writer(self._sock.fileno())

    def _send_waiting(self) -> None:
        waiting = self.waiting
        while waiting:
            sent = self._sock.send(b"".join(islice(waiting, _MESSAGES_A_WRITE)))
            self._bytes -= sent
            self._moved_at = time.monotonic()
            while waiting and sent >= len(waiting[0]):
                sent -= len(waiting.popleft())
            if sent:
                waiting[0] = waiting[0][sent:]

    def _discard_input(self) -> None:
        """Plotters often talk back."""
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
            self._watch.loop.remove_reader(self._sock.fileno())
