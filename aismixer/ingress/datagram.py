"""What the inputs that read a UDP socket share: batches, the peer table and kernel drops."""

import asyncio
import socket
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from aismixer.config.endpoints import ListeningInput
from aismixer.core.frames import IngressFrame
from aismixer.health.drops import Drop
from aismixer.ingress.fan_in import BATCH_BYTES, BATCH_FRAMES, InputQueue
from aismixer.ingress.input import Input, InputContext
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
S = TypeVar("S", bound=ListeningInput)
Peer = TypeVar("Peer")


class DatagramInput(Input[S], Generic[S, Peer]):
    """Reads a UDP socket. It remembers each allowed peer, so a datagram costs one look-up."""

    listener: socket.socket

    def __init__(self, settings: S, context: InputContext, listener: socket.socket) -> None:
        super().__init__(settings, context)
        self.listener = listener
        self.receive: Callable[[int], tuple[bytes, Any]] = listener.recvfrom
        self._queue = InputQueue(self.counters)
        self._peers: OrderedDict[Sockaddr, Peer] = OrderedDict()
        self._kernel_drops = 0
        self._poll: asyncio.TimerHandle | None = None

    def new_peer(self, sockaddr: Sockaddr, ip: str) -> Peer:
        """The record to keep for a peer that `allow_from` admits."""
        raise NotImplementedError

    def accept(self, data: bytes, peer: Peer) -> IngressFrame | None:
        """The frame that a datagram carries, if it carries one."""
        raise NotImplementedError

    async def run(self) -> None:
        self._listen()
        await self.callbacks.failure()

    def reconfigured(self) -> None:
        self._peers.clear()

    def tick(self, now: float) -> None:
        _, dropped = kernel_queue(self.listener)
        self.counters.drop(Drop.KERNEL, (dropped - self._kernel_drops) % 2**32)
        self._kernel_drops = dropped

    def stop_arrivals(self) -> None:
        """Connect the socket to itself. It keeps its queue, and a successor gets the rest."""
        with suppress(OSError):
            self.listener.connect(self.listener.getsockname())

    def read_remaining(self) -> bool:
        return self._read_batch()

    def replace_listener(self, listener: socket.socket) -> None:
        """Close the socket, and read from this one instead."""
        self._stop_listening()
        self.listener.close()
        self.listener, self.receive, self._kernel_drops = listener, listener.recvfrom, 0
        self._listen()

    def close(self) -> None:
        self._stop_listening()
        super().close()

    def _stop_listening(self) -> None:
        if self._poll:
            self._poll.cancel()
        self.callbacks.forget(self.listener.fileno())

    def _listen(self) -> None:
        self._poll = None
        self.callbacks.when_readable(self.listener.fileno(), self._read)

    def _read(self) -> None:
        totals, more = self.counters.totals, True
        before = totals["datagrams"]
        for _ in range(_BATCHES_A_WAKE):
            more = more and self._queue.has_room() and self._read_batch()
        self.context.fan_in.flush()
        if totals["datagrams"] - before >= _BUSY and not (more or self._queue.batches):
            self.callbacks.forget(self.listener.fileno())
            self._poll = self.callbacks.loop.call_later(
                _POLL_INTERVAL, self.callbacks.call, self._read
            )
        elif self._poll:
            self._listen()

    def _read_batch(self) -> bool:
        """Queue one batch, and tell whether more datagrams may be waiting."""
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
        self.counters.totals["datagrams"] += count
        self.counters.totals["bytes"] += size
        self.context.fan_in.put(self._queue, frames)
        return more

    def _admit(self, sockaddr: Sockaddr) -> Peer | None:
        ip = peer_ip(sockaddr)
        if not is_allowed(ip, self.settings.allow_from):
            self.deny(ip)
            return None
        if len(self._peers) >= self.context.share_of(MAX_PEERS):
            self._peers.popitem(last=False)
        peer = self._peers[sockaddr] = self.new_peer(sockaddr, ip)
        return peer
