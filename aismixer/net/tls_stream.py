"""A TLS connection that one task reads, and that anyone may write to without waiting.

asyncio's own TLS keeps a buffer of 256 KiB for each connection, which a hub with a thousand
stations cannot afford.
"""

import asyncio
import socket
import ssl
from contextlib import suppress

from aismixer.net import tcp

_RECORD_SIZE = 16 << 10
"""A read of this size takes a whole record, so nothing is left where the loop cannot see it."""
_WRITE_SIZE = 4 << 10
"""The peer can read nothing of a record until it is whole, and on a slow link that is silence."""
MAX_UNSENT = 2 << 20


class TlsStream:
    """It takes over a connected socket. Whatever goes wrong is raised as an OSError, by `read`."""

    def __init__(self, sock: socket.socket, context: ssl.SSLContext) -> None:
        is_server = context.protocol == ssl.PROTOCOL_TLS_SERVER
        with sock:  # Wrapping detaches it, so this closes it only if that fails.
            self.sock = context.wrap_socket(sock, is_server, do_handshake_on_connect=False)
        self._loop, self._fd = asyncio.get_running_loop(), self.sock.fileno()
        self._unsent = bytearray()
        self._error: OSError | None = None
        self._wake = asyncio.Event()
        self._is_waiting_to_write = self._is_closed = False

    @property
    def is_congested(self) -> bool:
        """Whether the kernel has no room for what has been written."""
        return bool(self._unsent)

    async def handshake(self) -> None:
        while not self._is_closed:
            try:
                self.sock.do_handshake()
                return
            except ssl.SSLWantReadError:
                await self._wait(None)
            except ssl.SSLWantWriteError:  # A new socket has room for all of a handshake.
                break
        raise self._error or ConnectionError("the handshake has stalled")

    async def read(self, timeout: float | None = None) -> bytes:
        """Wait for data. Return b"" after `timeout`, after `wake`, or when congestion ends."""
        if self._is_closed:
            raise self._error or ConnectionError("we closed it")
        await self._wait(timeout)
        try:
            data = b"" if self._is_closed else self.sock.recv(_RECORD_SIZE)
        except (ssl.SSLWantReadError, ssl.SSLWantWriteError):
            if self._error:
                raise self._error from None
            return b""
        if not data:
            raise self._error or ConnectionError(tcp.CLOSED)
        return data

    def wake(self) -> None:
        self._wake.set()

    def write(self, data: bytes) -> None:
        if data and not (self._is_closed or self._error):
            self._unsent += data
            if len(self._unsent) > MAX_UNSENT:
                self.close(ConnectionError("the other end does not read"))
            elif not self._is_waiting_to_write:
                self._send()

    def close(self, error: OSError | None = None) -> None:
        """Close the socket, and raise `error` in the reader. The kernel still sends what it has."""
        if not self._is_closed:
            self._is_closed, self._error = True, error or self._error
            self._loop.remove_reader(self._fd)
            self._loop.remove_writer(self._fd)
            with suppress(OSError):
                self.sock.close()
            self.wake()

    async def _wait(self, timeout: float | None) -> None:
        timer = None if timeout is None else self._loop.call_later(timeout, self.wake)
        self._loop.add_reader(self._fd, self.wake)
        try:
            if self._wake.is_set():
                await asyncio.sleep(0)
            await self._wake.wait()
        finally:
            self._wake.clear()
            if timer:
                timer.cancel()
            if not self._is_closed:  # Otherwise its number may be another socket's by now.
                self._loop.remove_reader(self._fd)

    def _send(self) -> None:
        try:
            while self._unsent:
                del self._unsent[: self.sock.send(self._unsent[:_WRITE_SIZE])]
        except (ssl.SSLWantWriteError, ssl.SSLWantReadError):
            if not self._is_waiting_to_write:
                self._is_waiting_to_write = True
                self._loop.add_writer(self._fd, self._send)
            return
        except OSError as error:
            self._error = error
            self._unsent.clear()
        if self._is_waiting_to_write or self._error:
            self._is_waiting_to_write = False
            self._loop.remove_writer(self._fd)
            self.wake()
