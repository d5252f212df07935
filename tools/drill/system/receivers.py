"""The stations' receivers. Each speaks over TCP on loopback, so its station hears all it says."""

import random
import socket
import threading
import time
from collections.abc import Iterator

from tools.drill.background import in_background
from tools.drill.network import Host
from tools.drill.system.books import Books, Said
from tools.drill.uplink.audit import Sentences
from tools.drill.uplink.site import RECEIVER_PORT
from tools.load.captures import as_lines

RATE = 2
"""New messages a second, for each station."""
OVERLAP = 0.25
"""The share of them that the next station along the coast hears too."""


class Receivers:
    def __init__(self, traffic: Iterator[Sentences], books: Books, seed: int) -> None:
        self._traffic, self._books, self._rng = traffic, books, random.Random(seed)
        self._lines: dict[str, socket.socket] = {}
        self._lock, self._silence = threading.Lock(), threading.Event()

    def plug(self, host: Host) -> None:
        with host.entered():
            line = socket.create_connection(("127.0.0.1", RECEIVER_PORT))
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._lock:
            self._lines[host.name] = line

    def unplug(self, name: str) -> None:
        with self._lock:
            self._lines.pop(name).close()

    def start(self) -> None:
        self._speaker = in_background(self._speak)

    def stop(self) -> None:
        self._silence.set()
        self._speaker.join()
        for name in list(self._lines):
            self.unplug(name)

    def _speak(self) -> None:
        names, due = list(self._books.stations), time.monotonic()
        while not self._silence.wait(due - time.monotonic()):
            due += 1 / RATE
            for name, neighbour in zip(names, names[1:] + names[:1], strict=True):
                self._say([name, neighbour] if self._rng.random() < OVERLAP else [name])

    def _say(self, names: list[str]) -> None:
        with self._lock:
            if listening := tuple(name for name in names if name in self._lines):
                sentences = next(self._traffic)
                self._books.said[sentences] = Said(time.time(), listening)
                for name in listening:
                    self._lines[name].sendall(as_lines(sentences))
