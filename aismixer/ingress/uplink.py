"""A hub's uplink port: it admits stations, and shares out the room for their backlogs."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from aismixer.config.endpoints import ListeningInput
from aismixer.health import reasons
from aismixer.health.condition import Condition, Reason
from aismixer.health.drops import Drop, DropClass
from aismixer.ingress.input import Input, InputContext
from aismixer.ingress.intake import Intake
from aismixer.ingress.stations import Stations
from aismixer.ingress.uplink_connection import Connection
from aismixer.ingress.uplink_strangers import MAX_STRANGERS, Strangers
from aismixer.net.access import is_allowed
from aismixer.net.listener import Accepted, TcpListener
from aismixer.net.pinned_tls import hub_context
from aismixer.net.sockets import allow_many_sockets
from aismixer.net.threads import in_thread
from aismixer.net.tls_stream import TlsStream
from aismixer.udpsec.wire import Refused
from aismixer.uplink.grants import Grants
from aismixer.uplink.packing import ProtocolError

log = logging.getLogger(__name__)

MAX_CONNECTIONS_A_STATION = 4
"""A mixer and its feeders may share one name."""
SETTLE_TIME = 2.0
_POLL = 0.02
_KEYS_POLL = 0.25


@dataclass(frozen=True, kw_only=True)
class UplinkInputSettings(ListeningInput):
    """An entry of `uplink_inputs`."""

    kind = "uplink"
    protocol = "tcp"
    uses_key = True


class UplinkInput(Input[UplinkInputSettings]):
    """Each connection has a task. All of them are answered at the tick, if not before."""

    has_finishing = True

    def __init__(
        self, settings: UplinkInputSettings, context: InputContext, listener: socket.socket
    ) -> None:
        super().__init__(settings, context)
        self._socket, self._port = listener, TcpListener(self, listener, self._admit, self.deny)
        self._tasks = asyncio.TaskGroup()
        self._tls: ssl.SSLContext
        self._trusted: tuple[bytes, Mapping[str, bytes]] | None = None
        self._strangers = Strangers(self._put_out)
        self._connected: dict[str, list[Connection]] = {}
        self._grants: Grants[Connection] = Grants()
        self._offered = asyncio.Event()
        self._is_stopping = False

    async def run(self) -> None:
        allow_many_sockets()
        self._socket.listen(2 * MAX_STRANGERS)
        await self._follow_keys()
        async with self._tasks:
            self._tasks.create_task(self._follow_keys_forever())
            self._tasks.create_task(self._grant_forever())
            await self._port.run()

    def reconfigured(self) -> None:
        for connection in self._connections():
            if not is_allowed(connection.ip, self.settings.allow_from):
                connection.stream.close()

    def tick(self, now: float) -> None:
        for connection in self._connections():
            connection.count_bytes()
            connection.alias = self.alias_of(connection.ip)
            if self._stations.known.get(connection.hello.station) is not connection.station:
                connection.refuse(Drop.UNKNOWN_STATION)
            elif now >= connection.session.overdue_at:
                connection.stream.close()
            else:
                connection.answer()

    def assess(self, now: float) -> Condition:
        return self._port.fault(now) or super().assess(now)

    def why_quiet(self) -> Reason:
        return reasons.NO_STATION_SENDING

    def why_unusable(self) -> Reason | None:
        """A refusal shows on its station's row, or in the log if the peer is a stranger."""
        is_denying = Drop.DENIED in self.recent_drops.of_class(DropClass.INTENDED)
        return super().why_unusable() if is_denying else None

    async def finish(self) -> None:
        """Acknowledge all that has been taken, so that no station has to send it again."""
        self._is_stopping = True
        for connection in self._connections():
            connection.is_paused = connection.session.is_leaving = True
        self._intake.make_safe()
        deadline = self.clock.monotonic() + SETTLE_TIME
        while self.clock.monotonic() < deadline:
            for connection in self._connections():
                connection.answer()
            if not any(each.session.owes_acknowledgements for each in self._connections()):
                break
            await asyncio.sleep(_POLL)

    def close(self) -> None:
        self._port.close()

    @property
    def _stations(self) -> Stations:
        assert self.context.stations, "an uplink input runs only with its stations"
        return self.context.stations

    @property
    def _intake(self) -> Intake:
        assert self.context.intake, "an uplink input runs only with an intake"
        return self.context.intake

    def _connections(self) -> Iterator[Connection]:
        return (each for connections in self._connected.values() for each in connections)

    async def _follow_keys(self) -> None:
        """A key that has been revoked is refused even before this has caught up."""
        private_key, keys = wanted = self._stations.private_key, self._stations.keys
        if wanted != self._trusted:
            self._tls = await in_thread(lambda: hub_context(private_key, keys.values()))
            self._trusted = wanted

    async def _follow_keys_forever(self) -> None:
        while True:
            await asyncio.sleep(_KEYS_POLL)
            await self._follow_keys()

    async def _grant_forever(self) -> None:
        while True:
            if self._intake.has_room_for_backlog() and not self._is_stopping:
                for connection in self._grants.grant(self.clock.monotonic()):
                    connection.session.ready()
                    connection.answer()
            self._offered.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL if self._grants.has_offers else None):
                    await self._offered.wait()

    def _admit(self, client: Accepted) -> None:
        if self._is_stopping:
            client.sock.close()
            return
        with suppress(OSError):  # It has gone again already.
            stream = TlsStream(client.sock, self._tls)
            connection = Connection(client, stream, self.clock, self._intake, self.counters)
            connection.alias = self.alias_of(client.ip)
            self._strangers.add(connection, client.ip)
            task = self._tasks.create_task(self._attend(connection))
            task.add_done_callback(lambda _: stream.close())

    def _put_out(self, stranger: Connection) -> None:
        self.counters.drop(Drop.HELLO_FLOOD)
        stranger.stream.close()

    async def _attend(self, connection: Connection) -> None:
        try:
            await connection.greet(self._stations)
        except (OSError, ProtocolError, Refused) as error:
            self._strangers.remove(connection)
            self._note_refusal(error, connection)
            return
        self._strangers.remove(connection, is_station=True)
        connection.is_paused = self._is_stopping
        self._join(connection)
        try:
            await connection.serve(self._grants, self._offered)
        except OSError:
            pass  # The station's row will say so, if it stays away.
        except ProtocolError as error:
            connection.refuse(Drop.BAD_MESSAGE, str(error))
            name = connection.hello.station
            self._note_refusal(Refused(Drop.BAD_MESSAGE, str(error), name), connection)
        finally:
            self._part(connection)

    def _join(self, connection: Connection) -> None:
        """A process that connects again has given up its last connection, known to us or not."""
        station, hello = connection.station, connection.hello
        others = self._connected.setdefault(hello.station, [])
        for position, other in enumerate(reversed(others), 1):
            if other.hello.stream == hello.stream or position >= MAX_CONNECTIONS_A_STATION:
                other.stream.close()
        others.append(connection)
        self.counters.totals["connections"] += 1
        station.counters.parent = self.counters
        if station.address.rpartition(":")[0] != connection.address.rpartition(":")[0]:
            log.info("station %s has connected from %s", hello.station, connection.address)
        station.address = connection.address

    def _part(self, connection: Connection) -> None:
        connection.count_bytes()
        self._grants.forget(connection)
        name = connection.hello.station
        self._connected[name].remove(connection)
        if not self._connected[name]:
            del self._connected[name]
            connection.station.note_gone(self.clock.monotonic())

    def _note_refusal(self, error: Exception, connection: Connection) -> None:
        """A peer that only connects and leaves, as a port scan or a load balancer does, is none."""
        if isinstance(error, ssl.SSLCertVerificationError):
            error = Refused(Drop.UNKNOWN_STATION, "its key is not authorised")
        if isinstance(error, Refused):
            now = self.clock.monotonic()
            self._stations.refused(error, connection.address, self.counters, now, "a connection")
        else:
            self.counters.totals["handshakes_failed"] += 1


read_settings = UplinkInputSettings.read
create = UplinkInput
