"""Reports the service's state to systemd. Outside a unit of Type=notify, it does nothing."""

import asyncio
import os
from collections.abc import Callable

import sdnotify

from aismixer.text import printable

_MAX_STATUS = 300


class Notifier:
    """The service's end of systemd's notification socket."""

    def __init__(self) -> None:
        self._systemd: sdnotify.SystemdNotifier | None = None
        self._status = ""
        if "NOTIFY_SOCKET" in os.environ:
            self._systemd = sdnotify.SystemdNotifier()
            if self._systemd.socket:
                self._systemd.socket.setblocking(False)

    def send(self, assignment: str) -> None:
        """Send one assignment in a datagram of its own.

        A STATUS that systemd refuses then cannot take a READY or a WATCHDOG with it.
        """
        if self._systemd:
            # sdnotify encodes as Latin-1, and so passes these bytes on as the UTF-8 they are.
            self._systemd.notify(assignment.encode().decode("latin-1"))

    def status(self, text: str) -> None:
        if text != self._status:
            self._status = text
            self.send(f"STATUS={printable(text)[:_MAX_STATUS]}")

    async def feed_watchdog(self, is_making_progress: Callable[[], bool]) -> None:
        """Ping systemd for as long as the loop runs and the service is making progress."""
        interval = _watchdog_interval()
        if interval is None:
            await asyncio.Future()
            return
        while True:
            if is_making_progress():
                self.send("WATCHDOG=1")
            await asyncio.sleep(interval)


def _watchdog_interval() -> float | None:
    microseconds, own_pid = os.environ.get("WATCHDOG_USEC", ""), str(os.getpid())
    if not microseconds.isdecimal() or os.environ.get("WATCHDOG_PID", own_pid) != own_pid:
        return None
    return int(microseconds) / 3e6 or None
