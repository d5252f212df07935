"""Reads a request from a client that is not trusted to be brief or prompt."""

import socket

from aismixer.clock import Clock

REQUEST_TIME = 10.0


def read_request(client: socket.socket, limit: int, clock: Clock) -> bytes:
    """One whole line. Raises ValueError if it is too long or cut short, or else OSError.

    The time is for the whole line, so a client cannot stay by sending a byte now and then.
    """
    line, deadline = bytearray(), clock.monotonic() + REQUEST_TIME
    while (time_left := deadline - clock.monotonic()) > 0:
        client.settimeout(time_left)
        piece, newline, _ = client.recv(1 << 16).partition(b"\n")
        line += piece
        if len(line) > limit or not (piece or newline):
            raise ValueError("the request is too long, or was cut short")
        if newline:
            client.settimeout(REQUEST_TIME)
            return bytes(line)
    raise TimeoutError
