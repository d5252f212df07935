"""The consumers. Each hands every line that it gets to `deliver`."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from tools.drill.background import in_background

Deliver = Callable[[bytes], None]
_REDIAL = 0.1
_SO_RCVBUFFORCE = 33
_WINDOW = 8192
"""Each TCP consumer has a small receive buffer, so that a stall soon shows."""


def listen_udp(port: int, deliver: Deliver) -> None:
    listen_udp_with_senders(port, lambda line, _: deliver(line))


def listen_udp_with_senders(port: int, deliver: Callable[[bytes, str], None]) -> None:
    """Each line comes with the address that sent it."""
    sock = socket.socket(type=socket.SOCK_DGRAM)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
    with suppress(PermissionError):  # A usual rmem_max leaves too little room for a burst.
        sock.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, 4 << 20)
    sock.bind(("", port))

    def collect() -> None:
        while True:
            line, (sender, _) = sock.recvfrom(65535)
            deliver(line, sender)

    in_background(collect)


def subscribe(topic: str, deliver: Deliver) -> None:
    """To the broker on this host."""
    from paho.mqtt import client as paho
    from paho.mqtt.enums import CallbackAPIVersion

    def connected(*_: object) -> None:
        client.subscribe(topic)

    def published(_client: object, _data: object, publication: paho.MQTTMessage) -> None:
        for line in bytes(publication.payload).splitlines(keepends=True):
            deliver(line)

    client = paho.Client(CallbackAPIVersion.VERSION2)
    client.on_connect, client.on_message = connected, published
    client.reconnect_delay_set(_REDIAL, _REDIAL)  # type: ignore[arg-type]
    client.connect_async("127.0.0.1")
    client.loop_start()


class _TcpSink:
    def __init__(self, deliver: Deliver) -> None:
        self._deliver = deliver
        self.reading = threading.Event()
        self.reading.set()
        self.pause = 0.0
        """Seconds to wait after each line."""

    def _collect(self, sock: socket.socket) -> None:
        """A line that the end of the connection cuts short is lost, as any reader would lose it."""
        with sock, sock.makefile("rb") as lines, suppress(OSError):
            for line in lines:
                if line.endswith(b"\n"):
                    self._deliver(line)
                self.reading.wait()
                if self.pause:
                    time.sleep(self.pause)


class Aggregator(_TcpSink):
    def __init__(self, port: int, deliver: Deliver) -> None:
        super().__init__(deliver)
        self._listener = socket.create_server(("", port))
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _WINDOW)
        self._clients: list[socket.socket] = []
        in_background(self._accept)

    def hang_up(self) -> None:
        while self._clients:
            with suppress(OSError):
                self._clients.pop().shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        while True:
            self._clients.append(sock := self._listener.accept()[0])
            in_background(partial(self._collect, sock))


class TcpClient(_TcpSink):
    def __init__(self, ip: str, port: int, deliver: Deliver) -> None:
        super().__init__(deliver)
        self._server = ip, port
        in_background(self._dial)

    def _dial(self) -> None:
        while True:
            with socket.socket() as sock, suppress(OSError):
                sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _WINDOW)
                sock.connect(self._server)
                self._collect(sock)
            time.sleep(_REDIAL)
