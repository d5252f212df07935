"""Peers that run on a test's own event loop, so that fake time waits for them."""

import asyncio
import re
from contextlib import suppress

from tests.support.ais import number_of
from tests.support.net import udp_socket
from tests.support.plain_udpsec import PlainHub
from tests.support.udpsec import HUB_KEY, STATION

MQTT_ACCEPTED = b"\x20\x02\x00\x00"


def numbers_in(data):
    """The number of each whole numbered sentence, whatever lies between them."""
    return [number_of(line) for line in re.findall(rb"!AIVDM,1,1,,A,\d{28},0\*..", bytes(data))]


class DatagramPeer:
    """A UDP socket that gives each datagram and its sender to `take`."""

    def __init__(self, take):
        self.sock, self._take = udp_socket(), take
        self.port = self.sock.getsockname()[1]
        self.sock.setblocking(False)
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self.sock, self.read)

    def read(self):
        with suppress(BlockingIOError):
            while True:
                self._take(*self.sock.recvfrom(65535))

    def close(self):
        self._loop.remove_reader(self.sock)
        self.sock.close()


class UdpCollector(DatagramPeer):
    def __init__(self):
        self._data = bytearray()
        super().__init__(lambda data, _: self._data.extend(data))

    def numbers(self):
        self.read()
        return numbers_in(self._data)


class PlainHubPeer(DatagramPeer):
    """The plain hub, which knows pier_4, on a socket."""

    def __init__(self, clock):
        self.hub = PlainHub(HUB_KEY, {"pier_4": STATION}, clock.time)
        super().__init__(self._answer)

    def numbers(self):
        self.read()
        return numbers_in("".join(each.get("payload", "") for each in self.hub.messages).encode())

    def _answer(self, packet, address):
        if reply := self.hub.receive(packet, address):
            self.sock.sendto(reply, address)


class StreamCollector:
    """Collects what comes over a TCP connection."""

    def __init__(self, sock):
        self._sock, self._data = sock, bytearray()
        sock.setblocking(False)
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(sock, self._read)

    def numbers(self):
        self._read()
        return numbers_in(self._data)

    def close(self):
        self._loop.remove_reader(self._sock)
        self._sock.close()

    def _read(self):
        with suppress(BlockingIOError):
            with suppress(ConnectionError):
                while data := self._sock.recv(1 << 20):
                    self._data += data
            self._loop.remove_reader(self._sock)


class ForgetfulRouter:
    """Stands between one station and a hub. After `forget`, the station has a new source port."""

    def __init__(self, hub_port):
        self._hub, self._station = ("127.0.0.1", hub_port), None
        self._inside = DatagramPeer(self._to_hub)
        self._mappings = []
        self.port = self._inside.port
        self.forget()

    def forget(self):
        """The old sockets stay open but deaf, so that no port is used twice."""

        def to_station(packet, _):
            if mapping is self._mappings[-1]:
                self._inside.sock.sendto(packet, self._station)

        self._mappings.append(mapping := DatagramPeer(to_station))

    def close(self):
        for peer in (self._inside, *self._mappings):
            peer.close()

    def _to_hub(self, packet, address):
        self._station = address
        self._mappings[-1].sock.sendto(packet, self._hub)
