"""One TCP connection that we write to, and never wait for.

- A message enters the buffer whole or not at all.
- It counts as sent once the peer's TCP has acknowledged it. Until then it is waiting, here or in
  the kernel, and if the connection ends it is counted as lost.
- A message that grows too old in the buffer is dropped there.
- A client of our TCP server may leave at any time. Unless it had fallen behind, what was on its way
  to it does not count as lost.
- The buffer is dropped with the connection, so nothing stale follows a reconnection.
"""

import errno
import math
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
from aismixer.net.tls import TlsLayer

MAX_BUFFER = 1 << 20
_KERNEL_BUFFER = 128 << 10
_MESSAGES_A_WRITE = 128


class TcpWriter:
    """A bounded buffer before one socket. `on_end` is called after a failure has closed it.

    Acknowledged messages are added to the counters' total named `total`. With `until_hang_up`, the
    end of what the peer sends counts as a failure too. With `tls`, everything goes through that.
    """

    def __init__(
        self,
        sock: socket.socket,
        clock: Clock,
        counters: Counters,
        callbacks: Callbacks,
        on_end: Callable[[OSError], object],
        *,
        total: str = "sent",
        until_hang_up: bool = False,
        tls: TlsLayer | None = None,
    ) -> None:
        self.has_hung_up = False
        """Whether the peer has stopped sending. It may have gone, or may still be reading."""
        self._sock, self._clock, self._callbacks, self._on_end = sock, clock, callbacks, on_end
        self._counters, self._total, self._until_hang_up = counters, total, until_hang_up
        self._tls, self._stream = tls, tls or sock
        self._unwritten: deque[bytes] = deque()
        self._expiries: deque[float] = deque()
        self._moved_at = 0.0
        self._unwritten_bytes = 0
        self._is_mid_message = False
        # How much the stream has taken, and where each unacknowledged message in that ends.
        self._written_bytes = 0
        self._message_ends: deque[int] = deque()
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _KERNEL_BUFFER)
        callbacks.when_readable(sock.fileno(), self._discard_input)
        counters.totals["connections"] += 1

    def write(self, message: bytes, expiry: float = math.inf) -> bool:
        """Messages leave when the event loop next turns, so a burst costs one system call."""
        if self._unwritten_bytes + len(message) > MAX_BUFFER:
            self._counters.drop(Drop.BUFFER_FULL)
            return False
        if not self._unwritten:
            self._moved_at = self._clock.monotonic()
            self._callbacks.loop.call_soon(self._callbacks.call, self._flush)
        self._unwritten.append(message)
        self._expiries.append(expiry)
        self._unwritten_bytes += len(message)
        return True

    def waiting(self) -> int:
        """Count the messages that have been acknowledged by now, and give how many have not."""
        ends = self._message_ends
        if ends:
            acknowledged = self._written_bytes - self._unacknowledged_bytes()
            before = len(ends)
            while ends and ends[0] <= acknowledged:
                ends.popleft()
            self._counters.totals[self._total] += before - len(ends)
        return len(ends) + len(self._unwritten)

    def tick(self, now: float) -> None:
        self.waiting()
        self._drop_expired()
        if code := self._sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            self.fail(OSError(code, os.strerror(code)))
        elif self._unwritten and now - self._moved_at >= tcp.DEAD_AFTER:
            self.fail(OSError(errno.ETIMEDOUT, ""))

    def fail(self, error: OSError) -> None:
        may_leave = not self._until_hang_up
        is_behind = self._unwritten_bytes > _KERNEL_BUFFER
        has_left = may_leave and isinstance(error, ConnectionError) and not is_behind
        self._stop(Drop.NO_CLIENT if has_left else Drop.CONNECTION_LOST)
        tcp.abort(self._sock)
        self._on_end(error)

    def close(self) -> None:
        """Close in an orderly way, after giving the kernel as much as it will still take."""
        with suppress(OSError):
            self._write_out()
        self._stop(Drop.CONNECTION_LOST)
        self._stream.close()

    def _unacknowledged_bytes(self) -> int:
        if self._tls:
            return self._tls.unacknowledged_bytes()
        return tcp.unacknowledged_bytes(self._sock)

    def _stop(self, reason: Drop) -> None:
        self._callbacks.forget(self._sock.fileno())
        self._counters.drop(reason, self.waiting())
        self._unwritten.clear()
        self._expiries.clear()
        self._message_ends.clear()

    def _flush(self) -> None:
        if self._sock.fileno() < 0:
            return
        try:
            self._write_out()
        except BlockingIOError:
            self._callbacks.when_writable(self._sock.fileno(), self._flush)
        except OSError as error:
            self.fail(error)
        else:
            self._callbacks.loop.remove_writer(self._sock.fileno())

    def _write_out(self) -> None:
        unwritten = self._unwritten
        self._drop_expired()
        while unwritten:
            taken = self._stream.send(b"".join(islice(unwritten, _MESSAGES_A_WRITE)))
            self._moved_at = self._clock.monotonic()
            self._unwritten_bytes -= taken
            while unwritten and taken >= len(unwritten[0]):
                size = len(unwritten.popleft())
                self._expiries.popleft()
                taken, self._written_bytes = taken - size, self._written_bytes + size
                self._message_ends.append(self._written_bytes)
            self._written_bytes += taken
            self._is_mid_message = taken > 0
            if taken:
                unwritten[0] = unwritten[0][taken:]
        if self._tls:
            self._tls.flush()

    def _drop_expired(self) -> None:
        """A message that is partly written must be finished, however old it is."""
        first, now = int(self._is_mid_message), self._clock.monotonic()
        while len(self._expiries) > first and self._expiries[first] <= now:
            self._unwritten_bytes -= len(self._unwritten[first])
            del self._unwritten[first], self._expiries[first]
            self._counters.drop(Drop.TOO_OLD)

    def _discard_input(self) -> None:
        """Plotters often send sentences of their own, which must not fill the socket's buffer."""
        try:
            self.has_hung_up = not self._stream.recv(1 << 16)
        except BlockingIOError:
            return
        except OSError as error:
            self.fail(error)
            return
        if self.has_hung_up and self._until_hang_up:
            self.fail(ConnectionError(tcp.CLOSED))
        elif self.has_hung_up:
            self._callbacks.loop.remove_reader(self._sock.fileno())
