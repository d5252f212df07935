"""Sends lines as datagrams, a run of equally long ones in each system call.

The kernel cuts a run apart (`UDP_SEGMENT`), so the far end gets the same as from single sends.
"""

import fcntl
import socket
import sys
import termios
from collections.abc import Callable, Iterable
from itertools import groupby

_UDP_SEGMENT = 103
_MAX_SEGMENTS = 64
_MAX_SEGMENT = 1000
"""With `_MAX_SEGMENTS`, this keeps a run within the size of one UDP packet."""

RunSender = Callable[[socket.socket, bytes, int], tuple[int, int, int]]


def longest_run_on(sock: socket.socket) -> int:
    """The most datagrams that one call may send. A kernel before 4.18 would not cut a run apart."""
    try:
        sock.getsockopt(socket.SOL_UDP, _UDP_SEGMENT)
    except OSError:
        return 1
    return _MAX_SEGMENTS


def has_unsent(sock: socket.socket) -> bool:
    return any(fcntl.ioctl(sock, termios.TIOCOUTQ, bytes(4)))


def send_runs(sock: socket.socket, lines: bytes, longest_run: int) -> tuple[int, int, int]:
    """Send the lines. Return the lines and bytes sent, and the `errno` that stopped it, or 0."""
    count = sent = 0
    try:
        for length, alike in groupby(map(len, lines.splitlines(keepends=True))):
            left = len(list(alike))
            while run := min(left, longest_run if length <= _MAX_SEGMENT else 1):
                data = lines[sent : sent + run * length]
                if run == 1:
                    sent += sock.send(data)
                else:
                    size = socket.SOL_UDP, _UDP_SEGMENT, length.to_bytes(2, sys.byteorder)
                    sent += sock.sendmsg([data], [size])
                count, left = count + run, left - run
    except OSError as error:
        return count, sent, error.errno or 0
    return count, sent, 0


def lines_in_bounce(quoted: bytes, batches: Iterable[bytes]) -> int:
    """How many datagrams were lost with the packet whose start an ICMP error has quoted.

    If the destination is on this machine, one ICMP error covers a whole run. Its length is found by
    looking for the quoted bytes in the recent `batches`.
    """
    if b"\n" in quoted[:-1]:
        for batch in batches:
            if (start := batch.find(quoted)) >= 0:
                _, run = next(groupby(batch[start:].splitlines(keepends=True), len))
                return min(len(list(run)), _MAX_SEGMENTS)
    return 1
