"""The receivers: one at each station, and one that every hub hears directly."""

import socket
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from tools.drill.background import in_background
from tools.drill.cluster.audit import EVERY_HUB, ClusterAudit, Sent
from tools.drill.network import SHORE, STATION
from tools.drill.sources import UdpReceiver
from tools.drill.uplink.audit import Sentences
from tools.load.captures import as_lines

RATE, BURST_RATE = 50, 2000
"""Messages a second."""
_BURST_STEP = 20


class Receivers:
    """A station hears its own over TCP on loopback, so it misses nothing."""

    def __init__(self, traffic: Iterator[Sentences], audit: ClusterAudit) -> None:
        self._traffic, self._audit = traffic, audit
        self._lock, self._silence = threading.Lock(), threading.Event()

    def start(self, hubs: Iterable[tuple[str, int]], stations: dict[str, int]) -> None:
        """It needs each hub's address, and each station's port."""
        with SHORE.entered():
            self._hubs = deque(UdpReceiver(*address) for address in hubs)
        with STATION.entered():
            self._stations = {
                name: socket.create_connection(("127.0.0.1", port))
                for name, port in stations.items()
            }
        for sock in self._stations.values():
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._speaker = in_background(self._speak)

    def stop(self) -> None:
        self._silence.set()
        self._speaker.join()
        for sock in self._stations.values():
            sock.close()

    def burst(self, count: int) -> None:
        """Every hub hears these: half of them directly, and half through its own station."""
        for _ in range(count // (2 * _BURST_STEP)):
            due = time.monotonic() + 2 * _BURST_STEP / BURST_RATE
            self._say_to_hubs(_BURST_STEP)
            self._say_to_stations(self._stations, EVERY_HUB, _BURST_STEP)
            time.sleep(max(0, due - time.monotonic()))

    def _speak(self) -> None:
        due = time.monotonic()
        while not self._silence.wait(due - time.monotonic()):
            due += 1 / RATE
            self._say_to_hubs(1)
            for name in self._stations:
                self._say_to_stations([name], name, 1)

    def _say_to_hubs(self, count: int) -> None:
        """The hubs take turns to hear first, so that each wins some claims."""
        with self._lock:
            datagrams = self._next(EVERY_HUB, count)
            self._hubs.rotate()
            for hub in self._hubs:
                hub.say(datagrams)

    def _say_to_stations(self, names: Iterable[str], heard_by: str, count: int) -> None:
        with self._lock:
            lines = b"".join(self._next(heard_by, count))
            for name in names:
                self._stations[name].sendall(lines)

    def _next(self, heard_by: str, count: int) -> list[bytes]:
        messages = list(islice(self._traffic, count))
        self._audit.sent.update(dict.fromkeys(messages, Sent(heard_by, time.time())))
        return [as_lines(each) for each in messages]
