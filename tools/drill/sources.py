"""The receivers. Like real ones, they speak whether or not anyone listens.

On a stream, a message's lines go in one write, so that a stall of ours cannot part them.
"""

import os
import socket
import threading
import tty
from contextlib import suppress
from pathlib import Path

from tools.drill.background import in_background


class SerialReceiver:
    """A pseudo-terminal, which appears at `path` while it is plugged in."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._ends: tuple[int, ...] = ()
        self.plug()

    def plug(self) -> None:
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        self._path.symlink_to(os.ttyname(theirs))
        self._ends = ours, theirs

    def unplug(self) -> None:
        with self._lock:
            self._path.unlink()
            for end in self._ends:
                os.close(end)
            self._ends = ()

    def say(self, lines: list[bytes]) -> None:
        with self._lock, suppress(BlockingIOError):
            if self._ends:
                os.write(self._ends[0], b"".join(lines))


class UdpReceiver:
    def __init__(self, ip: str, port: int) -> None:
        self._sock, self._to = socket.socket(type=socket.SOCK_DGRAM), (ip, port)
        self.is_alive = True

    def say(self, lines: list[bytes]) -> None:
        if self.is_alive:
            for line in lines:
                self._sock.sendto(line, self._to)


class TcpReceiver:
    """It speaks to whoever dialled it last."""

    def __init__(self, port: int) -> None:
        self._listener = socket.create_server(("", port))
        self._client: socket.socket | None = None
        in_background(self._accept)

    def forget_client(self) -> None:
        self._client = None

    def say(self, lines: list[bytes]) -> None:
        if client := self._client:
            with suppress(OSError):
                client.send(b"".join(lines), socket.MSG_DONTWAIT)

    def _accept(self) -> None:
        while True:
            self._client = self._listener.accept()[0]
