"""A hub's UDPSEC port: a socket around the hub's state machine."""

import logging
import socket
from dataclasses import dataclass
from typing import Any

from aismixer.config.endpoints import ListeningInput, host_and_port
from aismixer.core.frames import IngressFrame
from aismixer.health import reasons
from aismixer.health.condition import Reason
from aismixer.health.drops import Drop
from aismixer.ingress.datagram import DatagramInput, Sockaddr
from aismixer.ingress.input import InputContext
from aismixer.udpsec.wire import Refused

log = logging.getLogger(__name__)
_IP_PKTINFO = 8


@dataclass(frozen=True, kw_only=True)
class UdpsecInputSettings(ListeningInput):
    """An entry of `sec_inputs`."""

    kind = "udpsec"
    uses_key = True


@dataclass(slots=True)
class _Peer:
    sockaddr: Sockaddr
    key: str
    ip: str
    alias: str | None


class UdpsecInput(DatagramInput[UdpsecInputSettings, _Peer]):
    """Passes packets to the hub's state machine, and makes frames of the traffic in them."""

    def __init__(
        self, settings: UdpsecInputSettings, context: InputContext, listener: socket.socket
    ) -> None:
        super().__init__(settings, context, listener)
        # On a host with several addresses, a reply must come from the one that was dialled, or
        # the station's router drops it. So we ask the kernel for each packet's local address.
        self._dialled: list[tuple[int, int, bytes]] = []
        if settings.listen_ip == "0.0.0.0":
            listener.setsockopt(socket.IPPROTO_IP, _IP_PKTINFO, 1)
            self.receive = self._receive_with_address
        elif settings.listen_ip == "::":
            listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, 1)
            self.receive = self._receive_with_address

    def new_peer(self, sockaddr: Sockaddr, ip: str) -> _Peer:
        return _Peer(sockaddr, host_and_port(ip, sockaddr[1]), ip, self.alias_of(ip))

    def accept(self, data: bytes, peer: _Peer) -> IngressFrame | None:
        stations, now = self.context.stations, self.clock.monotonic()
        assert stations, "a secure input runs only with its stations"
        try:
            name, payload, reply, inputs, in_session, image = stations.hub.receive(
                data, peer.sockaddr, now, self.clock.time()
            )
        except Refused as refusal:
            stations.refused(refusal, peer.key, self.counters, now)
            self._reply(refusal.reply, peer)
            return None

        station = stations.known[name]
        if in_session:
            station.note_udpsec_packet(now)
        if payload is not None:
            return IngressFrame(payload, station.source_id, peer.key, peer.ip, peer.alias or name)
        if inputs is not None:
            station.inputs, station.image = inputs, image
        elif reply is None:
            self.counters.drop(Drop.NOT_AIS)
        elif in_session and station.address != peer.key:
            log.info("station %s has connected from %s", name, peer.key)
            station.address = peer.key
        self._reply(reply, peer)
        return None

    def why_quiet(self) -> Reason:
        return reasons.NO_STATION_SENDING

    def _receive_with_address(self, size: int) -> tuple[bytes, Any]:
        data, self._dialled, _, sockaddr = self.listener.recvmsg(size, 64)
        return data, sockaddr

    def _reply(self, reply: bytes | None, peer: _Peer) -> None:
        if reply is None:
            return
        # Keep the address, but blank the interface so that routing picks the way back.
        source = [
            (
                level,
                kind,
                bytes(4) + info[4:] if level == socket.IPPROTO_IP else info[:16] + bytes(4),
            )
            for level, kind, info in self._dialled
        ]
        try:
            self.listener.sendmsg([reply], source, 0, peer.sockaddr)
        except OSError:
            self.counters.drop(Drop.REPLY_FAILED)


read_settings = UdpsecInputSettings.read
create = UdpsecInput
