"""One client's connection, which carries one request. Limits are tight until it is signed in."""

import asyncio
import logging
from typing import Any

from aiohttp import web

ANONYMOUS_BYTES = 32 << 10
ANONYMOUS_TIME, SIGNED_IN_TIME = 60.0, 600.0


class Connection(web.RequestHandler):
    """Limits the bytes that aiohttp is given, until they show that the client is signed in.

    aiohttp 3.8 bounds neither a request's headers nor the requests that are queued behind it. Its
    own log is off, since anyone could fill it. `guards.guard` logs the faults that are ours.
    """

    def __init__(self, server: web.Server, deadline: asyncio.Timeout) -> None:
        silent = logging.Logger("aiohttp", logging.CRITICAL)
        options: dict[str, Any] = {"logger": silent, "access_log": None, "auto_decompress": False}
        super().__init__(server, loop=asyncio.get_running_loop(), **options)
        self.has_ended, self.is_signed_in = asyncio.Event(), False
        self._deadline, self._allowance, self._held_back = deadline, ANONYMOUS_BYTES, b""

    def trust(self) -> None:
        """The client is signed in, so it may send more and take longer."""
        if self.is_signed_in or self.transport is None or self._deadline.expired():
            return
        self.is_signed_in = True
        self.renew_deadline()
        if self._held_back:
            self.transport.resume_reading()
            self.data_received(self._held_back)

    def renew_deadline(self) -> None:
        if self.transport and not self._deadline.expired():
            self._deadline.reschedule(asyncio.get_running_loop().time() + SIGNED_IN_TIME)

    def data_received(self, data: bytes) -> None:
        if not self.is_signed_in and data:
            self._held_back += data[self._allowance :]
            data = data[: self._allowance]
            self._allowance -= len(data)
            if self._held_back and self.transport:
                self.transport.pause_reading()
        try:
            super().data_received(data)
        except ValueError:  # aiohttp 3.8 lets a malformed URL raise this.
            self.force_close()

    def connection_lost(self, exc: BaseException | None) -> None:
        self.has_ended.set()
        super().connection_lost(exc)
