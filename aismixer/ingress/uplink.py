"""A hub's uplink port: it admits stations, and shares out the room for their backlogs."""

import asyncio
import logging
import math
import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from aismixer.config.endpoints import ListeningInput
from aismixer.health import reasons, uplink_reasons
from aismixer.health.condition import Condition, Reason, State
from aismixer.health.drops import Drop, DropClass
from aismixer.health.meter import Meter
from aismixer.ingress.input import Input, InputContext
from aismixer.ingress.intake import Intake
from aismixer.ingress.stations import Stations
from aismixer.ingress.uplink_connection import Connection, HasNoKey
from aismixer.ingress.uplink_joining import JoinHandler
from aismixer.ingress.uplink_unauthenticated import MAX_UNAUTHENTICATED, UnauthenticatedConnections
from aismixer.net.access import is_allowed
from aismixer.net.listener import Accepted, TcpListener
from aismixer.net.pinned_tls import HubTls
from aismixer.net.sockets import allow_many_sockets
from aismixer.net.threads import in_thread
from aismixer.net.tls_stream import TlsStream
from aismixer.net.waiting import wait_until_set
from aismixer.udpsec.wire import Refused
from aismixer.uplink.grants import Grants
from aismixer.uplink.packing import ProtocolError

log = logging.getLogger(__name__)

ACCEPTED_AT_ONCE = 32
"""How many connections are accepted in one turn of the event loop.

A busy hub's loop turns slowly. With only one, a crowd of stations would time out in the kernel's
queue. With hundreds, all the handshakes would advance together, and all would finish too late.
"""
SETTLE_TIME = 2.0
"""The longest that a port which is closing waits for what it has taken to become safe."""
_POLL = 0.02
_KEYS_POLL = 0.25


@dataclass(frozen=True, kw_only=True)
class UplinkInputSettings(ListeningInput):
    """An entry of `uplink_inputs`."""

    kind = "uplink"
    protocol = "tcp"
    uses_key = True


class UplinkInput(Input[UplinkInputSettings]):
    """Runs a task for each connection, and sends any answers that are due once a second."""

    has_finishing = True

    def __init__(
        self, settings: UplinkInputSettings, context: InputContext, listener: socket.socket
    ) -> None:
        super().__init__(settings, context)
        self._socket, self._port = listener, TcpListener(self, listener, self._admit, self.deny)
        self._tasks = asyncio.TaskGroup()
        self._stations: Stations
        """This is set by `run`."""
        self._tls = HubTls()
        self._trusted: tuple[bytes, Mapping[str, bytes]] | None = None
        self._late = Meter(self.counters, "late", self.clock.monotonic())
        self._joining = JoinHandler(self.clock, self.counters, self._is_trusted)
        self._unauthenticated = UnauthenticatedConnections(self._evict)
        self._connections: set[Connection] = set()
        self._grants: Grants[Connection] = Grants()
        self._offered = asyncio.Event()
        self._is_stopping = False

    async def run(self) -> None:
        # A reload may take the stations from the context before our tasks have ended.
        assert self.context.stations, "an uplink input runs only with its stations"
        self._stations = self.context.stations
        allow_many_sockets()
        self._socket.listen(2 * MAX_UNAUTHENTICATED)
        await self._follow_keys()
        async with self._tasks:
            self._tasks.create_task(self._follow_keys_forever())
            self._tasks.create_task(self._grant_forever())
            await self._port.run(ACCEPTED_AT_ONCE)

    def tick(self, now: float) -> None:
        for connection in self._connections:
            connection.count_bytes()
            connection.alias = self.alias_of(connection.ip)
            if self._stations.known.get(connection.name) is not connection.station:
                connection.refuse(Drop.UNKNOWN_STATION)
            elif now >= connection.session.overdue_at:
                connection.close()
            else:
                connection.answer()

    def reconfigured(self) -> None:
        for connection in (*self._connections, *self._unauthenticated):
            if not is_allowed(connection.ip, self.settings.allow_from):
                connection.close()

    def assess(self, now: float) -> Condition:
        self._late.sample(now)
        if self._late.is_active(now) and not self.meter.is_active(now):
            return self._port.fault(now) or Condition(State.RECEIVING, uplink_reasons.ONLY_BACKLOG)
        return self._port.fault(now) or super().assess(now)

    def why_quiet(self) -> Reason:
        return reasons.NO_STATION_SENDING

    def why_unusable(self) -> Reason | None:
        """Only `allow_from` is reported here. Other refusals show on the station, or in the log."""
        is_denying = Drop.DENIED in self.recent_drops.of_class(DropClass.INTENDED)
        return super().why_unusable() if is_denying else None

    async def finish(self) -> None:
        """Acknowledge all that has been taken, so that no station has to send it again."""
        self._is_stopping = True
        for connection in self._connections:
            connection.is_paused = connection.session.is_leaving = True
        self._intake.make_safe()
        deadline = self.clock.monotonic() + SETTLE_TIME
        while self.clock.monotonic() < deadline:
            for connection in self._connections:
                connection.answer()
            if not any(each.session.owes_acknowledgements for each in self._connections):
                break
            await asyncio.sleep(_POLL)

    def close(self) -> None:
        self._port.close()

    @property
    def _intake(self) -> Intake:
        assert self.context.intake, "an uplink input runs only with an intake"
        return self.context.intake

    def _is_trusted(self, station: str) -> bool:
        return self._trusted is not None and station in self._trusted[1]

    async def _follow_keys(self) -> None:
        """Update the TLS context with the authorised keys.

        A revoked key is refused even before this has run, because `greet` checks the key too.
        """
        private_key, keys = wanted = self._stations.private_key, self._stations.keys
        if wanted != self._trusted:
            with suppress(OSError):  # The port itself reports that descriptors have run out.
                await in_thread(lambda: self._tls.update(private_key, keys.values()))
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
            await wait_until_set(self._offered, _POLL if self._grants.has_offers else math.inf)

    def _admit(self, client: Accepted) -> None:
        if self._is_stopping or self._tls.context is None:
            client.sock.close()
            return
        with suppress(OSError):  # It has gone again already.
            stream = TlsStream(client.sock, self._tls.context)
            connection = Connection(client, stream, self.clock, self._intake, self.counters)
            connection.alias = self.alias_of(client.ip)
            self._unauthenticated.add(connection, client.ip)
            task = self._tasks.create_task(self._serve(connection))
            task.add_done_callback(lambda _: stream.close())

    def _evict(self, connection: Connection) -> None:
        self.counters.drop(Drop.HELLO_FLOOD)
        connection.close()

    async def _serve(self, connection: Connection) -> None:
        try:
            is_station = await self._greet(connection)
        except (OSError, ProtocolError, Refused) as error:
            self._unauthenticated.remove(connection)
            self._note_refusal(error, connection)
            return
        self._unauthenticated.remove(connection, is_station=is_station)
        if not is_station:
            return
        connection.is_paused = self._is_stopping
        self._register(connection)
        try:
            await connection.serve(self._grants, self._offered)
        except OSError:
            pass  # The station's row will say so, if it stays away.
        except ProtocolError as error:
            connection.refuse(Drop.BAD_MESSAGE, str(error))
            self._note_refusal(Refused(Drop.BAD_MESSAGE, str(error), connection.name), connection)
        finally:
            self._unregister(connection)

    async def _greet(self, connection: Connection) -> bool:
        """Return True for a station that will send. A request to join is answered here instead."""
        try:
            await connection.greet(self._stations)
        except HasNoKey:
            await self._joining.serve(connection.stream, connection.ip, self._stations.file)
            return False
        return True

    def _register(self, connection: Connection) -> None:
        station = connection.station
        station.add_connection(connection, self.clock.monotonic())
        self._connections.add(connection)
        self.counters.totals["connections"] += 1
        station.counters.parent = self.counters
        if station.address.rpartition(":")[0] != connection.address.rpartition(":")[0]:
            log.info("station %s has connected from %s", connection.name, connection.address)
        station.address = connection.address

    def _unregister(self, connection: Connection) -> None:
        connection.count_bytes()
        self._grants.forget(connection)
        self._connections.remove(connection)
        overdue_at, now = connection.session.overdue_at, self.clock.monotonic()
        connection.station.remove_connection(connection, overdue_at, now)

    def _note_refusal(self, error: Exception, connection: Connection) -> None:
        """Count a failed greeting. A peer that just leaves, as a port scan does, is no refusal."""
        if isinstance(error, ssl.SSLCertVerificationError):
            error = Refused(Drop.UNKNOWN_STATION, "its key is not authorised")
        if isinstance(error, Refused):
            now = self.clock.monotonic()
            self._stations.refused(error, connection.address, self.counters, now, "a connection")
        else:
            self.counters.totals["handshakes_failed"] += 1


read_settings = UplinkInputSettings.read
create = UplinkInput
