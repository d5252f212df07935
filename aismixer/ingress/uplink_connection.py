"""One station's connection to an uplink port: a TLS stream around the hub's state machine."""

import asyncio

from aismixer.clock import Clock
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.ingress.intake import Intake
from aismixer.ingress.stations import KnownStation, Stations
from aismixer.net import tcp
from aismixer.net.listener import Accepted
from aismixer.net.pinned_tls import peer_key
from aismixer.net.tls_stream import TlsStream
from aismixer.system import time_sync
from aismixer.udpsec.wire import Refused
from aismixer.uplink import frames
from aismixer.uplink.conversion import Hop, node_id
from aismixer.uplink.grants import Grants
from aismixer.uplink.hub import Arrival, Event, HubSession
from aismixer.uplink.station_view import StationView

GREETING_TIME = 10.0
_LEAVING_POLL = 0.05


class HasNoKey(Exception):
    """The peer has shown no key, as a station does that wants to join."""


class Connection:
    """Await `greet`, and then `serve`. Both raise OSError or ProtocolError if the link ends."""

    def __init__(
        self, client: Accepted, stream: TlsStream, clock: Clock, intake: Intake, counters: Counters
    ) -> None:
        self.ip, self.address, self.stream = client.ip, client.address, stream
        self.session = HubSession(clock.monotonic())
        self.alias: str | None = None
        self.is_paused = False
        """Set before the hub stops, so that it takes no more than it can acknowledge."""
        self.report: frames.Status | None = None
        self._clock, self._intake, self._counters = clock, intake, counters
        self._counted_bytes = 0
        # These are known once it has been greeted.
        self.station: KnownStation
        self.name: str
        self.process: int
        self._hop: Hop
        self._view: StationView
        tcp.stop_probing(stream.sock)

    async def greet(self, stations: Stations) -> None:
        """Do the handshake, and identify the station by its key. May raise Refused or HasNoKey."""
        async with asyncio.timeout(GREETING_TIME):
            await self.stream.handshake()
            if (key := peer_key(self.stream.sock)) is None:
                raise HasNoKey
            while (hello := self.session.next_event(self._clock.monotonic())) is None:
                self.session.feed(await self.stream.read())
        assert isinstance(hello, frames.Hello), "the session gives nothing else before a welcome"
        if stations.keys.get(hello.station) != key:
            name = next((name for name, each in stations.keys.items() if each == key), None)
            reason = Drop.WRONG_STATION if name else Drop.UNKNOWN_STATION
            self.refuse(reason, name or "")
            detail = f"it calls itself '{hello.station}'" if name else "its key is revoked"
            raise Refused(reason, detail, name)
        if hello.version != frames.VERSION:
            self.refuse(Drop.WRONG_VERSION, str(frames.VERSION))
            detail = f"it speaks version {hello.version} of the uplink"
            raise Refused(Drop.WRONG_VERSION, detail, hello.station)
        self.name, self.process = hello.station, hello.stream
        self.station = stations.known[hello.station]
        self._hop = Hop(hello.station, node_id(key), node_id(stations.own_key))
        self._view = self.station.uplink = self.station.uplink or StationView()
        self._view.version = hello.software

    async def serve(self, grants: "Grants[Connection]", offered: asyncio.Event) -> None:
        session, now = self.session, time_sync.read_clocks(self._clock)
        session.welcome(now.unix, now.is_certain, self._intake.is_keeping())
        while True:
            while (event := session.next_event(self._clock.monotonic())) is not None:
                if isinstance(event, frames.Offer):
                    grants.offer(self, event.size)
                    offered.set()
                elif isinstance(event, Arrival) and event.is_backlog:
                    grants.forget(self)
                self._handle(event)
                await asyncio.sleep(0)  # One record can hold many frames, and others are waiting.
            self.station.heard_at = max(self.station.heard_at or 0.0, session.heard_at)
            self.answer()
            is_waiting_to_close = session.is_leaving and session.owes_acknowledgements
            session.feed(await self.stream.read(_LEAVING_POLL if is_waiting_to_close else None))

    def answer(self) -> None:
        intake, now = self._intake, self._clock.monotonic()
        # This is called for every connection each second, so the usual case must be cheap.
        if self.session.may_have_to_send(now):
            self.stream.write(self.session.poll(now, intake.safe_before(), intake.is_keeping()))

    def refuse(self, reason: Drop, detail: str = "") -> None:
        self.session.refuse(reason, detail)
        self.answer()
        self.close()

    def close(self) -> None:
        self.stream.close()

    def count_bytes(self) -> None:
        total = max(self._counted_bytes, tcp.bytes_on_the_wire(self.stream.sock))
        for counters in (self._counters, self.station.counters):
            counters.totals["bytes"] += total - self._counted_bytes
        self._counted_bytes = total

    def _handle(self, event: Event) -> None:
        now = self._clock.monotonic()
        if isinstance(event, frames.Status):
            self.report = event
            self.station.gather_reports(now)
        elif isinstance(event, frames.Leaving):
            self._intake.make_safe()
        elif isinstance(event, Arrival) and not self.is_paused:
            self._view.note_arrival(event, now)
            hop = self._hop._replace(alias=self.alias)
            if self._intake.take(event, hop, self._view.relayed, self._counters):
                self.session.taken(event.batch.span, self._clock.monotonic())
            else:
                self.session.not_taken()
