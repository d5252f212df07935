"""Loopback peers, and waiting for an outcome instead of for a time."""

import os
import socket
import threading
import time
from contextlib import suppress
from itertools import cycle

PATIENCE = 30

# Each test worker has a range of its own, below the ports that the kernel hands out.
_first = 20000 + 1000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 12)
_ports = cycle([_first + (os.getpid() * 97 + n) % 1000 for n in range(1000)])


def free_port():
    """A port that is free for both UDP and TCP."""
    for port in _ports:
        with socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
            try:
                tcp.bind(("127.0.0.1", port))
                udp.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port


def wait_for(condition, what="the condition"):
    """The first true value of `condition()`. `what` may be a function, for a fresh message."""
    deadline = time.monotonic() + PATIENCE
    pause = 0.001
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up on {what() if callable(what) else what}"
        time.sleep(pause)
        pause = min(0.02, 1.5 * pause)
    return value


def udp_socket(ip="127.0.0.1", port=0):
    sock = socket.socket(socket.AF_INET6 if ":" in ip else socket.AF_INET, socket.SOCK_DGRAM)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8 << 20)
    sock.bind((ip, port))
    return sock


def received(sock):
    """The datagrams that are waiting at a socket."""
    sock.setblocking(False)
    datagrams = []
    with suppress(BlockingIOError):
        while True:
            datagrams.append(sock.recv(65535))
    return datagrams


class Sink:
    """Collects the UDP datagrams sent to it, in `got`."""

    def __init__(self, port=None, ip="127.0.0.1"):
        self.port = port or free_port()
        self.got = []
        self._sock = udp_socket(ip, self.port)
        self._sock.settimeout(0.05)
        self._open = True
        self._thread = threading.Thread(target=self._collect, daemon=True)
        self._thread.start()

    def wait(self, count):
        wait_for(lambda: len(self.got) >= count, lambda: f"{count} datagrams: got {len(self.got)}")
        return self.got

    def close(self):
        self._open = False
        self._thread.join()
        self._sock.close()

    def _collect(self):
        while self._open:
            try:
                self.got.append(self._sock.recv(65535))
            except TimeoutError:
                continue
