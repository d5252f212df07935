"""The far ends of the product's sockets and serial ports. All of them are on this machine."""

import os
import socket
import termios
import tty

from tests.compat.support.traffic import masked, position
from tests.support.net import PATIENCE, udp_socket, wait_for

LOOPBACK = "127.0.0.1"
_END_MARK = b"the end"


def send(port, *datagrams, source_ip=LOOPBACK):
    with udp_socket(source_ip) as sock:
        for datagram in datagrams:
            sock.sendto(datagram, (LOOPBACK, port))


def all_received(sink):
    """Every datagram that a process sent to `sink` before it ended, as masked text."""
    send(sink.port, _END_MARK)
    wait_for(lambda: _END_MARK in sink.got, "the sink's last datagram")
    return [masked(datagram) for datagram in sink.got if datagram != _END_MARK]


def tcp_listener():
    listener = socket.create_server((LOOPBACK, 0))
    listener.settimeout(PATIENCE)
    return listener


def tcp_client(port, source_ip=LOOPBACK):
    return socket.create_connection((LOOPBACK, port), PATIENCE, (source_ip, 0))


def accept(listener):
    connection, _ = listener.accept()
    connection.settimeout(PATIENCE)
    return connection


def port_of(sock):
    return sock.getsockname()[1]


def read_lines(connection, count):
    with connection.makefile("rb") as lines:
        return [masked(lines.readline()) for _ in range(count)]


class SerialReceiver:
    """A pseudo-terminal that stands in for a receiver, at `path`."""

    GREETING = position(999999999)

    def __init__(self):
        self._receiver, self._port = os.openpty()
        self.path = os.ttyname(self._port)
        tty.setraw(self._port)
        # A pseudo-terminal starts at 38400 baud, which would pass for the feeder's first choice.
        settings = termios.tcgetattr(self._port)
        settings[tty.ISPEED] = settings[tty.OSPEED] = termios.B300
        termios.tcsetattr(self._port, termios.TCSANOW, settings)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._receiver)
        os.close(self._port)

    def write(self, data):
        os.write(self._receiver, data)

    def greet(self, sink):
        """Repeat GREETING until it reaches `sink`, as opening a port discards what came before."""
        wait_for(lambda: self.GREETING in sink.got or self.write(self.GREETING), "the feeder")

    def line_settings(self):
        settings = termios.tcgetattr(self._port)
        rates = {getattr(termios, f"B{rate}"): rate for rate in (300, 4800, 9600, 38400, 115200)}
        stop_bits = 2 if settings[tty.CFLAG] & termios.CSTOPB else 1
        return {"baudrate": rates[settings[tty.ISPEED]], "stopbits": stop_bits}
