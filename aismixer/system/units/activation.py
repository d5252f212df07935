"""Serves the socket that systemd hands to a service, one client at a time."""

import faulthandler
import os
import socket
from collections.abc import Callable

MOST_TIME = 170.0
"""The longest that one answer may take, in case it hangs on a file or a lock."""
_FIRST_DESCRIPTOR = 3


def handed_socket() -> socket.socket | None:
    """Return the socket that systemd has passed in, or None if it has passed none."""
    if os.environ.get("LISTEN_PID") != str(os.getpid()):
        return None
    os.set_inheritable(_FIRST_DESCRIPTOR, False)
    return socket.socket(fileno=_FIRST_DESCRIPTOR)


def serve_until_idle(
    listener: socket.socket,
    answer: Callable[[socket.socket], None],
    idle_time: float,
    most_time: float = MOST_TIME,
) -> None:
    """Answer one client after another, until none has come for `idle_time` seconds.

    An answer that takes too long ends the process, and the log shows where it was stuck. systemd
    keeps the socket and its waiting clients, and starts another process for them.
    """
    listener.settimeout(idle_time)
    while True:
        try:
            client, _ = listener.accept()
        except TimeoutError:
            return
        faulthandler.dump_traceback_later(most_time, exit=True)
        try:
            with client:
                answer(client)
        finally:
            faulthandler.cancel_dump_traceback_later()
