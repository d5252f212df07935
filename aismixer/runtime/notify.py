"""Tells systemd how we are. Outside a unit of Type=notify, it does nothing."""

import asyncio
import os

import sdnotify

from aismixer.core.text import printable
from aismixer.ingress.fan_in import FanIn

_MAX_STATUS = 300


class Notifier:
    def __init__(self) -> None:
        self._systemd: sdnotify.SystemdNotifier | None = None
        self._status = ""
        if "NOTIFY_SOCKET" in os.environ:
            self._systemd = sdnotify.SystemdNotifier()
            if self._systemd.socket:
                self._systemd.socket.setblocking(False)

    def send(self, assignment: str) -> None:
        """One to a datagram, so that no status can take READY or WATCHDOG down with it."""
        if self._systemd:
            # sdnotify encodes as Latin-1, and so passes these bytes on as the UTF-8 they are.
            self._systemd.notify(assignment.encode().decode("latin-1"))

    def status(self, text: str) -> None:
        if text != self._status:
            self._status = text
            self.send(f"STATUS={printable(text)[:_MAX_STATUS]}")

    async def feed_watchdog(self, fan_in: FanIn) -> None:
        """Ping while the loop runs and the queues are empty or moving. Ships play no part in it."""
        interval = _watchdog_interval()
        if interval is None:
            await asyncio.Future()
            return
        turns = -1
        while True:
            if fan_in.is_empty or fan_in.turns != turns:
                self.send("WATCHDOG=1")
            turns = fan_in.turns
            await asyncio.sleep(interval)


def _watchdog_interval() -> float | None:
    microseconds, own_pid = os.environ.get("WATCHDOG_USEC", ""), str(os.getpid())
    if not microseconds.isdecimal() or os.environ.get("WATCHDOG_PID", own_pid) != own_pid:
        return None
    return int(microseconds) / 3e6 or None
