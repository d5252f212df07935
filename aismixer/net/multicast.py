"""Keeps a socket in a multicast group, while links come and go.

The kernel keeps a membership while its link is down, but the switch at the far end forgets it. So
the group is left when a link goes down and joined when it is back, which tells the switch again.
"""

import socket
import struct
from contextlib import suppress
from ipaddress import ip_address

from aismixer.net.links import Link, LinkOutages, links


def links_for(interface: str | None) -> list[Link]:
    """The links to join a group on: the one named, or else all. Raises OSError if none is up."""
    present = list(links())
    if interface is None:
        chosen = [link for link in present if link.has_multicast and link.is_running]
        if not chosen:
            raise OSError(None, "no network interface is up")
        return chosen
    chosen = [link for link in present if link.name == interface]
    if not chosen:
        raise OSError(None, "there is no such interface")
    if not chosen[0].is_running:
        raise OSError(None, "its link is down")
    return chosen


class Membership:
    """One socket's membership of one group. `links` are those on which it has joined."""

    def __init__(self, sock: socket.socket, group: str) -> None:
        self.links: list[Link] = []
        self._sock, self._group = sock, ip_address(group)
        self._outages = LinkOutages()

    def follow(self, wanted: list[Link]) -> None:
        """Be a member on exactly these links. Raises OSError if it cannot join on any of them."""
        interrupted = self._outages.take()
        for link in list(self.links):
            if link not in wanted or link.number in interrupted:
                self._leave(link)
        errors = []
        for link in wanted:
            if link not in self.links:
                try:
                    self._request(link, join=True)
                    self.links.append(link)
                except OSError as error:
                    errors.append(error)
        if errors and not self.links:
            raise errors[0]

    def leave(self) -> None:
        """Take in nothing more. What the socket has already queued can still be read."""
        self.follow([])

    def close(self) -> None:
        self._outages.close()

    def _leave(self, link: Link) -> None:
        self.links.remove(link)
        with suppress(OSError):
            self._request(link, join=False)

    def _request(self, link: Link, join: bool) -> None:
        if self._group.version == 4:
            level, layout = socket.IPPROTO_IP, "4s4xi"
            option = socket.IP_ADD_MEMBERSHIP if join else socket.IP_DROP_MEMBERSHIP
        else:
            level, layout = socket.IPPROTO_IPV6, "16si"
            option = socket.IPV6_JOIN_GROUP if join else socket.IPV6_LEAVE_GROUP
        self._sock.setsockopt(level, option, struct.pack(layout, self._group.packed, link.number))
