"""The station's receiver. It speaks over TCP on loopback, so the station hears all that it says."""

import socket
import threading
import time
from collections.abc import Iterator
from itertools import islice

from tools.drill.background import in_background
from tools.drill.network import STATION
from tools.drill.uplink.audit import Audit, Heard, Sentences
from tools.load.captures import as_lines

RATE = 10
"""Messages a second."""
_BURST_STEP, _BURST_PAUSE = 100, 0.1


class Receiver:
    def __init__(self, port: int, traffic: Iterator[Sentences], audit: Audit) -> None:
        self._port, self._traffic, self._audit = port, traffic, audit
        self._lock, self._silence = threading.Lock(), threading.Event()

    def start(self) -> None:
        with STATION.entered():
            self._sock = socket.create_connection(("127.0.0.1", self._port))
        self._sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._silence.clear()
        self._speaker = in_background(self._speak)

    def stop(self) -> None:
        self._silence.set()
        self._speaker.join()
        self._sock.close()

    def burst(self, count: int) -> None:
        """Say in a few seconds what would otherwise take a long outage to gather."""
        for _ in range(count // _BURST_STEP):
            self._say(_BURST_STEP)
            time.sleep(_BURST_PAUSE)

    def _speak(self) -> None:
        due = time.monotonic()
        while not self._silence.wait(due - time.monotonic()):
            due += 1 / RATE
            self._say(1)

    def _say(self, count: int) -> None:
        with self._lock:
            messages, now = list(islice(self._traffic, count)), time.time()
            for sentences in messages:
                self._audit.note_sent(Heard(sentences, now))
            self._sock.sendall(b"".join(map(as_lines, messages)))
