"""Plain UDP."""

import socket
import time
from collections import OrderedDict
from dataclasses import dataclass

from aismixer.config.endpoints import Listening, host_and_port
from aismixer.core.frames import IngressFrame, build
from aismixer.core.reports import parse_sentence
from aismixer.core.stitcher import Stitcher
from aismixer.ingress.datagram import DatagramInput, Sockaddr
from aismixer.ingress.input import Intake
from aismixer.net.sockets import is_loopback

MAX_TAILS = 4096


@dataclass(slots=True)
class _Peer:
    source_id: str
    key: str
    ip: str
    alias: str | None
    is_local: bool


class UdpInput(DatagramInput[_Peer]):
    def __init__(self, settings: Listening, intake: Intake, listener: socket.socket) -> None:
        super().__init__(settings, intake, listener)
        # Only peers with an unfinished sentence, the longest silent first.
        self._tails: OrderedDict[str, Stitcher] = OrderedDict()

    def new_peer(self, sockaddr: Sockaddr, ip: str) -> _Peer:
        alias = self.alias_of(ip)
        # One socket may send the same fragments to two of our inputs, which must not mix them.
        key = f"{host_and_port(ip, sockaddr[1])}>{self.settings.address}"
        return _Peer(f"udp:{alias or ip}", key, ip, alias, is_loopback(ip))

    def accept(self, data: bytes, peer: _Peer) -> IngressFrame | None:
        if peer.is_local and data[:1] == b"$" and (report := parse_sentence(data)):
            self.intake.feeders.hear(report, self.tally, time.monotonic())
            return None
        if data[-1:] != b"\n" or peer.key in self._tails:
            data = self._stitch(data, peer)
            if not data.strip():
                return None
        return build(IngressFrame, (data, peer.source_id, peer.key, peer.ip, peer.alias))

    def tick(self, now: float) -> None:
        super().tick(now)
        while self._tails:
            oldest = next(iter(self._tails.values()))
            oldest.expire(now)
            if oldest.tail:
                break
            self._tails.popitem(last=False)

    def _stitch(self, data: bytes, peer: _Peer) -> bytes:
        stitcher = self._tails.pop(peer.key, None) or Stitcher(self.tally)
        ready = stitcher.feed(data, time.monotonic())
        if stitcher.tail:
            if len(self._tails) >= MAX_TAILS:
                self._tails.popitem(last=False)[1].abandon()
            self._tails[peer.key] = stitcher
        return ready
