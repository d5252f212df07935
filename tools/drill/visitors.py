"""Senders that only one fault brings. The hub owes every consumer all that they send whole."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from tools.drill.background import in_background
from tools.drill.ledger import Ledger
from tools.drill.network import CROWD, HUB

Damage = Callable[[list[bytes]], list[bytes]]
"""Gives what is left of a message's lines by the time that they arrive."""


class Visitor:
    """It sends from the host `crowd`. `parts` fixes how many lines each message has."""

    def __init__(
        self,
        name: str,
        ledger: Ledger,
        kind: socket.SocketKind,
        port: int,
        parts: int | None = None,
        damage: Damage = list,
    ) -> None:
        self.name, self._ledger, self._parts, self._damage = name, ledger, parts, damage
        with CROWD.entered():
            self.sock = socket.socket(type=kind)
        self.sock.settimeout(10)
        self.sock.connect((HUB.ip, port))
        self._stopped = threading.Event()
        self._speaker: threading.Thread | None = None

    def send(self, count: int) -> None:
        for _ in range(count):
            lines = self._ledger.issue(self.name, time.monotonic(), time.time(), self._parts)
            left = self._damage(lines)
            if left != lines:
                self._ledger.withdraw_last(self.name)
            writes = [b"".join(left)] if self.sock.type == socket.SOCK_STREAM else left
            with suppress(OSError):  # If the hub turns it away, the ledger shows the loss.
                for data in writes:
                    self.sock.sendall(data)

    def start(self, rate: int) -> None:
        """Send `rate` messages a second, in about 100 bursts if there are many."""
        burst = max(1, rate // 100)

        def speak() -> None:
            due = time.monotonic()
            while not self._stopped.wait(due - time.monotonic()):
                due += burst / rate
                self.send(burst)

        self._speaker = in_background(speak)

    def stop(self) -> None:
        self._stopped.set()
        if self._speaker:
            self._speaker.join()
