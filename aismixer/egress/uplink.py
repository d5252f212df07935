"""An uplink to a hub: a spool, a dialler and a connection around the station's state machine."""

import asyncio
import logging
import math
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import reduce
from typing import Any

from aismixer import __version__
from aismixer.clock import Clock
from aismixer.config.uplink import UplinkForwarder
from aismixer.core.message import Message
from aismixer.egress.destination import Destination
from aismixer.egress.uplink_backlog import BacklogSender
from aismixer.egress.uplink_connection import ConnectionFailed, HubConnection
from aismixer.egress.uplink_dialler import HubDialler
from aismixer.egress.uplink_spooler import HAND_OVER_TIME, Spooler
from aismixer.health import reasons, uplink_reasons
from aismixer.health.condition import Condition, InputStatus, Reason, State
from aismixer.health.drops import Drop
from aismixer.health.report import UplinkFigures
from aismixer.text import counted
from aismixer.uplink.conversion import record_of
from aismixer.uplink.frames import Status
from aismixer.uplink.progress import Progress
from aismixer.uplink.records import MAX_WEIGHT
from aismixer.uplink.send_buffer import SAVED_AT_ONCE
from aismixer.uplink.station import StationSession

log = logging.getLogger(__name__)

GRACE = 3.0
"""How long we may be without a hub before that is a fault."""
SETTLE_TIME = 2.0
"""How long a hub that we are leaving has to acknowledge what it has been sent."""


class UplinkDestination(Destination[UplinkForwarder]):
    """Holds every message until a hub has acknowledged it."""

    has_finishing = True

    def __init__(self, settings: UplinkForwarder, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._spooler = Spooler(lambda: self.settings, clock, self.counters)
        self._buffer = self._spooler.buffer
        self._dialler = HubDialler(settings, clock, self._new_session, self._spooler.count_bytes)
        self._connection: HubConnection | None = None
        self._answered_at = self._lost_at = clock.monotonic()
        self._is_leaving = False
        self._inputs: list[InputStatus] = []
        self._progress = Progress()
        self._backlog_sender = BacklogSender(
            self._spooler, lambda: self._connection, settings.max_age, clock, self.counters
        )

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._spooler.run())
            tasks.create_task(self._dialler.resolve_names())
            tasks.create_task(self._backlog_sender.run())
            with closing(self._dialler):
                connection = await self._dialler.first_to_answer()
                while not self._is_leaving:
                    connection = (
                        await self._use(connection) or await self._dialler.first_to_answer()
                    )

    def reconfigured(self) -> None:
        super().reconfigured()
        self._update_session()

    def send(self, message: Message) -> None:
        form = self.form
        record = record_of(message, with_tags=form.tagged, own_ship_as_vdm=form.own_ship_as_vdm)
        if record.weight > MAX_WEIGHT or not record.is_packable:
            self.counters.drop(Drop.TOO_LARGE)
            return
        self._buffer.add(record, self.clock.monotonic(), is_late=message.is_late)
        if self._buffer.unsaved >= SAVED_AT_ONCE:
            self._spooler.write_soon()
        if self._connection and not message.is_late and self._connection.session.has_new_deadline:
            self._connection.stream.wake()

    def report_inputs(self, inputs: Sequence[InputStatus]) -> None:
        self._inputs = list(inputs)
        self._update_session()

    def tick(self, now: float) -> None:
        if self._connection:
            self._progress.note(self._connection.session.backlog, now)
            self._connection.tick()
        else:
            self._buffer.forget_recent(now, self.settings.batch)

    def queued(self) -> int:
        return len(self._buffer)

    def unsafe_since(self) -> float:
        """With no usable disk, messages in memory count as safe, or they would never be."""
        since = self._buffer.unsaved_since
        return math.inf if since is None or self._spooler.fault(self.clock.monotonic()) else since

    def make_safe(self) -> None:
        self._spooler.write_soon()

    def has_room_for_backlog(self) -> bool:
        return self._buffer.unsaved < 2 * SAVED_AT_ONCE

    def flush(self) -> None:
        self._is_leaving = True
        self._spooler.write_soon()
        if self._connection:
            self._connection.session.leave(self.clock.monotonic())
            self._connection.stream.wake()

    def is_flushing(self) -> bool:
        return self._connection is not None and self._connection.session.in_flight > 0

    def is_waiting_for_spool(self) -> bool:
        """A locked spool is not reported until `HAND_OVER_TIME` has passed, so we look ahead."""
        return self._spooler.fault(self.clock.monotonic() + HAND_OVER_TIME) is not None

    async def finish(self) -> None:
        self._disconnect()
        await self._spooler.finish()
        if spooled := self._buffer.on_disk:
            path = self.settings.spool_file
            log.info("%s leaves %s in %s", self.title, counted(spooled, "message"), path)

    def hand_over_to(self, successor: Destination[Any]) -> None:
        if isinstance(successor, UplinkDestination):
            successor._buffer.inherit(self._buffer)

    def lost_at_close(self) -> int:
        return self._buffer.unsaved

    def close(self) -> None:
        self._disconnect()
        self._spooler.close()

    def assess(self, now: float) -> Condition:
        if self._connection and not self._dialler.doubts(self._connection):
            return self._while_connected(self._connection, now)
        problems = [self._dialler.problem_of(hub) for hub in self._dialler.hubs]
        # At the start there is no reason to wait, once every hub has been tried.
        is_settled = self.status.condition.state is State.STARTING and all(problems)
        is_in_grace = now - self._lost_at < GRACE and not is_settled
        if is_in_grace or not any(problems):
            return self.status.condition._replace(loss=None)
        problem = reduce(reasons.joined, dict.fromkeys(filter(None, problems)))
        reason = uplink_reasons.while_holding(problem, len(self._buffer))
        return Condition(State.DOWN, reason, since=self._answered_at)

    def loss(self, now: float) -> Reason | None:
        if trouble := self._spool_trouble(now):
            return trouble
        is_not_keeping = self._connection and not self._connection.session.hub_is_keeping
        return uplink_reasons.HUB_NOT_RECORDING if is_not_keeping else None

    def uplink_figures(self) -> UplinkFigures:
        now, connection, used = self.clock.monotonic(), self._connection, self._spooler.data_use
        if connection:  # The time spent without a hub would spoil the estimate.
            self._progress.note(connection.session.backlog, now)
        return UplinkFigures(
            hub=connection.hub.address if connection else None,
            spooled=len(self._buffer),
            backlog=connection.session.backlog if connection else len(self._buffer),
            progress=self._progress.share_done if connection else None,
            time_left=self._progress.time_left(now) if connection else None,
            bytes_today=used.today,
            bytes_this_month=used.this_month,
        )

    def _while_connected(self, connection: HubConnection, now: float) -> Condition:
        first, link = self._dialler.hubs[0], uplink_reasons.connected_to(connection.hub.address)
        if connection.hub != first:
            link = uplink_reasons.on_fallback_hub(
                connection.hub.address, self._dialler.problem_of(first)
            )
        if (share := self._progress.share_done) is None:
            return self.working(now, link)
        backlog, time_left = self._progress.backlog, self._progress.time_left(now)
        remark = uplink_reasons.backfilling(backlog, share, time_left)
        return Condition(State.SENDING, link.with_remark(remark))

    def _spool_trouble(self, now: float) -> Reason | None:
        lost, fault = self.recent_drops.lost(), self._spooler.fault(now)
        in_memory = uplink_reasons.spool_in_memory(fault) if fault else None
        return reasons.joined(lost, in_memory) if lost else in_memory

    def _new_session(self) -> StationSession:
        name, now = self.settings.station_id, self.clock.monotonic()
        return StationSession(name, __version__, self._buffer, self.counters, now)

    def _update_session(self) -> None:
        if self._connection:
            session, trouble = self._connection.session, self._spool_trouble(self.clock.monotonic())
            code = trouble.code if trouble else ""
            session.batch_time = min(self.settings.batch, self.settings.max_age or math.inf)
            used = self._spooler.data_use
            session.status = Status(self._inputs, code, 0, 0, *used, self.antenna, self.image)

    async def _use(self, connection: HubConnection) -> HubConnection | None:
        """Use a connection until it fails, or until a preferred hub answers.

        In the second case, it returns the connection to that hub.
        """
        session = connection.session
        assert session.welcome, "a connection is used only once the hub has welcomed us"
        self._connection = connection
        self._spooler.learn_time(session.welcome, session.heard_at)
        self._update_session()
        self._backlog_sender.drop_expired_recent()
        session.start(self.clock.monotonic())
        log.debug("%s is connected to %s", self.title, connection.hub.address)
        async with asyncio.TaskGroup() as tasks:
            better = tasks.create_task(self._dialler.better_than(connection.hub))
            better.add_done_callback(lambda _: connection.stream.wake())
            try:
                await self._exchange_until(connection, better)
            except ConnectionFailed as failure:
                self._dialler.note_ended(connection, failure.reason)
            finally:
                self._disconnect()
                better.cancel()
        if better.cancelled():
            return None
        log.info("%s returns to %s", self.title, better.result().hub.address)
        return better.result()

    async def _exchange_until(
        self, connection: HubConnection, better: asyncio.Task[HubConnection]
    ) -> None:
        while not better.done():
            await connection.exchange()
            if connection.session.wants_backlog:
                self._backlog_sender.wake()
        # What is still unacknowledged after this goes to both hubs.
        connection.session.leave(self.clock.monotonic())
        with suppress(TimeoutError):
            async with asyncio.timeout(SETTLE_TIME):
                while connection.session.in_flight:
                    await connection.exchange()

    def _disconnect(self) -> None:
        if connection := self._connection:
            self._connection = None
            if not self._dialler.doubts(connection):
                self._lost_at, self._answered_at = (
                    self.clock.monotonic(),
                    connection.session.heard_at,
                )
            connection.close()


read_settings = UplinkForwarder.read
create = UplinkDestination
