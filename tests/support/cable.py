"""The far end of a cable in a test's own network, where it plays another machine.

It writes and reads whole frames, so what it sends reaches the near end from outside, by way of the
firewall. Use it only inside `run_apart`.
"""

import socket
import struct
from contextlib import suppress
from ipaddress import ip_address

from tests.support.namespace import ip
from tests.support.net import received

SENDERS = {4: "192.0.2.7", 6: "2001:db8::7"}
_ETHERTYPES = {4: b"\x08\x00", 6: b"\x86\xdd"}
_ALL_PROTOCOLS = 3
_IGMP, _UDP, _ICMPV6 = 2, 17, 58
_MODE_IS_EXCLUDE = 2
_ROUTER_ALERT = bytes([_ICMPV6, 0, 5, 2, 0, 0, 1, 0])


def add_second_cable():
    """A cable from `lan2` to `far2`."""
    ip("link add lan2 type veth peer name far2")
    ip("link set lan2 up")
    ip("link set far2 up")


def add_addresses(interface="lan", host=1):
    ip(f"address add 192.0.2.{host}/24 broadcast + dev {interface}")
    ip(f"address add 2001:db8::{host}/64 dev {interface} nodad")


class FarEnd:
    def __init__(self, name="far"):
        self._sock = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
        self._sock.bind((name, _ALL_PROTOCOLS))

    def send(self, data, to, port, sender=None):
        """Send a UDP datagram to a group, or to a broadcast address."""
        to = ip_address(to)
        sender = ip_address(sender or SENDERS[to.version])
        datagram = struct.pack("!4H", 4000, port, 8 + len(data), 0) + data
        self._send(sender, to, _UDP, _checksummed(datagram, 6, _pseudo(sender, to, _UDP, datagram)))

    def query(self, version):
        """Ask who is in which group, as a switch does, by IGMP or MLD."""
        if version == 4:
            query = _checksummed(bytes([0x11, 1]) + bytes(10), 2)
            self._send(ip_address(SENDERS[4]), ip_address("224.0.0.1"), _IGMP, query)
        else:
            sender, to = ip_address("fe80::7"), ip_address("ff02::1")
            query = bytes([130, 0, 0, 0, 0, 100]) + bytes(22)
            query = _checksummed(query, 2, _pseudo(sender, to, _ICMPV6, query))
            self._send(sender, to, 0, _ROUTER_ALERT + query)

    def frames(self):
        """The frames that have come since the last call."""
        with suppress(OSError):  # The socket reports once that its link has been down.
            return received(self._sock)
        return []

    def has_answered_for(self, group):
        """Whether an answer to a query has come, saying that `group` is still wanted."""
        record = bytes([_MODE_IS_EXCLUDE, 0, 0, 0]) + ip_address(group).packed
        return any(record in frame for frame in self.frames())

    def _send(self, sender, to, protocol, body):
        addresses = sender.packed + to.packed
        if to.version == 4:
            header = struct.pack("!BxH4xBB2x", 0x45, 20 + len(body), 1, protocol) + addresses
            header = _checksummed(header, 10)
        else:
            header = struct.pack("!B3xHBB", 0x60, len(body), protocol, 1) + addresses
        link_header = b"\xff" * 6 + b"\x02\0\0\0\0\x07" + _ETHERTYPES[to.version]
        with suppress(OSError):  # The link may be down, or still be coming up.
            self._sock.send(link_header + header + body)


def _pseudo(sender, to, protocol, body):
    return sender.packed + to.packed + struct.pack("!HH", protocol, len(body))


def _checksummed(data, offset, pseudo_header=b""):
    covered = pseudo_header + data + bytes(len(data) % 2)
    checksum = 0xFFFF - int.from_bytes(covered) % 0xFFFF
    return data[:offset] + checksum.to_bytes(2) + data[offset + 2 :]
