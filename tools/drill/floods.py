"""Unwanted traffic for the drill's own hub, from the many addresses of the host `crowd`."""

import random
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ipaddress import IPv4Network
from itertools import cycle, islice

from aismixer.udpsec import handshake, keys
from tools.drill.background import in_background
from tools.drill.ledger import sentence
from tools.drill.network import CROWD, CROWD_NETWORK, HUB
from tools.drill.site import PLAIN_PORT, SECURE_PORT, STATION_ID

RATE = 3000
PEERS = 10_000
_BURST = 30
_IP_PKTINFO = 8

Datagrams = list[tuple[bytes, int]]
"""Each with its port. They are sent over and over."""


def garbage() -> Datagrams:
    dice = random.Random(1)
    ports = islice(cycle([PLAIN_PORT, SECURE_PORT]), 1001)
    return [(dice.randbytes(dice.randrange(1, 1400)), port) for port in ports]


def bad_hellos() -> Datagrams:
    """The dearest kind to refuse: the station's name and the right time, under another key."""
    key, now = keys.generate(), int(time.time())
    hellos = (
        handshake.make_hello(STATION_ID, now, key, handshake.Secrets.draw()) for _ in range(101)
    )
    return [(hello.encode(), SECURE_PORT) for hello in hellos]


def unfinished_groups() -> Datagrams:
    """Five in each datagram, which is more than `max_pending_groups` can hold."""
    lines = (sentence(f"2,1,{group},A,5{'0' * 55},0") + b"\r\n" for group in range(5))
    return [(b"".join(lines), PLAIN_PORT)]


@contextmanager
def flood(make: Callable[[], Datagrams]) -> Iterator[None]:
    with CROWD.entered():
        sock = socket.socket(type=socket.SOCK_DGRAM)
    peers = [peer.packed for peer in islice(IPv4Network(CROWD_NETWORK).hosts(), PEERS)]
    stream, over = zip(cycle(make()), cycle(peers), strict=False), threading.Event()

    def pour() -> None:
        due = time.monotonic()
        while not over.wait(due - time.monotonic()):
            due += _BURST / RATE
            for (data, port), peer in islice(stream, _BURST):
                source = socket.IPPROTO_IP, _IP_PKTINFO, bytes(4) + peer + bytes(4)
                sock.sendmsg([data], [source], 0, (HUB.ip, port))

    thread = in_background(pour)
    yield
    over.set()
    thread.join()
