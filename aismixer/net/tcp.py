"""What every TCP connection shares."""

import fcntl
import socket
import struct
import termios
from contextlib import suppress

DEAD_AFTER = 10
"""A connection is given up after this many seconds without an acknowledgement."""
_LAST_RECEIVED_AT = 52
"""The offset of `tcpi_last_data_recv` and `tcpi_last_ack_recv` in Linux's `struct tcp_info`."""
_TRAFFIC = struct.Struct("=128xQII56xQ")
"""`tcpi_bytes_received`, `tcpi_segs_out`, `tcpi_segs_in` and `tcpi_bytes_sent` in the same."""
_HEADERS_V4, _HEADERS_V6 = 52, 72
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


def stop_probing(sock: socket.socket) -> None:
    """For a protocol that has pings of its own. The kernel's probes cost 70 MB a month."""
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 0)


def unacknowledged_bytes(sock: socket.socket) -> int:
    """How many written bytes the peer has not acknowledged. This still works after an error."""
    count: int = struct.unpack("i", fcntl.ioctl(sock, termios.TIOCOUTQ, bytes(4)))[0]
    return count


def silent_for(sock: socket.socket) -> float:
    """Seconds since the peer last sent anything, be it only the answer to a keepalive probe."""
    with suppress(OSError, struct.error):
        info = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _LAST_RECEIVED_AT + 8)
        return float(min(struct.unpack_from("II", info, _LAST_RECEIVED_AT)) / 1000)
    return 0.0


def bytes_on_the_wire(sock: socket.socket) -> int:
    """All that has gone either way, with IP and TCP headers. It is 0 once the socket is closed."""
    with suppress(OSError, struct.error):
        info = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TRAFFIC.size)
        received, packets_out, packets_in, sent = _TRAFFIC.unpack(info)
        headers = _HEADERS_V6 if sock.family == socket.AF_INET6 else _HEADERS_V4
        return int(sent + received + headers * (packets_out + packets_in))
    return 0


def discard_at_close(sock: socket.socket) -> None:
    """What the kernel still holds when the socket is closed then cannot arrive late."""
    with suppress(OSError):
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def abort(sock: socket.socket) -> None:
    discard_at_close(sock)
    sock.close()
