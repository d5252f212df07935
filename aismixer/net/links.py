"""The state of this machine's network interfaces."""

import fcntl
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from aismixer.config.interfaces import netlink_messages

_SIOCGIFFLAGS = 0x8913
_FLAGS_REQUEST = struct.Struct("16sH22x")
_IFF_RUNNING, _IFF_MULTICAST = 0x40, 0x1000

_RTMGRP_LINK = 1
_LINK_MESSAGE = struct.Struct("4xII")


class Link(NamedTuple):
    """A network interface. An adapter that is replugged keeps its name, but gets a new number."""

    number: int
    name: str
    is_running: bool
    """Whether it is up, and has a carrier."""
    has_multicast: bool


def links() -> Iterator[Link]:
    """Every interface that the machine has now. Raises OSError."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        for number, name in socket.if_nameindex():
            request = _FLAGS_REQUEST.pack(name.encode(errors="surrogateescape"), 0)
            with suppress(OSError):  # It has gone since it was listed.
                _, flags = _FLAGS_REQUEST.unpack(fcntl.ioctl(probe, _SIOCGIFFLAGS, request))
                yield Link(number, name, bool(flags & _IFF_RUNNING), bool(flags & _IFF_MULTICAST))


class LinkOutages:
    """Hears from the kernel when a link goes down, so that even a short outage is noticed."""

    def __init__(self) -> None:
        self._kernel: socket.socket | None = None
        with suppress(OSError):  # Without netlink, an outage shows only in `links`.
            self._kernel = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)
            self._kernel.bind((0, _RTMGRP_LINK))

    def take(self) -> set[int]:
        """The numbers of the links that have been down since the last call."""
        numbers = set()
        with suppress(OSError):
            while self._kernel:
                for _, body in netlink_messages(self._kernel.recv(1 << 16, socket.MSG_DONTWAIT)):
                    number, flags = _LINK_MESSAGE.unpack_from(body)
                    if not flags & _IFF_RUNNING:
                        numbers.add(number)
        return numbers

    def close(self) -> None:
        if self._kernel:
            self._kernel.close()
