"""Accepts connections, and outlasts a want of file descriptors."""

import asyncio
import socket
from collections.abc import Callable
from typing import Any

from aismixer.net.watch import Watch

_PAUSE = 0.25


async def accept_forever(
    listener: socket.socket,
    on_client: Callable[[socket.socket, Any], None],
    on_error: Callable[[OSError], None],
    watch: Watch,
) -> None:
    """The owner must have `watch` forget the listener before it closes that."""

    def attempt() -> bool:
        try:
            sock, address = listener.accept()
        except (BlockingIOError, ConnectionAbortedError):
            return True
        except OSError as error:
            on_error(error)
            return False
        sock.setblocking(False)
        on_client(sock, address)
        return True

    waiting = asyncio.Event()
    while True:
        waiting.clear()
        watch.when_readable(listener.fileno(), waiting.set)
        await waiting.wait()
        # If `on_error` frees a descriptor, the second attempt takes it before another port can.
        if not (attempt() or attempt()):
            watch.forget(listener.fileno())  # It stays readable, and would spin the loop.
            await asyncio.sleep(_PAUSE)
