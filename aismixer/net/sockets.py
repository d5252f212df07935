"""Opening sockets the way that every transport needs them."""

import errno
import os
import resource
import socket
import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from aismixer.config.endpoints import Listener, host_and_port
from aismixer.health import reasons
from aismixer.health.condition import Reason

RECEIVE_BUFFER = 4 << 20
MAX_DATAGRAM = 65535

# Linux options that Python 3.11 has no name for.
_IP_FREEBIND = 15
_IP_MULTICAST_ALL = 49
_IPV6_MULTICAST_ALL = 29
_SO_MEMINFO = 55
_SO_BINDTOIFINDEX = 62


class Address(NamedTuple):
    """A resolved address, in the form that the socket calls take."""

    family: socket.AddressFamily
    sockaddr: tuple[Any, ...]

    @property
    def ip(self) -> str:
        """A link-local address has its interface after a '%'."""
        return socket.getnameinfo(self.sockaddr, socket.NI_NUMERICHOST | socket.NI_NUMERICSERV)[0]

    def __str__(self) -> str:
        return host_and_port(self.ip, self.sockaddr[1])


class BindError(Exception):
    """A port that the config names cannot be opened."""

    def __init__(self, message: str, reason: Reason | None = None) -> None:
        super().__init__(message)
        self.reason = reason


def describe(error: OSError) -> str:
    """The system's words for an error, to go inside a sentence."""
    known = error.errno in errno.errorcode and type(error).__module__ == "builtins"
    words = os.strerror(error.errno or 0) if known else error.strerror or str(error) or "timed out"
    return words[0].lower() + words[1:]


def numeric(ip: str, port: int) -> Address:
    """The socket address for an IP address, with no look-up. Raises gaierror for a host name."""
    family, _, _, _, sockaddr = socket.getaddrinfo(ip, port, flags=socket.AI_NUMERICHOST)[0]
    return Address(family, sockaddr)


def open_socket(family: int, kind: int, source_ip: str | None = None) -> socket.socket:
    sock = socket.socket(family, kind)
    try:
        sock.setblocking(False)
        if source_ip:
            sock.bind(numeric(source_ip, 0).sockaddr)
    except OSError:
        sock.close()
        raise
    return sock


def bind(listener: Listener, outgoing: Sequence[socket.socket] = ()) -> socket.socket:
    """Open a port, or raise BindError.

    `outgoing` are sockets that a reload is about to close, and that may still have the same port.
    """
    sock = unbound_socket(listener)
    if reason := try_to_bind(sock, listener, outgoing):
        sock.close()
        raise _bind_error(listener, reason)
    return sock


def unbound_socket(listener: Listener) -> socket.socket:
    """A socket that is ready for `try_to_bind`. Raises BindError if the kernel has none to give."""
    family = socket.AF_INET6 if ":" in listener.ip else socket.AF_INET
    is_udp = listener.protocol == "udp"
    try:
        sock = open_socket(family, socket.SOCK_DGRAM if is_udp else socket.SOCK_STREAM)
    except OSError as error:
        raise _bind_error(listener, _cannot_listen(listener, error)) from None
    sock.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, 1)
    if family == socket.AF_INET6:
        sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, not listener.dual_stack)
    if is_udp:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)
    else:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    if listener.shared:
        # Two sockets share a port only if they set the same option, and programs differ in which.
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    if listener.joins_group:
        _hear_only_own_memberships(sock)
    return sock


def _hear_only_own_memberships(sock: socket.socket) -> None:
    """By default, Linux gives a socket its group from wherever any program has joined it."""
    with suppress(OSError):  # User-mode emulators lack these options.
        if sock.family == socket.AF_INET:
            sock.setsockopt(socket.IPPROTO_IP, _IP_MULTICAST_ALL, 0)
        else:
            sock.setsockopt(socket.IPPROTO_IPV6, _IPV6_MULTICAST_ALL, 0)


def try_to_bind(
    sock: socket.socket, listener: Listener, outgoing: Sequence[socket.socket] = ()
) -> Reason | None:
    """Bind the socket. Return None if that worked, or else why not. It can be tried again.

    If the listener's interface is missing, the socket is left unbound. That is no failure here,
    since a multicast input reports it, and opens its own socket once the interface has come.
    """
    # The port is shared with the outgoing sockets only for this moment, so no one else can join.
    sharing = [each for each in (sock, *outgoing) if not _is_shared(each)] if outgoing else []
    try:
        if listener.interface and not _tie_to_interface(sock, listener.interface):
            return None
        for each in sharing:
            each.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        if not sock.getsockname()[1]:  # An earlier try may have failed only at `listen`.
            sock.bind(numeric(listener.ip, listener.port).sockaddr)
        if sock.type == socket.SOCK_STREAM:
            sock.listen()
    except OSError as error:
        return _cannot_listen(listener, error)
    finally:
        for each in sharing:
            each.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 0)
    return None


def interface_of(sock: socket.socket) -> int | None:
    """The number of the only interface on which a socket has its port open, if there is one."""
    is_bound = sock.getsockname()[1]
    return (sock.getsockopt(socket.SOL_SOCKET, _SO_BINDTOIFINDEX) or None) if is_bound else None


def _tie_to_interface(sock: socket.socket, name: str) -> bool:
    """Bind a socket to an interface. Return False if that is missing, or has been replaced."""
    try:
        number = socket.if_nametoindex(name)
    except OSError:
        return False
    if tied_to := sock.getsockopt(socket.SOL_SOCKET, _SO_BINDTOIFINDEX):
        return tied_to == number
    sock.setsockopt(socket.SOL_SOCKET, _SO_BINDTOIFINDEX, number)
    return True


def _is_shared(sock: socket.socket) -> bool:
    return bool(sock.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT))


def _cannot_listen(listener: Listener, error: OSError) -> Reason:
    address = host_and_port(listener.ip, listener.port)
    if listener.shared and error.errno == errno.EADDRINUSE:
        return reasons.port_not_shared(address, listener.port)
    return reasons.cannot_listen(address, describe(error), error.errno, listener.port)


def _bind_error(listener: Listener, reason: Reason) -> BindError:
    place = f"{listener.place}: " if listener.place.file else ""
    return BindError(f"{place}{listener.owner} {reason.text}; {reason.fix}", reason)


def allow_many_sockets() -> None:
    """Raise the limit on open files as far as we may. It is often 1,024, and a hub needs more."""
    with suppress(OSError, ValueError):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def kernel_queue(sock: socket.socket) -> tuple[int, int]:
    """Bytes waiting in a socket, and how many datagrams the kernel has dropped for want of room."""
    with suppress(OSError, struct.error):  # User-mode emulators lack this option.
        fields = struct.unpack("9I", sock.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, 36))
        return fields[0], fields[8]
    return 0, 0


def has_lost_its_address(sock: socket.socket) -> bool:
    """Whether the address that a socket sends from has left this machine. TCP is never told."""
    try:
        ip, _, *scope = sock.getsockname()
        with socket.socket(sock.family, socket.SOCK_DGRAM) as probe:
            probe.bind((ip, 0, *scope))
    except OSError as error:
        return error.errno in (errno.EADDRNOTAVAIL, errno.ENODEV)
    return False


def peer_ip(sockaddr: tuple[Any, ...]) -> str:
    """A peer's address as users write it: IPv4 plain even on a dual socket, and no scope."""
    ip: str = sockaddr[0].partition("%")[0]
    return ip.removeprefix("::ffff:") if "." in ip else ip


def is_loopback(ip: str) -> bool:
    return ip == "::1" or ip.startswith("127.")
