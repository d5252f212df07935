"""Messages that are all different, and peers that send them."""

import random
import socket
import time

from aismixer.demo.messages import position_report, static_report
from aismixer.udpsec import handshake, wire
from tools.load.relay import LOOPBACK

VESSELS = 2000


def messages(count, first=0):
    """Each as its lines. One in twenty is a ship's static data, in two fragments."""
    rng, made = random.Random(first), []
    for serial in range(first, first + count):
        mmsi = 211_000_000 + serial // 20 % VESSELS + serial % 20
        if serial % 20:
            lat, lon = 53 + 3 * rng.random(), 8 + 4 * rng.random()
            bits = position_report(mmsi, lat, lon, 12, serial % 360, serial % 60)
        else:
            bits = static_report(mmsi, f"Ship {serial}", "Kiel", 0)
        made.append(bits.sentences("AB"[serial % 2], serial // 20))
    return made


def address_of(number):
    """A loopback address of its own for each number."""
    return f"127.{1 + number // 62_500 % 250}.{number // 250 % 250}.{1 + number % 250}"


class Receiver:
    def __init__(self, port, ip=LOOPBACK):
        self.sock = socket.socket(type=socket.SOCK_DGRAM)
        self.sock.bind((ip, 0))
        self.sock.connect((LOOPBACK, port))

    def packet(self, line):
        return line

    def send(self, line):
        self.sock.send(self.packet(line))

    def close(self):
        self.sock.close()


class SecureStation(Receiver):
    """Just enough of a station to have packets sealed ahead of time."""

    def __init__(self, port, name, key):
        super().__init__(port)
        self._name = name
        self.sock.settimeout(10)
        own = handshake.Secrets.draw()
        hello = handshake.make_hello(name, int(time.time()), key, own)
        self.sock.send(hello.encode())
        answer = wire.ServerHello.decode(self.sock.recv(1024))
        peer = handshake.peer_ephemeral(answer.ephemeral)
        self._key = handshake.derive(own, peer, hello, answer).to_hub
        self.sock.send(self._seal(type="ping", seq=0))
        self.sock.recv(1024)
        self.sock.settimeout(None)

    def packet(self, line):
        return self._seal(type="nmea", payload=line.decode().rstrip())

    def _seal(self, **fields):
        return wire.seal(
            self._key, {**fields, "timestamp": int(time.time()), "source_id": self._name}
        )


class Counter:
    """A UDP listener that only counts."""

    def __init__(self):
        self.sock = socket.socket(type=socket.SOCK_DGRAM)
        self.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 << 20)
        self.sock.bind((LOOPBACK, 0))
        self.sock.setblocking(False)
        self.port, self.count = self.sock.getsockname()[1], 0

    def drain(self):
        try:
            while self.sock.recv(256):
                self.count += 1
        except BlockingIOError:
            return self.count

    def close(self):
        self.sock.close()
