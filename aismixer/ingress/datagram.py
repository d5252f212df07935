"""What the inputs that read a UDP socket share: batches, the peer table and kernel drops."""

import asyncio
import socket
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import repeat
from typing import Any, Generic, TypeVar

from aismixer.config.endpoints import ListeningInput
from aismixer.core.frames import Frames, IngressFrame
from aismixer.health.drops import Drop
from aismixer.ingress.fan_in import BATCH_BYTES, BATCH_FRAMES, InputQueue
from aismixer.ingress.input import Input, InputContext
from aismixer.net.access import is_allowed
from aismixer.net.sockets import MAX_DATAGRAM, RECEIVE_BUFFER, kernel_queue, peer_ip

MAX_PEERS = 8192
# Reading is cheaper than processing. Reading ahead moves a burst out of a small kernel buffer.
_BATCHES_A_WAKE = 2
# Waking up costs more than a datagram does. While each wake-up finds several, we poll instead, as
# network cards do. That adds a few milliseconds under load, and nothing to sparse traffic.
_BUSY = 4
_BUSY_RATE = 1500
_POLL_INTERVAL = 0.008
# This is for heavy traffic, and for a kernel buffer that holds only a few hundred datagrams.
_SHORT_POLL_INTERVAL = 0.002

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
        self.peers: OrderedDict[Sockaddr, Peer] = OrderedDict()
        self._kernel_drops = 0
        self._interval = _SHORT_POLL_INTERVAL
        buffer = listener.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)
        self._has_large_buffer = buffer >= RECEIVE_BUFFER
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
        self.peers.clear()

    def tick(self, now: float) -> None:
        _, dropped = kernel_queue(self.listener)
        self.counters.drop(Drop.KERNEL, (dropped - self._kernel_drops) % 2**32)
        self._kernel_drops = dropped

    def stop_arrivals(self) -> None:
        """Connect the socket to itself. It keeps its queue, and a successor gets the rest."""
        with suppress(OSError):
            self.listener.connect(self.listener.getsockname())

    def read_remaining(self) -> bool:
        return self.read_batch()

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
            more = more and self._queue.has_room() and self.read_batch()
        self.context.fan_in.flush()
        found = totals["datagrams"] - before
        is_busy = found >= (_BUSY_RATE * self._interval if self._poll else _BUSY)
        if is_busy and not (more or self._queue.batches):
            self._interval = self._next_interval(found)
            self.callbacks.forget(self.listener.fileno())
            self._poll = self.callbacks.loop.call_later(
                self._interval, self.callbacks.call, self._read
            )
        elif self._poll:
            self._listen()

    def _next_interval(self, found: int) -> float:
        """The next poll interval: long enough to fill most of a batch at the rate just seen."""
        if not (self._poll and self._has_large_buffer):
            return _SHORT_POLL_INTERVAL
        wanted = self._interval * 0.75 * BATCH_FRAMES / found
        return min(_POLL_INTERVAL, max(_SHORT_POLL_INTERVAL, wanted))

    def read_batch(self) -> bool:
        """Queue one batch, and tell whether more datagrams may be waiting."""
        return self.take(self._waiting()) == BATCH_FRAMES

    def _waiting(self) -> Iterator[tuple[bytes, Sockaddr]]:
        """Yield the waiting datagrams lazily.

        A subclass's `receive` may save details of a datagram for `accept`, so each must be accepted
        before the next is read.
        """
        with suppress(OSError):
            yield from map(self.receive, repeat(MAX_DATAGRAM, BATCH_FRAMES))

    def take(self, datagrams: Iterable[tuple[bytes, Sockaddr]]) -> int:
        """Queue the datagrams as frames, and return how many there were.

        Large datagrams are split over several batches, so that no batch holds up the loop for long.
        """
        peers, accept = self.peers, self.accept
        frames: list[IngressFrame] = []
        count, size, batch_end = 0, 0, BATCH_BYTES
        for data, sockaddr in datagrams:
            count += 1
            size += len(data)
            peer = peers.get(sockaddr) or self._admit(sockaddr)
            if peer and (frame := accept(data, peer)):
                frames.append(frame)
            if size >= batch_end:
                self.context.fan_in.put(self._queue, frames)
                frames, batch_end = [], size + BATCH_BYTES
        self.put(frames, count, size)
        return count

    def put(self, frames: Frames, datagrams: int, size: int) -> None:
        self.counters.totals["datagrams"] += datagrams
        self.counters.totals["bytes"] += size
        self.context.fan_in.put(self._queue, frames)

    def _admit(self, sockaddr: Sockaddr) -> Peer | None:
        ip = peer_ip(sockaddr)
        if not is_allowed(ip, self.settings.allow_from):
            self.deny(ip)
            return None
        if len(self.peers) >= self.context.share_of(MAX_PEERS):
            self.peers.popitem(last=False)
        peer = self.peers[sockaddr] = self.new_peer(sockaddr, ip)
        return peer
