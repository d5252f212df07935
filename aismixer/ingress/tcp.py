"""TCP: a network receiver that we dial, or senders that dial us."""

import asyncio
import socket
from collections.abc import Callable

from aismixer.config.endpoints import Endpoint
from aismixer.config.inputs import TcpDialSettings, TcpListenSettings
from aismixer.core.condition import Condition, State
from aismixer.core.frames import IngressFrame
from aismixer.core.lines import LineSplitter
from aismixer.core.text import counted
from aismixer.ingress.fan_in import Lane
from aismixer.ingress.input import Input, Intake
from aismixer.net import tcp
from aismixer.net.access import is_allowed
from aismixer.net.dialler import Dialler
from aismixer.net.door import Door
from aismixer.net.sockets import Address, peer_ip

_READ_SIZE = 4096


class _Stream:
    """One connection. It has a lane of its own, so that senders too take turns."""

    def __init__(
        self,
        owner: Input[Endpoint],
        sock: socket.socket,
        ip: str,
        on_end: Callable[[OSError], object],
    ) -> None:
        self.ip = ip
        self._owner, self._sock, self._on_end = owner, sock, on_end
        owner.tally.totals["connections"] += 1
        # Fragments must not meet across a reconnection, so each connection is another peer.
        self._key = f"{id(owner)}/{owner.tally.totals['connections']}"
        self._lines = LineSplitter(owner.tally)
        self._lane = Lane(owner.tally)
        owner.watch.when_readable(sock.fileno(), self._read)

    def close(self) -> None:
        self._owner.watch.forget(self._sock.fileno())
        self._sock.close()

    def _read(self) -> None:
        if self._lane.batches:
            return
        try:
            data = self._sock.recv(_READ_SIZE)
            if not data:
                raise ConnectionError(tcp.CLOSED)
        except BlockingIOError:
            return
        except OSError as error:
            self._queue(self._lines.finish())
            self.close()
            self._on_end(error)
            return
        self._owner.tally.totals["bytes"] += len(data)
        self._queue(self._lines.feed(data))

    def _queue(self, lines: list[bytes]) -> None:
        fan_in, alias = self._owner.intake.fan_in, self._owner.alias_of(self.ip)
        source = f"tcp:{alias or self.ip}"
        fan_in.put(self._lane, [IngressFrame(x, source, self._key, self.ip, alias) for x in lines])
        fan_in.flush()


class TcpDialInput(Input[TcpDialSettings]):
    def __init__(self, settings: TcpDialSettings, intake: Intake) -> None:
        super().__init__(settings, intake)
        self._dialler = Dialler(self)
        self._stream: _Stream | None = None

    async def run(self) -> None:
        await self.watch.beside(self._dialler.run(self._converse))

    def tick(self, now: float) -> None:
        self._dialler.tick()

    def assess(self, now: float) -> Condition:
        return self._dialler.unless_connected() or super().assess(now)

    def why_quiet(self) -> str:
        return "connected, and the receiver hears no ships"

    def close(self) -> None:
        if self._stream:
            self._stream.close()

    async def _converse(self, address: Address) -> None:
        sock = await self._dialler.connect(address)
        ended: asyncio.Queue[OSError] = asyncio.Queue(1)
        self._stream = _Stream(self, sock, peer_ip(address.sockaddr), ended.put_nowait)
        self._dialler.established(sock)
        raise await ended.get()


class TcpListenInput(Input[TcpListenSettings]):
    def __init__(
        self, settings: TcpListenSettings, intake: Intake, listener: socket.socket
    ) -> None:
        super().__init__(settings, intake)
        self._door = Door(self, listener, self._admit, self.deny)
        self._streams: dict[socket.socket, _Stream] = {}

    async def run(self) -> None:
        await self.watch.beside(self._door.run())

    def reconfigured(self) -> None:
        for sock, stream in list(self._streams.items()):
            if not is_allowed(stream.ip, self.settings.allow_from):
                self._streams.pop(sock).close()

    def assess(self, now: float) -> Condition:
        if self.meter.is_active(now) and not self._streams:
            return self._door.fault(now) or Condition(State.QUIET, self.why_quiet())
        return self._door.fault(now) or super().assess(now)

    def why_quiet(self) -> str:
        if self._streams:
            return f"{counted(len(self._streams), 'sender')} connected, hearing no ships"
        return "no sender is connected"

    def close(self) -> None:
        self._door.close()
        for stream in self._streams.values():
            stream.close()

    def _admit(self, sock: socket.socket, ip: str, _: str) -> None:
        if len(self._streams) >= tcp.MAX_CLIENTS:
            self.tally.drop("too_many_clients")
            sock.close()
        else:
            self._streams[sock] = _Stream(self, sock, ip, lambda _: self._streams.pop(sock))
