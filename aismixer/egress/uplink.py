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
from aismixer.egress.uplink_dialler import HubDialler
from aismixer.egress.uplink_line import Line, LineFailed
from aismixer.egress.uplink_spooler import HAND_OVER_TIME, Spooler
from aismixer.health import reasons, uplink_reasons
from aismixer.health.condition import Condition, InputStatus, Reason, State
from aismixer.health.drops import Drop
from aismixer.health.report import UplinkFigures
from aismixer.text import counted
from aismixer.uplink.conversion import record_of
from aismixer.uplink.frames import Status
from aismixer.uplink.holding import SAVED_AT_ONCE
from aismixer.uplink.progress import Progress
from aismixer.uplink.records import MAX_WEIGHT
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
        self._holding = self._spooler.holding
        self._dialler = HubDialler(settings, clock, self._new_session, self._spooler.count_bytes)
        self._line: Line | None = None
        self._answered_at = self._lost_at = clock.monotonic()
        self._is_leaving = False
        self._inputs: list[InputStatus] = []
        self._progress = Progress()
        self._backlog_sender = BacklogSender(
            self._spooler, lambda: self._line, settings.max_age, clock, self.counters
        )

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._spooler.run())
            tasks.create_task(self._dialler.resolve_names())
            tasks.create_task(self._backlog_sender.run())
            with closing(self._dialler):
                line = await self._dialler.first_to_answer()
                while not self._is_leaving:
                    line = await self._use(line) or await self._dialler.first_to_answer()

    def reconfigured(self) -> None:
        super().reconfigured()
        self._update_session()

    def send(self, message: Message) -> None:
        form = self.form
        record = record_of(message, with_tags=form.tagged, own_ship_as_vdm=form.own_ship_as_vdm)
        if record.weight > MAX_WEIGHT or not record.is_packable:
            self.counters.drop(Drop.TOO_LARGE)
            return
        self._holding.add(record, self.clock.monotonic(), is_late=message.is_late)
        if self._holding.unsaved >= SAVED_AT_ONCE:
            self._spooler.hurry()
        if self._line and not message.is_late and self._line.session.has_new_deadline:
            self._line.stream.wake()

    def report_inputs(self, inputs: Sequence[InputStatus]) -> None:
        self._inputs = list(inputs)
        self._update_session()

    def tick(self, now: float) -> None:
        if self._line:
            self._progress.note(self._line.session.backlog, now)
            self._line.tick()
        else:
            self._holding.forget_recent(now, self.settings.batch)

    def queued(self) -> int:
        return len(self._holding)

    def unsafe_since(self) -> float:
        """With no usable disk, memory is as safe as we can make a message."""
        since = self._holding.unsaved_since
        return math.inf if since is None or self._spooler.fault(self.clock.monotonic()) else since

    def make_safe(self) -> None:
        self._spooler.hurry()

    def has_room_for_backlog(self) -> bool:
        return self._holding.unsaved < 2 * SAVED_AT_ONCE

    def flush(self) -> None:
        self._is_leaving = True
        self._spooler.hurry()
        if self._line:
            self._line.session.leave(self.clock.monotonic())
            self._line.stream.wake()

    def is_flushing(self) -> bool:
        return self._line is not None and self._line.session.in_flight > 0

    def lacks_its_spool(self) -> bool:
        """A spool that is in use shows as a fault only once the time for a hand-over is up."""
        return self._spooler.fault(self.clock.monotonic() + HAND_OVER_TIME) is not None

    async def finish(self) -> None:
        self._hang_up()
        await self._spooler.finish()
        if spooled := self._holding.on_disk:
            path = self.settings.spool_file
            log.info("%s leaves %s in %s", self.title, counted(spooled, "message"), path)

    def hand_over_to(self, heir: Destination[Any]) -> None:
        if isinstance(heir, UplinkDestination):
            heir._holding.inherit(self._holding)

    def lost_at_close(self) -> int:
        return self._holding.unsaved

    def close(self) -> None:
        self._hang_up()
        self._spooler.close()

    def assess(self, now: float) -> Condition:
        if self._line and not self._dialler.doubts(self._line):
            return self._while_connected(self._line, now)
        problems = [self._dialler.problem_of(hub) for hub in self._dialler.hubs]
        # At the start there is no reason to wait, once every hub has been tried.
        is_settled = self.status.condition.state is State.STARTING and all(problems)
        is_in_grace = now - self._lost_at < GRACE and not is_settled
        if is_in_grace or not any(problems):
            return self.status.condition._replace(loss=None)
        problem = reduce(reasons.joined, dict.fromkeys(filter(None, problems)))
        reason = uplink_reasons.while_holding(problem, len(self._holding))
        return Condition(State.DOWN, reason, since=self._answered_at)

    def loss(self, now: float) -> Reason | None:
        if trouble := self._spool_trouble(now):
            return trouble
        is_not_keeping = self._line and not self._line.session.hub_is_keeping
        return uplink_reasons.HUB_NOT_KEEPING if is_not_keeping else None

    def uplink_figures(self) -> UplinkFigures:
        now, line, used = self.clock.monotonic(), self._line, self._spooler.data_use
        if line:  # The time spent without a hub would spoil the estimate.
            self._progress.note(line.session.backlog, now)
        return UplinkFigures(
            hub=line.hub.address if line else None,
            spooled=len(self._holding),
            backlog=line.session.backlog if line else len(self._holding),
            progress=self._progress.share_done if line else None,
            time_left=self._progress.time_left(now) if line else None,
            bytes_today=used.today,
            bytes_this_month=used.this_month,
        )

    def _while_connected(self, line: Line, now: float) -> Condition:
        first, link = self._dialler.hubs[0], uplink_reasons.connected_to(line.hub.address)
        if line.hub != first:
            link = uplink_reasons.on_fallback_hub(line.hub.address, self._dialler.problem_of(first))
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
        return StationSession(name, __version__, self._holding, self.counters, now)

    def _update_session(self) -> None:
        if self._line:
            session, trouble = self._line.session, self._spool_trouble(self.clock.monotonic())
            code = trouble.code if trouble else ""
            session.batch_time = min(self.settings.batch, self.settings.max_age or math.inf)
            used = self._spooler.data_use
            session.status = Status(self._inputs, code, 0, 0, *used, self.antenna, self.image)

    async def _use(self, line: Line) -> Line | None:
        """Send by this line until it fails, or until there is a better one, which is returned."""
        session = line.session
        assert session.welcome, "a line is used only once the hub has welcomed us"
        self._line = line
        self._spooler.learn_time(session.welcome, session.heard_at)
        self._update_session()
        self._backlog_sender.drop_expired_recent()
        session.start(self.clock.monotonic())
        log.debug("%s is connected to %s", self.title, line.hub.address)
        async with asyncio.TaskGroup() as tasks:
            better = tasks.create_task(self._dialler.better_than(line.hub))
            better.add_done_callback(lambda _: line.stream.wake())
            try:
                await self._exchange_until(line, better)
            except LineFailed as failure:
                self._dialler.note_ended(line, failure.reason)
            finally:
                self._hang_up()
                better.cancel()
        if better.cancelled():
            return None
        log.info("%s returns to %s", self.title, better.result().hub.address)
        return better.result()

    async def _exchange_until(self, line: Line, better: asyncio.Task[Line]) -> None:
        while not better.done():
            await line.exchange()
            if line.session.wants_backlog:
                self._backlog_sender.wake()
        # What is still unacknowledged after this goes to both hubs.
        line.session.leave(self.clock.monotonic())
        with suppress(TimeoutError):
            async with asyncio.timeout(SETTLE_TIME):
                while line.session.in_flight:
                    await line.exchange()

    def _hang_up(self) -> None:
        if line := self._line:
            self._line = None
            if not self._dialler.doubts(line):
                self._lost_at, self._answered_at = self.clock.monotonic(), line.session.heard_at
            line.close()


read_settings = UplinkForwarder.read
create = UplinkDestination
