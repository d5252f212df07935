"""TCP peers on loopback."""

import http.client
import socket
import threading
from contextlib import closing, suppress

from tests.support.net import PATIENCE, wait_for


class Reader:
    """Collects what comes over a TCP connection, in `data`."""

    def __init__(self, sock):
        self.sock, self.data, self.has_ended = sock, bytearray(), False
        sock.settimeout(None)
        threading.Thread(target=self._collect, daemon=True).start()

    def lines(self, count):
        wait_for(lambda: self.data.count(b"\n") >= count, lambda: f"{count}: {self.data[-300:]}")
        return bytes(self.data).splitlines(keepends=True)

    def close(self):
        with suppress(OSError):  # The peer may have reset the connection.
            self.sock.shutdown(socket.SHUT_RDWR)
        self.sock.close()

    def _collect(self):
        try:
            while chunk := self.sock.recv(1 << 20):
                self.data += chunk
        except OSError:
            pass
        self.has_ended = True


def dial(port, source="127.0.0.1"):
    """Each write leaves at once, instead of waiting in real time for an acknowledgement."""
    sock = socket.create_connection(("127.0.0.1", port), PATIENCE, (source, 0))
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return sock


def listen(port):
    server = socket.create_server(("127.0.0.1", port))
    server.settimeout(PATIENCE)
    return server


def get(port, path, method="GET", source="127.0.0.1"):
    """The status and the text of an HTTP answer."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, PATIENCE, (source, 0))) as link:
        link.request(method, path)
        response = link.getresponse()
        return response.status, response.read().decode()
