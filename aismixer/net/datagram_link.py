"""A UDP socket towards one remote host, which recovers from errors by itself.

UDP has no acknowledgement, so all that can be known is what the kernel and ICMP report. An ICMP
error concerns an earlier datagram but fails the next send, so a failed send is tried once more.
"""

import errno
import os
import socket
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from aismixer.clock import Clock
from aismixer.config.endpoints import Dialling, is_multicast
from aismixer.config.interfaces import interface_with
from aismixer.health import reasons
from aismixer.health.condition import Reason
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.net.resolver import Resolver
from aismixer.net.segments import RunSender, has_unsent, lines_in_bounce, longest_run_on
from aismixer.net.sockets import Address, describe, open_socket

# After an error, sends must draw no further error for this long before the link counts as up.
# Address resolution on a local network takes 3 s to give up.
PROBATION = 4.0

# Without these, Linux keeps "host unreachable" to itself.
_RECVERR = {socket.AF_INET: (socket.IPPROTO_IP, 11), socket.AF_INET6: (socket.IPPROTO_IPV6, 25)}
# These errors lose one datagram, but do not mean that the path is broken.
_TRANSIENT: dict[int | None, Drop] = {
    errno.EAGAIN: Drop.SEND_BUFFER_FULL,
    errno.ENOBUFS: Drop.SEND_BUFFER_FULL,
    errno.EMSGSIZE: Drop.TOO_LARGE,
}
# A route may refuse runs of datagrams, as one through IPsec does, or one with a very small MTU.
_CANNOT_SEGMENT = (errno.EIO, errno.EINVAL, errno.EMSGSIZE)


class DatagramLink:
    """A connected UDP socket that is replaced whenever it fails, or the host's address changes.

    `on_change` is given the old socket and the new one, before the old one closes. `is_traffic`
    tells from the first bytes of a datagram that bounced whether it held a message.
    """

    def __init__(
        self,
        remote: Dialling,
        clock: Clock,
        counters: Counters,
        on_change: Callable[[socket.socket | None, socket.socket | None], None] | None = None,
        is_traffic: Callable[[bytes], bool] = lambda _: True,
    ) -> None:
        self.resolver = Resolver(remote, clock)
        self.sock: socket.socket | None = None
        self._remote, self._counters, self._on_change = remote, counters, on_change
        self._is_traffic = is_traffic
        self._address: Address | None = None
        self._interface: str | None = None
        self._open_problem: Reason | None = None
        self._send_problem: Reason | None = None
        self._erred = self._stale = self._sent = False
        self._clean_since: float | None = None
        self._longest_run = 1
        self._last_batches: deque[bytes] = deque(maxlen=2)

    @property
    def problem(self) -> Reason | None:
        if self.resolver.current is None:
            return self.resolver.problem
        return self._open_problem or self._send_problem

    def send(self, data: bytes) -> Drop | None:
        """Send one datagram. Return None if it was sent, or else the reason to count it under."""
        sock = self.sock
        if sock is None:
            return Drop.UNREACHABLE if self.resolver.current else Drop.UNRESOLVED
        try:
            sock.send(data)
        except OSError as error:
            if reason := self._send_again(sock, data, error):
                return reason
        self._sent = True
        return None

    def send_batch(self, lines: bytes, send_runs: RunSender) -> tuple[int, int]:
        """Send each line as a datagram, and return how many lines and bytes were sent.

        The caller must pass the remaining lines to `send`, which reports each loss. Nothing is sent
        here while the link has a problem. Nor is it while earlier datagrams wait in the kernel, for
        a traffic shaper or for ARP, since the kernel would not tell how much of a run it had
        dropped.
        """
        if self.sock is None or self._send_problem or has_unsent(self.sock):
            return 0, 0
        self._last_batches.appendleft(lines)
        count, size, code = send_runs(self.sock, lines, self._longest_run)
        if code in _CANNOT_SEGMENT:
            self._longest_run = 1
        elif code:
            self.note(OSError(code, os.strerror(code)))
        return count, size

    def note(self, error: OSError) -> None:
        """Record an error from the socket, and count the datagrams that were lost with it."""
        bounced = self._take_bounces()
        if error.errno in _TRANSIENT:
            return
        # A refusal shows that the path works. So we keep the socket, and with it our source port,
        # by which the peer knows us.
        refused = error.errno == errno.ECONNREFUSED
        self._counters.drop(Drop.REFUSED if refused else Drop.UNREACHABLE, bounced)
        self._send_problem = (
            reasons.nothing_listens(str(self._address))
            if refused
            else reasons.cannot_send(str(self._address), describe(error))
        )
        self._stale |= not refused
        self._erred, self._sent, self._clean_since = True, False, None

    def renew(self) -> None:
        """At the next tick, try a new socket and the name's next address."""
        self._erred = self._stale = True

    def confirm(self) -> None:
        """The peer has answered, so forget any earlier error."""
        self._send_problem, self._erred, self._stale = None, False, False

    def tick(self, now: float) -> None:
        if self.sock and (code := self.sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)):
            self.note(OSError(code, os.strerror(code)))
        if self._erred:
            self.resolver.rotate(refused=not self._stale)
            self._erred = False
        self.open()
        if self._send_problem and self._sent:
            if self._clean_since is None:
                self._clean_since = now
            if now - self._clean_since >= PROBATION:
                self._send_problem = None

    def open(self) -> None:
        """Make a socket, unless there is a working one to the current address."""
        address = self.resolver.current
        if address is None:
            return
        interface = self._multicast_interface(address)
        if (
            self.sock
            and not self._stale
            and (address, interface) == (self._address, self._interface)
        ):
            return
        self._address, self._interface, self._stale, sock = address, interface, False, None
        try:
            sock = open_socket(address.family, socket.SOCK_DGRAM, self._remote.source_ip)
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            sock.setsockopt(*_RECVERR[address.family], 1)
            if interface:
                number = socket.if_nametoindex(interface)
                sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_IF, number)
            sock.connect(address.sockaddr)
            self._open_problem = None
        except OSError as error:
            if sock:
                sock.close()
            source_ip = self._remote.source_ip
            self._open_problem = reasons.cannot_send(str(address), describe(error), source_ip)
            self._send_problem, self._erred, sock = None, True, None
        self._replace(sock)

    def close(self) -> None:
        self._replace(None)

    def _multicast_interface(self, address: Address) -> str | None:
        """IPv4 multicast leaves by the interface that has the source address. IPv6 must be told."""
        source_ip = self._remote.source_ip
        if source_ip and address.family == socket.AF_INET6 and is_multicast(address.ip):
            return None if "%" in address.ip else interface_with(source_ip)
        return None

    def _replace(self, sock: socket.socket | None) -> None:
        old, self.sock = self.sock, sock
        self._longest_run = longest_run_on(sock) if sock else 1
        if self._on_change:
            self._on_change(old, sock)
        if old:
            old.close()

    def _send_again(self, sock: socket.socket, data: bytes, error: OSError) -> Drop | None:
        self.note(error)
        try:
            sock.send(data)
        except OSError as again:
            self.note(again)
            refused = again.errno == errno.ECONNREFUSED
            return Drop.REFUSED if refused else _TRANSIENT.get(again.errno, Drop.UNREACHABLE)
        return None

    def _take_bounces(self) -> int:
        """Empty the queue of datagrams that ICMP has reported as lost, and count the messages."""
        count = 0
        with suppress(OSError):
            while self.sock:
                quoted = self.sock.recv(2048, socket.MSG_ERRQUEUE)
                count += self._is_traffic(quoted) * lines_in_bounce(quoted, self._last_batches)
        return count
