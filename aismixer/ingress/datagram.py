"""What the inputs that read a UDP socket share: batches, the peer table and kernel drops."""

import asyncio
import socket
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from aismixer.config.endpoints import Listening
from aismixer.core.frames import IngressFrame
from aismixer.ingress.fan_in import BATCH_BYTES, BATCH_FRAMES, Lane
from aismixer.ingress.input import Input, Intake
from aismixer.net.access import is_allowed
from aismixer.net.sockets import MAX_DATAGRAM, kernel_queue, peer_ip

MAX_PEERS = 8192
# Reading is cheaper than processing. Reading ahead moves a burst out of a small kernel buffer.
_BATCHES_A_WAKE = 4
# Waking up costs more than a datagram does. While each wake-up finds several, we poll instead, as
# network cards do. That adds a few milliseconds under load, and nothing to sparse traffic.
_BUSY = 4
_POLL_INTERVAL = 0.003

Sockaddr = tuple[Any, ...]
Peer = TypeVar("Peer")


class DatagramInput(Input[Listening], Generic[Peer]):
    """What is worked out for an allowed peer is kept, so that a datagram costs one look-up."""

    listener: socket.socket

    def __init__(self, settings: Listening, intake: Intake, listener: socket.socket) -> None:
        super().__init__(settings, intake)
        self.listener = listener
        self.receive: Callable[[int], tuple[bytes, Any]] = listener.recvfrom
        self._lane = Lane(self.tally)
        self._peers: OrderedDict[Sockaddr, Peer] = OrderedDict()
        self._kernel_drops = 0
        self._poll: asyncio.TimerHandle | None = None

    def new_peer(self, sockaddr: Sockaddr, ip: str) -> Peer:
        raise NotImplementedError

    def accept(self, data: bytes, peer: Peer) -> IngressFrame | None:
        raise NotImplementedError

    async def run(self) -> None:
        self._listen()
        await self.watch.failure()

    def reconfigured(self) -> None:
        self._peers.clear()

    def tick(self, now: float) -> None:
        _, dropped = kernel_queue(self.listener)
        self.tally.drop("kernel", (dropped - self._kernel_drops) % 2**32)
        self._kernel_drops = dropped

    def finish(self) -> None:
        for _ in range(256):  # Enough for a full kernel buffer, and an end under a flood.
            more = self._read_batch()
            self.intake.fan_in.drain()
            if not more:
                break

    def close(self) -> None:
        if self._poll:
            self._poll.cancel()
        self.watch.forget(self.listener.fileno())
        super().close()

    def _listen(self) -> None:
        self._poll = None
        self.watch.when_readable(self.listener.fileno(), self._read)

    def _read(self) -> None:
        totals, more = self.tally.totals, True
        before = totals["datagrams"]
        for _ in range(_BATCHES_A_WAKE):
            more = more and self._lane.has_room() and self._read_batch()
        self.intake.fan_in.flush()
        if totals["datagrams"] - before >= _BUSY and not (more or self._lane.batches):
            self.watch.forget(self.listener.fileno())
            self._poll = self.watch.loop.call_later(_POLL_INTERVAL, self.watch.call, self._read)
        elif self._poll:
            self._listen()

    def _read_batch(self) -> bool:
        """Gives whether more may be waiting."""
        receive, peers, accept = self.receive, self._peers, self.accept
        frames = []
        count = size = 0
        more = True
        while count < BATCH_FRAMES and size < BATCH_BYTES:
            try:
                data, sockaddr = receive(MAX_DATAGRAM)
            except OSError:
                more = False
                break
            count += 1
            size += len(data)
            peer = peers.get(sockaddr) or self._admit(sockaddr)
            if peer and (frame := accept(data, peer)):
                frames.append(frame)
        self.tally.totals["datagrams"] += count
        self.tally.totals["bytes"] += size
        self.intake.fan_in.put(self._lane, frames)
        return more

    def _admit(self, sockaddr: Sockaddr) -> Peer | None:
        ip = peer_ip(sockaddr)
        if not is_allowed(ip, self.settings.allow_from):
            self.deny(ip)
            return None
        if len(self._peers) >= MAX_PEERS:
            self._peers.popitem(last=False)
        peer = self._peers[sockaddr] = self.new_peer(sockaddr, ip)
        return peer
