"""Accepts connections, and keeps going when the process runs out of file descriptors."""

import asyncio
import socket
from collections.abc import Callable
from typing import Any

from aismixer.net.callbacks import Callbacks

_PAUSE = 0.25


async def accept_forever(
    listener: socket.socket,
    on_client: Callable[[socket.socket, Any], None],
    on_error: Callable[[OSError], None],
    callbacks: Callbacks,
    at_once: int = 1,
) -> None:
    """Before the caller closes the listener, it must call `callbacks.forget` for it.

    It accepts up to `at_once` connections before it lets the loop turn.
    """

    def attempt() -> bool:
        for _ in range(at_once):
            try:
                sock, address = listener.accept()
            except (BlockingIOError, ConnectionAbortedError):
                break
            except OSError as error:
                on_error(error)
                return False
            sock.setblocking(False)
            on_client(sock, address)
        return True

    waiting = asyncio.Event()
    while True:
        waiting.clear()
        callbacks.when_readable(listener.fileno(), waiting.set)
        await waiting.wait()
        # If `on_error` frees a descriptor, the second attempt takes it before another port can.
        if not (attempt() or attempt()):
            callbacks.forget(listener.fileno())  # Or the loop would spin on it.
            await asyncio.sleep(_PAUSE)
