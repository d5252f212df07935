"""Reads and sends a whole batch of datagrams in one system call."""

import socket
import struct
import weakref
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from aismixer.core.frames import Peer
from aismixer.native.library import load
from aismixer.native.packed_frames import PackedFrames, unpack

_ADDRESS_SIZE = 28
_SUMMARY = struct.Struct("<IIII")


class Datagrams(NamedTuple):
    """What one read gave."""

    number: int
    size: int
    senders: list[tuple[Any, ...]]
    """Each address once, as `recvfrom` would give it."""
    are_whole_lines: bool
    """Whether each ends with a line feed, and none starts with `$`."""
    packed: bytes

    def as_frames(self, peers: Sequence[Peer]) -> PackedFrames:
        """`peers` has an entry for each of the `senders`."""
        return PackedFrames(peers, self.packed, self.number)

    def one_by_one(self) -> list[tuple[bytes, Any]]:
        return [(data, self.senders[sender]) for sender, data in unpack(self.packed)]


class Receiver:
    """The library's buffers for one batch of datagrams. Any number of sockets can share them."""

    def __init__(self, capacity: int) -> None:
        library = load()
        self._handle = library.aismixer_new_receiver(capacity)
        self._receive = library.aismixer_receive
        weakref.finalize(self, library.aismixer_free_receiver, self._handle)

    def receive(self, sock: socket.socket) -> Datagrams:
        """The library gives the packed datagrams, then the addresses, and then a summary."""
        reply = self._receive(self._handle, sock.fileno()).read()
        end = len(reply) - _SUMMARY.size
        number, size, sender_count, are_whole_lines = _SUMMARY.unpack_from(reply, end)
        start = end - sender_count * _ADDRESS_SIZE
        senders = [
            _address(reply[at : at + _ADDRESS_SIZE]) for at in range(start, end, _ADDRESS_SIZE)
        ]
        return Datagrams(number, size, senders, are_whole_lines, reply[:start])


@lru_cache(maxsize=4096)
def _address(raw: bytes) -> tuple[Any, ...]:
    (family,), (port, flow) = struct.unpack_from("=H", raw), struct.unpack_from("!HI", raw, 2)
    if family == socket.AF_INET:
        return socket.inet_ntop(family, raw[4:8]), port
    return socket.inet_ntop(family, raw[8:24]), port, flow, *struct.unpack_from("=I", raw, 24)


def send_runs(sock: socket.socket, lines: bytes, longest_run: int) -> tuple[int, int, int]:
    """This does what `net.segments.send_runs` does, with `sendmmsg`."""
    sent = load().aismixer_send(sock.fileno(), lines, len(lines), longest_run)
    return sent.lines, sent.size, sent.error
