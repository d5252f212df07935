"""TCP inputs: a network receiver that we dial, or senders that dial us."""

import asyncio
import socket
from collections.abc import Callable
from dataclasses import dataclass

from aismixer.config.dialled_stream import DialledStream, refuse_dialling_keys
from aismixer.config.document import Node
from aismixer.config.endpoints import Endpoint, InputSettings, ListeningInput
from aismixer.core.frames import IngressFrame
from aismixer.health import reasons
from aismixer.health.condition import Condition, Reason, State
from aismixer.health.drops import Drop, DropClass
from aismixer.health.meter import WINDOW
from aismixer.ingress.echo_mask import EchoMask
from aismixer.ingress.fan_in import InputQueue
from aismixer.ingress.input import Input, InputContext
from aismixer.net import tcp
from aismixer.net.clients import ClientTable
from aismixer.net.dialler import Dialler
from aismixer.net.listener import Accepted, TcpListener
from aismixer.net.sockets import Address, peer_ip
from aismixer.net.stream_opener import StreamOpener
from aismixer.net.tls import TlsLayer
from aismixer.nmea.lines import LineSplitter
from aismixer.nmea.sentence import ANY_SENTENCE

_READ_SIZE = 4096
BANNER_TIME = 5.0
"""A source may begin with a banner, so what it sends is not judged for this many seconds."""


@dataclass(frozen=True, kw_only=True)
class TcpDialSettings(InputSettings, DialledStream):
    """An entry of `tcp_inputs` that has `host` and `port`."""

    kind = "tcp"


@dataclass(frozen=True, kw_only=True)
class TcpListenSettings(ListeningInput):
    """An entry of `tcp_inputs` that has `listen_ip` and `listen_port`."""

    kind = "tcp"
    protocol = "tcp"


class _Stream:
    """One connection. It has a queue of its own, so that the senders to one port take turns."""

    def __init__(
        self,
        owner: Input[InputSettings],
        sock: socket.socket,
        ip: str,
        on_end: Callable[[OSError], object],
        tls: TlsLayer | None = None,
        mask: EchoMask | None = None,
    ) -> None:
        self.opened_at = self._silent_since = owner.clock.monotonic()
        self.has_sent_anything = self.has_sent_nmea = False
        self.has_sent_ais = False
        """Whether it has sent anything that may be an AIS sentence."""
        self._owner, self._sock, self._ip, self._on_end = owner, sock, ip, on_end
        self._stream, self._mask = tls or sock, mask
        owner.counters.totals["connections"] += 1
        # Fragments must not be joined across a reconnection, so each connection is a new peer.
        self._key = f"{id(owner)}/{owner.counters.totals['connections']}"
        self._lines = LineSplitter(owner.counters)
        self._queue = InputQueue(owner.counters)
        owner.callbacks.when_readable(sock.fileno(), self._read_if_served)

    def is_idle(self) -> bool:
        return self._owner.clock.monotonic() - self._silent_since >= WINDOW

    def close(self) -> None:
        self._owner.callbacks.forget(self._sock.fileno())
        self._stream.close()

    def read(self) -> bool:
        """Read once, and tell whether more may be waiting."""
        if self._sock.fileno() < 0:
            return False
        try:
            data = self._stream.recv(_READ_SIZE)
            if not data:
                raise ConnectionError(tcp.CLOSED)
        except BlockingIOError:
            return False
        except OSError as error:
            self._hand_on(self._lines.finish())
            self.close()
            self._on_end(error)
            return False
        self._owner.counters.totals["bytes"] += len(data)
        self.has_sent_anything = True
        if b"!" in data:
            self.has_sent_ais, self._silent_since = True, self._owner.clock.monotonic()
        self._hand_on(self._lines.feed(data))
        return True

    def _read_if_served(self) -> None:
        if not self._queue.batches:
            self.read()

    def _hand_on(self, lines: list[bytes]) -> None:
        if self._mask:
            lines = [self._mask.apply(line) for line in lines]
        if not self.has_sent_nmea:
            self.has_sent_nmea = any(map(ANY_SENTENCE.search, lines))
        fan_in, ip = self._owner.context.fan_in, self._ip
        alias = self._owner.alias_of(ip)
        source = f"tcp:{alias or ip}"
        fan_in.put(
            self._queue, [IngressFrame(line, source, self._key, ip, alias) for line in lines]
        )
        fan_in.flush()


class TcpDialInput(Input[TcpDialSettings]):
    """Dials a receiver or a feed, greets it if need be, and reads lines from it."""

    def __init__(self, settings: TcpDialSettings, context: InputContext) -> None:
        super().__init__(settings, context)
        self._dialler = Dialler(self)
        self._opener = StreamOpener(settings, self._dialler, self.clock)
        self._mask = EchoMask(settings.greeting_file) if settings.greeting_file else None
        self._no_ais = reasons.connected_but_no_ais(has_greeting=bool(settings.first_line))
        self._stream: _Stream | None = None

    async def run(self) -> None:
        await self.callbacks.run_with(self._dialler.run(self._session))

    def tick(self, now: float) -> None:
        self._dialler.tick()

    def assess(self, now: float) -> Condition:
        if unconnected := self._dialler.unless_connected():
            return self._with_likely_fix(unconnected)
        condition = super().assess(now)
        if self._stream is None or condition.reason != self.why_quiet():
            return condition
        if now - self._stream.opened_at < BANNER_TIME:
            return condition._replace(loss=None)
        if self._sends_no_nmea(self._stream):
            return condition._replace(reason=self._no_ais, loss=self._no_ais)
        return condition

    def read_remaining(self) -> bool:
        return self._stream is not None and self._stream.read()

    def why_quiet(self) -> Reason:
        return reasons.CONNECTED_RECEIVER_HEARS_NO_SHIPS

    def close(self) -> None:
        if self._stream:
            self._stream.close()

    def _sends_no_nmea(self, stream: _Stream) -> bool:
        """Whether it has sent only other things, either lately or ever since we connected."""
        if stream.has_sent_nmea:
            return self.recent_drops.of_class(*DropClass).keys() == {Drop.NOT_AIS}
        return stream.has_sent_anything

    def _with_likely_fix(self, condition: Condition) -> Condition:
        """Suggest checking the greeting if the feed sent only text and then hung up."""
        stream, reason = self._stream, condition.reason
        was_refused = stream and stream.has_sent_anything and not stream.has_sent_nmea
        if was_refused and self._dialler.peer_hung_up:
            return condition._replace(reason=reason._replace(fix=self._no_ais.fix))
        return condition

    async def _session(self, address: Address) -> None:
        sock, tls = await self._opener.open(address)
        ended: asyncio.Queue[OSError] = asyncio.Queue(1)
        ip = peer_ip(address.sockaddr)
        self._stream = _Stream(self, sock, ip, ended.put_nowait, tls, self._mask)
        self._dialler.established(sock)
        raise await ended.get()


class TcpListenInput(Input[TcpListenSettings]):
    """Accepts senders, and reads lines from each.

    When the port is full, a new connection evicts one that has been silent for a minute, starting
    with those that have never sent AIS. Failing that, it evicts a newer one that has never sent
    AIS.
    """

    def __init__(
        self, settings: TcpListenSettings, context: InputContext, listener: socket.socket
    ) -> None:
        super().__init__(settings, context)
        self._port = TcpListener(self, listener, self._admit, self.deny)
        self._streams = ClientTable(
            _Stream.close,
            [
                lambda each: each.is_idle() and not each.has_sent_ais,
                _Stream.is_idle,
                lambda each: not each.has_sent_ais,
            ],
        )

    async def run(self) -> None:
        await self.callbacks.run_with(self._port.run())

    def reconfigured(self) -> None:
        self._streams.enforce(self.settings.allow_from)

    def assess(self, now: float) -> Condition:
        condition = super().assess(now)
        if condition.state is State.RECEIVING and not self._streams:
            condition = Condition(State.QUIET, reasons.NO_SENDER)
        return self._port.fault(now) or condition

    def why_quiet(self) -> Reason:
        count = len(self._streams)
        return reasons.senders_hear_no_ships(count) if count else reasons.NO_SENDER

    def read_remaining(self) -> bool:
        had_more = [self._port.accept_waiting(), *(stream.read() for stream in self._streams)]
        return any(had_more)

    def close(self) -> None:
        self._port.close()
        for stream in self._streams:
            stream.close()

    def _admit(self, client: Accepted) -> None:
        if not self._streams.make_room():
            self.counters.drop(Drop.TOO_MANY_CLIENTS)
            client.sock.close()
            return
        stream: _Stream = _Stream(
            self, client.sock, client.ip, lambda _: self._streams.remove(stream)
        )
        self._streams.add(stream, client.ip)


def read_settings(node: Node) -> Endpoint:
    keys = node.entries().keys()
    dials, listens = keys & {"host", "port"}, keys & {"listen_ip", "listen_port"}
    if dials and listens:
        node.refuse(
            "a TCP input cannot both dial and listen; keep host and port, or the listen keys"
        )
    if not listens:
        return TcpDialSettings.read(node)
    refuse_dialling_keys(node)
    return TcpListenSettings.read(node)


def create(
    settings: TcpDialSettings | TcpListenSettings, context: InputContext, *listener: socket.socket
) -> Input[InputSettings]:
    if isinstance(settings, TcpListenSettings):
        return TcpListenInput(settings, context, *listener)
    return TcpDialInput(settings, context)
