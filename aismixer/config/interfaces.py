"""Names of network interfaces, and which of them has an address."""

import re
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated

from aismixer.config import values
from aismixer.config.document import Node

PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,14}")
"""Linux allows nearly any character in a name, but nftables has no way to quote some of them."""

# These come from the kernel's routing netlink protocol; see rtnetlink(7).
_HEADER = struct.Struct("IHHII")
_ADDRESS_MESSAGE = struct.Struct("4xI")
_ATTRIBUTE = struct.Struct("HH")
_RTM_NEWADDR, _RTM_GETADDR = 20, 22
_DUMP_REQUEST = 0x301
_IFA_ADDRESS, _IFA_LOCAL = 1, 2


def _interface_name(node: Node) -> str:
    what = "the name of a network interface, such as eth0; `ip link` lists them"
    name = values.matching(PLAIN_NAME.pattern, what)(node)
    return node.expected(what) if name.replace(".", "").isdigit() else name


InterfaceName = Annotated[str, _interface_name]


def interface_with(ip: str) -> str | None:
    """The interface that an address names after its '%', or else the one that has it now."""
    bare, _, zone = ip.partition("%")
    if zone:
        return zone
    packed = ip_address(bare).packed
    with suppress(OSError):
        for index, address in _addresses():
            if address == packed:
                return socket.if_indextoname(index)
    return None


def is_local(host: str) -> bool:
    """Whether `host` is an address at which this machine hears. Nothing is sent to find out."""
    try:
        address = ip_address(host)
        family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect((host, 9))
            return address.is_loopback or probe.getsockname()[0] == host
    except PermissionError:  # A broadcast, which comes back to us.
        return True
    except (ValueError, OSError):
        return False


def netlink_messages(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The type and the body of each message in a datagram from the kernel."""
    return _records(data, _HEADER)


def _addresses() -> Iterator[tuple[int, bytes]]:
    """Yield the interface index and the packed form of each of this machine's addresses."""
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        size = _HEADER.size + _ADDRESS_MESSAGE.size
        kernel.send(_HEADER.pack(size, _RTM_GETADDR, _DUMP_REQUEST, 0, 0).ljust(size, b"\0"))
        while True:
            for kind, body in netlink_messages(kernel.recv(1 << 16)):
                if kind != _RTM_NEWADDR:
                    return
                (index,) = _ADDRESS_MESSAGE.unpack_from(body)
                found = dict(_records(body[_ADDRESS_MESSAGE.size :], _ATTRIBUTE))
                # On a point-to-point link, IFA_ADDRESS is that of the far end.
                yield index, found.get(_IFA_LOCAL) or found.get(_IFA_ADDRESS, b"")


def _records(data: bytes, header: struct.Struct) -> Iterator[tuple[int, bytes]]:
    """Messages and attributes both start with a length and a type, and are padded to 4 bytes."""
    while len(data) >= header.size:
        length, kind, *_ = header.unpack_from(data)
        yield kind, data[header.size : length]
        data = data[max(length + -length % 4, header.size) :]
