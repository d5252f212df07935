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
    waiting = asyncio.Event()
    while True:
        waiting.clear()
        watch.when_readable(listener.fileno(), waiting.set)
        await waiting.wait()
        try:
            sock, address = listener.accept()
        except (BlockingIOError, ConnectionAbortedError):
            continue
        except OSError as error:
            on_error(error)
            watch.forget(listener.fileno())  # It stays readable, and would spin the loop.
            await asyncio.sleep(_PAUSE)
        else:
            sock.setblocking(False)
            on_client(sock, address)
