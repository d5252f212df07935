"""The secure uplink to a hub: a socket and a timer around the station's state machine."""

import asyncio
import math
import socket
import time
from collections.abc import Sequence

from aismixer.config.forwarders import UdpsecForwarder
from aismixer.core.condition import Condition, State
from aismixer.core.reports import Report, as_status
from aismixer.egress.destination import Destination
from aismixer.net import clock
from aismixer.net.datagram_link import DatagramLink
from aismixer.net.sockets import MAX_DATAGRAM
from aismixer.net.watch import Watch
from aismixer.udpsec import keys
from aismixer.udpsec.station import Station

GRACE = 3.0
"""How long we may be without a session, as in a rekey, before that is a fault."""
RENEW_INTERVAL = 20.0
"""While the hub does not answer, a new source port gets past a router's stale mapping."""
LOSSY_FROM = 3
"""Unanswered pings, among the latest."""


class UdpsecDestination(Destination[UdpsecForwarder]):
    def __init__(self, settings: UdpsecForwarder) -> None:
        super().__init__(settings)
        identity = keys.parse_private(settings.private_key)
        self._station = Station(
            settings.station_id, identity, settings.remote_public_key, settings.timing, self.tally
        )
        self._link = DatagramLink(
            settings, self.tally, self._socket_changed, self._station.is_traffic
        )
        self._watch = Watch()
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due = math.inf
        self._good_at = self._renewed_at = time.monotonic()

    async def run(self) -> None:
        self._link.open()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._link.resolver.run(self._link.open))
            await self._watch.failure()

    def send_message(self, message: bytes) -> None:
        self._transmit(self._station.send(message, time.monotonic(), time.time()))

    def report(self, inputs: Sequence[Report]) -> None:
        self._station.report(as_status(inputs))
        self._transmit([])

    def queued(self) -> int:
        return len(self._station.backlog)

    def tick(self, now: float) -> None:
        if self._station.is_connected and not self._station.is_unanswered(now):
            self._good_at = now
        elif now - max(self._good_at, self._renewed_at) >= RENEW_INTERVAL:
            self._renewed_at = now
            self._link.renew()
        elif now - self._good_at >= GRACE:
            self._link.resolver.recheck()
        self._link.tick(now)
        self._poll()

    def assess(self, now: float) -> Condition:
        station = self._station
        if station.is_unanswered(now):
            return Condition(State.DOWN, self._link.problem or "the hub has stopped answering")
        if station.is_connected:
            remark = self.loss(now) or self._link.resolver.remark(now)
            return self.working(now, "; ".join(filter(None, ["secure session", remark])))
        if self._link.problem:
            return Condition(State.DOWN, self._link.problem)
        if now - self._good_at >= GRACE:
            return Condition(State.DOWN, self._why_no_session())
        return self.status.condition

    def loss(self, now: float) -> str:
        pings = self._station.answered
        if (lost := pings.count(False)) < LOSSY_FROM or not self._station.is_connected:
            return ""
        return f"the link is losing packets: {lost} of the last {len(pings)} pings had no answer"

    def close(self) -> None:
        self._link.close()
        if self._timer:
            self._timer.cancel()

    def _why_no_session(self) -> str:
        if self._link.sock is None:
            return f"{self.settings.host} is not resolved yet"
        if self._station.wrong_hub_key:
            return "the hub answers with another key than remote_public_key"
        match clock.is_synchronised():
            case True:
                time_hint = "our clock is synchronised"
            case False:
                time_hint = "our clock is NOT synchronised, and must be within 30 s of the hub's"
            case _:
                time_hint = "our clock may not be synchronised"
        question = f"is '{self.settings.station_id}' authorised there, and the port open?"
        return f"no answer from the hub ({time_hint}); {question}"

    def _socket_changed(self, old: socket.socket | None, new: socket.socket | None) -> None:
        if old:
            self._watch.forget(old.fileno())
        self._station.restart(moved=True)
        if new:
            self._watch.when_readable(new.fileno(), lambda: self._read(new))
            self._transmit([])

    def _read(self, sock: socket.socket) -> None:
        try:
            packet = sock.recv(MAX_DATAGRAM)
        except OSError as error:
            self._link.note(error)
            self._transmit([])
            return
        was_connected = self._station.is_connected
        packets = self._station.receive(packet, time.monotonic(), time.time())
        if self._station.is_connected and not was_connected:
            self._good_at = time.monotonic()
            self._link.confirm()
        self._transmit(packets)

    def _poll(self) -> None:
        if self._link.sock:
            self._transmit(self._station.poll(time.monotonic(), time.time()))
        else:
            self._station.backlog.expire(time.monotonic())

    def _on_timer(self) -> None:
        self._timer_due = math.inf
        self._poll()

    def _transmit(self, packets: list[bytes]) -> None:
        """Send these, and make sure that the timer fires by the station's next deadline."""
        for packet in packets:
            if (reason := self._link.send(packet)) and self._station.is_traffic(packet):
                self.tally.drop(reason)
        if self._station.is_connected and self._link.problem:
            # The network says that our packets get nowhere, so hold them while we start afresh.
            self._station.restart()
        due = max(self._station.deadline(), 0.0)
        if due < self._timer_due and self._link.sock:
            if self._timer:
                self._timer.cancel()
            self._timer_due = due
            self._timer = self._watch.loop.call_at(due, self._watch.call, self._on_timer)
