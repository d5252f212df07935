"""One HTTP client, and the bound on what it can make us hold."""

import logging
from asyncio import Task, current_task, get_running_loop
from traceback import walk_tb
from typing import Any

from aiohttp import web

log = logging.getLogger(__name__)
MAX_RECEIVED = 16 << 10
"""The most bytes that a connection may send. aiohttp 3.8 has no limit on headers or requests."""
_ROUTES_MODULE = "aismixer.web.routes"
"""Its middleware is in the traceback of every handler that fails."""
_TOO_LARGE = b"HTTP/1.1 413 Content Too Large\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"


def _is_our_fault(record: logging.LogRecord) -> bool:
    """Whether a traceback comes from our routes. aiohttp also logs one for a client's nonsense."""
    frames = walk_tb(record.exc_info[2]) if record.exc_info else ()
    return any(frame.f_globals.get("__name__") == _ROUTES_MODULE for frame, _ in frames)


class Connection(web.RequestHandler):
    """Limits what a client may send, and closes the connection of one that sends nonsense.

    For a malformed URL, aiohttp 3.8 raises ValueError where later versions answer 400.
    """

    def __init__(self, server: web.Server) -> None:
        log.addFilter(_is_our_fault)
        options: dict[str, Any] = {"access_log": None, "logger": log, "auto_decompress": False}
        super().__init__(server, loop=get_running_loop(), **options)
        self._received = 0
        self._serving: Task[None] | None = None

    def connection_lost(self, exc: BaseException | None) -> None:
        """A query of the archive ends with its client. Not every aiohttp sees to that itself."""
        super().connection_lost(exc)
        if self._serving and not self._serving.cancelling():
            self._serving.cancel()

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        if self._received > MAX_RECEIVED and self.transport:
            self.transport.write(_TOO_LARGE)
            self.force_close()
            return
        try:
            super().data_received(data)
        except ValueError:
            self.force_close()

    async def start(self) -> None:
        self._serving = current_task()
        try:
            await super().start()
        except ValueError:
            self.force_close()
