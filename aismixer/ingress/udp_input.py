"""Makes frames of plain UDP datagrams."""

import re
import socket
from collections import OrderedDict
from dataclasses import dataclass

from aismixer.config.endpoints import host_and_port
from aismixer.config.inputs import UdpInputSettings
from aismixer.core.frames import IngressFrame, Peer, new_tuple
from aismixer.health import reasons
from aismixer.health.condition import Reason
from aismixer.health.meter import WINDOW
from aismixer.ingress.datagram import DatagramInput, Sockaddr
from aismixer.ingress.fan_in import BATCH_BYTES, BATCH_FRAMES
from aismixer.ingress.input import InputContext
from aismixer.net.sockets import is_loopback
from aismixer.nmea.joiner import AIS_ONLY, ALL_NMEA, Joiner
from aismixer.nmea.status_sentence import parse_status
from aismixer.nmea.tags import IEC_450_HEADER

MAX_TAILS = 4096
_LATER_FRAGMENT = re.compile(rb"VD[MO],[2-9],[2-9],")
_SAME_BURST = 1.0


@dataclass(slots=True)
class _Peer:
    identity: Peer
    key: str
    ip: str
    is_local: bool
    is_new: bool = True


class UdpInput(DatagramInput[UdpInputSettings, _Peer]):
    """Makes a frame of each datagram, and takes in the reports of feeders on this machine."""

    def __init__(
        self, settings: UdpInputSettings, context: InputContext, listener: socket.socket
    ) -> None:
        super().__init__(settings, context, listener)
        # Only peers with an unfinished sentence, the longest silent first.
        self._tails: OrderedDict[str, Joiner] = OrderedDict()
        self._last_new_peer: tuple[float, _Peer] | None = None
        self._port_hopper: tuple[float, str] | None = None

    def new_peer(self, sockaddr: Sockaddr, ip: str) -> _Peer:
        alias = self.alias_of(ip)
        sender = ip if self.settings.peers == "by_address" else host_and_port(ip, sockaddr[1])
        # One socket may send the same fragments to two of our inputs, which must not mix them.
        key = f"{sender}>{self.settings.address}"
        return _Peer((f"udp:{alias or ip}", key, ip, alias), key, ip, is_loopback(ip))

    def read_batch(self) -> bool:
        """Queue one batch, and tell whether more datagrams may be waiting.

        If the compiled engine has read it, and it has only whole lines from known peers, it skips
        `accept` and goes to the engine still packed.
        """
        if self.context.receiver is None:
            return super().read_batch()
        read = self.context.receiver.receive(self.listener)
        usual = [
            peer.identity
            for peer in map(self.peers.get, read.senders)
            if peer and peer.key not in self._tails
        ]
        if read.are_whole_lines and len(usual) == len(read.senders) and read.size <= BATCH_BYTES:
            self.put(read.as_frames(usual), read.number, read.size)
        else:
            self.take(read.one_by_one())
        return read.number == BATCH_FRAMES

    def accept(self, data: bytes, peer: _Peer) -> IngressFrame | None:
        if peer.is_new:
            self._look_for_port_hopping(data, peer)
        if peer.is_local and data[:1] == b"$" and (report := parse_status(data)):
            self.context.feeders.hear(report, self.counters, self.clock.monotonic())
            return None
        if data[-1:] != b"\n" or peer.key in self._tails:
            data = self._join(data, peer)
            if not data.strip():
                return None
        return new_tuple(IngressFrame, (data, *peer.identity))

    def reconfigured(self) -> None:
        super().reconfigured()
        self._port_hopper = None

    def tick(self, now: float) -> None:
        super().tick(now)
        while self._tails:
            oldest = next(iter(self._tails.values()))
            oldest.expire(now)
            if oldest.tail:
                break
            self._tails.popitem(last=False)

    def loss(self, now: float) -> Reason | None:
        if self._port_hopper and now - self._port_hopper[0] < WINDOW:
            return self.recent_drops.lost() or reasons.port_hopping(self._port_hopper[1])
        return super().loss(now)

    def _look_for_port_hopping(self, data: bytes, peer: _Peer) -> None:
        """Detect a sender that uses a new source port for each line, as a shell loop does.

        The sign is a new port whose first datagram is a later fragment of a message.
        """
        now, previous = self.clock.monotonic(), self._last_new_peer
        peer.is_new, self._last_new_peer = False, (now, peer)
        if previous is None or now - previous[0] >= _SAME_BURST:
            return
        is_other_port = previous[1].ip == peer.ip and previous[1].key != peer.key
        if is_other_port and data.count(b"!") == 1 and _LATER_FRAGMENT.search(data):
            self._port_hopper = now, peer.ip

    def _join(self, data: bytes, peer: _Peer) -> bytes:
        if data.startswith(IEC_450_HEADER):  # That standard never splits a sentence.
            return data
        grammar = ALL_NMEA if self.context.passes_other_nmea else AIS_ONLY
        joiner = self._tails.pop(peer.key, None) or Joiner(self.counters, grammar)
        ready = joiner.feed(data, self.clock.monotonic())
        if joiner.tail:
            if len(self._tails) >= self.context.share_of(MAX_TAILS):
                self._tails.popitem(last=False)[1].abandon()
            self._tails[peer.key] = joiner
        return ready
