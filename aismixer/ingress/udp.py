"""Plain UDP."""

import socket
from collections import OrderedDict
from dataclasses import dataclass

from aismixer.config.endpoints import Listening, host_and_port
from aismixer.config.inputs import UdpInputSettings
from aismixer.core.frames import IngressFrame, new_tuple
from aismixer.ingress.datagram import DatagramInput, Sockaddr
from aismixer.ingress.input import InputContext
from aismixer.net.sockets import is_loopback
from aismixer.nmea.joiner import Joiner
from aismixer.nmea.status_sentence import parse_status

MAX_TAILS = 4096


@dataclass(slots=True)
class _Peer:
    source_id: str
    key: str
    ip: str
    alias: str | None
    is_local: bool


class UdpInput(DatagramInput[_Peer]):
    """Makes a frame of each datagram, and takes in the reports of feeders on this machine."""

    def __init__(self, settings: Listening, context: InputContext, listener: socket.socket) -> None:
        super().__init__(settings, context, listener)
        # Only peers with an unfinished sentence, the longest silent first.
        self._tails: OrderedDict[str, Joiner] = OrderedDict()

    def new_peer(self, sockaddr: Sockaddr, ip: str) -> _Peer:
        alias = self.alias_of(ip)
        # One socket may send the same fragments to two of our inputs, which must not mix them.
        key = f"{host_and_port(ip, sockaddr[1])}>{self.settings.address}"
        return _Peer(f"udp:{alias or ip}", key, ip, alias, is_loopback(ip))

    def accept(self, data: bytes, peer: _Peer) -> IngressFrame | None:
        if peer.is_local and data[:1] == b"$" and (report := parse_status(data)):
            self.context.feeders.hear(report, self.counters, self.clock.monotonic())
            return None
        if data[-1:] != b"\n" or peer.key in self._tails:
            data = self._join(data, peer)
            if not data.strip():
                return None
        return new_tuple(IngressFrame, (data, peer.source_id, peer.key, peer.ip, peer.alias))

    def tick(self, now: float) -> None:
        super().tick(now)
        while self._tails:
            oldest = next(iter(self._tails.values()))
            oldest.expire(now)
            if oldest.tail:
                break
            self._tails.popitem(last=False)

    def _join(self, data: bytes, peer: _Peer) -> bytes:
        joiner = self._tails.pop(peer.key, None) or Joiner(self.counters)
        ready = joiner.feed(data, self.clock.monotonic())
        if joiner.tail:
            if len(self._tails) >= MAX_TAILS:
                self._tails.popitem(last=False)[1].abandon()
            self._tails[peer.key] = joiner
        return ready


read_settings = UdpInputSettings.read
create = UdpInput
