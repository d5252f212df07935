"""UDPSEC to a hub: a socket and a timer around the station's state machine."""

import asyncio
import math
import socket
from collections.abc import Sequence

from aismixer.clock import Clock, Instant
from aismixer.config.forwarders import UdpsecForwarder
from aismixer.core.message import Message
from aismixer.egress.destination import Destination
from aismixer.health import reasons
from aismixer.health.condition import Condition, InputStatus, Reason, State
from aismixer.health.ping_status import encode_ping_status
from aismixer.net.callbacks import Callbacks
from aismixer.net.datagram_link import DatagramLink
from aismixer.net.sockets import MAX_DATAGRAM
from aismixer.system import time_sync
from aismixer.udpsec import keys
from aismixer.udpsec.station import Station

GRACE = 3.0
"""How long we may be without a session, as in a rekey, before that is a fault."""
RENEW_INTERVAL = 20.0
"""While the hub does not answer, a new source port gets past a router's stale mapping."""
LOSSY_FROM = 3
"""A link is called lossy once this many of its latest pings have had no answer."""


class UdpsecDestination(Destination[UdpsecForwarder]):
    """Sends each whole message in one encrypted packet, and holds it while there is no session."""

    def __init__(self, settings: UdpsecForwarder, clock: Clock) -> None:
        super().__init__(settings, clock)
        identity = keys.parse_private(settings.private_key)
        timing = settings.timing._replace(max_age=settings.max_age or math.inf)
        self._station = Station(
            settings.station_id,
            identity,
            settings.remote_public_key,
            timing,
            self.counters,
        )
        self._link = DatagramLink(
            settings, clock, self.counters, self._socket_changed, self._station.is_traffic
        )
        self._callbacks = Callbacks()
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due = math.inf
        self._answered_at = self._renewed_at = self.clock.monotonic()

    async def run(self) -> None:
        self._link.open()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._link.resolver.run(self._link.open))
            await self._callbacks.failure()

    def send(self, message: Message) -> None:
        now, wall = Instant.now(self.clock)
        self._transmit(self._station.send(self.as_bytes(message), now, wall, message.heard))

    def report_inputs(self, inputs: Sequence[InputStatus]) -> None:
        self._station.report(encode_ping_status(inputs), self.image)
        self._transmit([])

    def queued(self) -> int:
        return len(self._station.backlog)

    def is_flushing(self) -> bool:
        return super().is_flushing() or self._station.may_send_again

    def tick(self, now: float) -> None:
        if self._station.is_connected and not self._station.is_unanswered(now):
            self._answered_at = now
        elif now - max(self._answered_at, self._renewed_at) >= RENEW_INTERVAL:
            self._renewed_at = now
            self._link.renew()
        elif now - self._answered_at >= GRACE:
            self._link.resolver.recheck()
        self._link.tick(now)
        self._poll()

    def assess(self, now: float) -> Condition:
        station, problem = self._station, self._link.problem
        if station.is_unanswered(now):
            problem = problem or reasons.HUB_SILENT
        elif station.is_connected:
            return self.working(now, reasons.secure_session(self._link.resolver.remark(now)))
        elif problem is None and now - self._answered_at >= GRACE:
            problem = self._why_no_session()
        if problem:
            return Condition(State.DOWN, problem, since=station.last_answer_at)
        return self.status.condition._replace(loss=None)

    def loss(self, now: float) -> Reason | None:
        return super().loss(now) or (self._packet_loss() if self._station.is_connected else None)

    def close(self) -> None:
        self._link.close()
        if self._timer:
            self._timer.cancel()

    def _packet_loss(self) -> Reason | None:
        pings = self._station.answered
        unanswered = pings.count(False)
        return reasons.lossy_link(unanswered, len(pings)) if unanswered >= LOSSY_FROM else None

    def _why_no_session(self) -> Reason:
        if self._link.sock is None:
            return reasons.hub_unresolved(self.settings.host)
        if self._station.wrong_hub_key:
            return reasons.WRONG_HUB_KEY
        return reasons.no_answer_from_hub(self.settings.station_id, time_sync.is_synchronised())

    def _socket_changed(self, old: socket.socket | None, new: socket.socket | None) -> None:
        if old:
            self._callbacks.forget(old.fileno())
        self._station.restart(moved=True)
        if new:
            self._callbacks.when_readable(new.fileno(), lambda: self._read(new))
            self._transmit([])

    def _read(self, sock: socket.socket) -> None:
        try:
            packet = sock.recv(MAX_DATAGRAM)
        except OSError as error:
            self._link.note(error)
            self._transmit([])
            return
        was_connected = self._station.is_connected
        packets = self._station.receive(packet, *Instant.now(self.clock))
        if self._station.is_connected and not was_connected:
            self._answered_at = self.clock.monotonic()
            self._link.confirm()
        self._transmit(packets)

    def _poll(self) -> None:
        if self._link.sock:
            self._transmit(self._station.poll(*Instant.now(self.clock)))
        else:
            self._station.backlog.expire(self.clock.monotonic())

    def _on_timer(self) -> None:
        self._timer_due = math.inf
        self._poll()

    def _transmit(self, packets: list[bytes]) -> None:
        """Send these, and make sure that the timer fires by the station's next deadline."""
        for packet in packets:
            if (reason := self._link.send(packet)) and self._station.is_traffic(packet):
                self._station.note_unsent(reason)
        if self._station.is_connected and self._link.problem:
            # The network says that our packets get nowhere, so hold them while we start afresh.
            self._station.restart()
        due = max(self._station.deadline(), 0.0)
        if due < self._timer_due and self._link.sock:
            if self._timer:
                self._timer.cancel()
            self._timer_due = due
            self._timer = self._callbacks.loop.call_later(
                due - self.clock.monotonic(), self._callbacks.call, self._on_timer
            )


read_settings = UdpsecForwarder.read
create = UdpsecDestination
