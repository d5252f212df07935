"""What every TCP connection shares."""

import socket
import struct
from contextlib import suppress

DEAD_AFTER = 10
"""A connection is given up after this many seconds without an acknowledgement."""
CLOSED = "the other end closed it"


def tune(sock: socket.socket) -> None:
    """Have the kernel probe a silent link, so that a half-dead one fails like any other."""
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in (
        (socket.TCP_KEEPIDLE, 4),
        (socket.TCP_KEEPINTVL, 1),
        (socket.TCP_USER_TIMEOUT, 1000 * DEAD_AFTER),
        (socket.TCP_NODELAY, 1),
    ):
        sock.setsockopt(socket.IPPROTO_TCP, option, value)


def abort(sock: socket.socket) -> None:
    """Close, and discard what the kernel still holds, so that it cannot arrive late."""
    with suppress(OSError):
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    sock.close()
