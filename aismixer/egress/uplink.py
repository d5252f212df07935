"""An uplink to a hub: a spool, a dialler and a connection around the station's state machine."""

import asyncio
import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

from aismixer import __version__
from aismixer.clock import Clock
from aismixer.config.uplink import UplinkForwarder
from aismixer.core.message import Message
from aismixer.egress.destination import Destination
from aismixer.egress.uplink_dialler import HubDialler
from aismixer.egress.uplink_line import Line, LineFailed
from aismixer.egress.uplink_spooler import Spooler
from aismixer.health import reasons, uplink_reasons
from aismixer.health.condition import Condition, InputStatus, Reason, State
from aismixer.health.drops import Drop
from aismixer.health.report import UplinkFigures
from aismixer.text import counted
from aismixer.uplink.conversion import record_of
from aismixer.uplink.frames import Status
from aismixer.uplink.holding import SAVED_AT_ONCE
from aismixer.uplink.progress import Progress
from aismixer.uplink.records import MAX_WEIGHT, Batch
from aismixer.uplink.station import StationSession
from aismixer.uplink.timing import milliseconds

log = logging.getLogger(__name__)

GRACE = 3.0
"""How long we may be without a hub before that is a fault."""
SETTLE_TIME = 2.0
"""How long a hub that we are leaving has to acknowledge what it has been sent."""
SHORTEST_CONNECTION = 1.0
"""A hub that keeps taking us and hanging up is not dialled more often than this."""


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
        self._backlog_is_wanted = asyncio.Event()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._spooler.run())
            tasks.create_task(self._dialler.resolve_names())
            tasks.create_task(self._send_backlog_forever())
            line = await self._dialler.first_to_answer()
            while True:
                line = await self._use(line) or await self._dialler.first_to_answer()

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
        self._progress.note(self._backlog, now)
        if self._line:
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
        session = self._line.session if self._line else None
        return session is not None and session.hub_is_keeping and session.in_flight > 0

    async def finish(self) -> None:
        self._hang_up()
        await self._spooler.finish()
        if spooled := self._holding.on_disk:
            path = self.settings.spool_file
            log.info("%s leaves %s in %s", self.title, counted(spooled, "message"), path)

    def lost_at_close(self) -> int:
        return self._holding.unsaved

    def close(self) -> None:
        self._hang_up()
        self._spooler.close()

    def assess(self, now: float) -> Condition:
        dialler, line = self._dialler, self._line
        if line:
            first = dialler.hubs[0]
            link = uplink_reasons.connected_to(line.hub.address)
            if line.hub != first:
                link = uplink_reasons.on_fallback_hub(line.hub.address, dialler.problem_of(first))
            if (share := self._progress.share_done) is not None:
                backlog, time_left = self._progress.backlog, self._progress.time_left(now)
                remark = uplink_reasons.backfilling(backlog, share, time_left)
                return Condition(State.SENDING, link.with_remark(remark))
            return self.working(now, link)
        problem = next(filter(None, map(dialler.problem_of, dialler.hubs)), None)
        has_connected = self.status.condition.state is not State.STARTING
        if problem is None or (has_connected and now - self._lost_at < GRACE):
            return self.status.condition._replace(loss=None)
        reason = uplink_reasons.while_holding(problem, len(self._holding))
        return Condition(State.DOWN, reason, since=self._answered_at)

    def loss(self, now: float) -> Reason | None:
        if trouble := self._spool_trouble(now):
            return trouble
        is_not_keeping = self._line and not self._line.session.hub_is_keeping
        return uplink_reasons.HUB_NOT_KEEPING if is_not_keeping else None

    def uplink_figures(self) -> UplinkFigures:
        now, used = self.clock.monotonic(), self._spooler.data_use
        self._progress.note(self._backlog, now)
        return UplinkFigures(
            hub=self._line.hub.address if self._line else None,
            spooled=len(self._holding),
            backlog=self._progress.backlog,
            progress=self._progress.share_done,
            time_left=self._progress.time_left(now),
            bytes_today=used.today,
            bytes_this_month=used.this_month,
        )

    @property
    def _backlog(self) -> int:
        return self._line.session.backlog if self._line else len(self._holding)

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
            session.batch_time = self.settings.batch
            session.status = Status(self._inputs, code, 0, 0, *self._spooler.data_use)

    async def _use(self, line: Line) -> Line | None:
        """Send by this line until it fails, or until there is a better one, which is returned."""
        began, session = self.clock.monotonic(), line.session
        assert session.welcome, "a line is used only once the hub has welcomed us"
        self._line = line
        self._spooler.learn_time(session.welcome, session.heard_at)
        self._update_session()
        session.start(began)
        if self._is_leaving:
            session.leave(began)
        log.debug("%s is connected to %s", self.title, line.hub.address)
        async with asyncio.TaskGroup() as tasks:
            better = tasks.create_task(self._dialler.better_than(line.hub))
            better.add_done_callback(lambda _: line.stream.wake())
            try:
                await self._exchange_until(line, better)
            except LineFailed as failure:
                self._dialler.problems[line.hub] = failure.reason
            finally:
                self._hang_up()
                better.cancel()
        if not better.cancelled():
            log.info("%s returns to %s", self.title, better.result().hub.address)
            return better.result()
        await asyncio.sleep(began + SHORTEST_CONNECTION - self.clock.monotonic())
        return None

    async def _exchange_until(self, line: Line, better: asyncio.Task[Line]) -> None:
        while not better.done():
            await line.exchange()
            if line.session.wants_backlog:
                self._backlog_is_wanted.set()
        # What is still unacknowledged after this goes to both hubs.
        line.session.leave(self.clock.monotonic())
        with suppress(TimeoutError):
            async with asyncio.timeout(SETTLE_TIME):
                while line.session.in_flight:
                    await line.exchange()

    def _hang_up(self) -> None:
        if line := self._line:
            self._line, self._lost_at = None, self.clock.monotonic()
            self._answered_at = line.session.heard_at
            line.close()

    async def _send_backlog_forever(self) -> None:
        """This is a task of its own, so that live messages never wait for the disk."""
        while True:
            await self._backlog_is_wanted.wait()
            self._backlog_is_wanted.clear()
            while (line := self._line) and line.session.wants_backlog:
                session = line.session
                batch = await self._spooler.oldest(session.skip, session.backlog_batch_size)
                if batch and (batch := self._without_expired(batch)) is None:
                    await asyncio.sleep(0)
                    continue
                session.send_backlog(batch, self.clock.monotonic())
                line.stream.wake()

    def _without_expired(self, batch: Batch) -> Batch | None:
        """Up to its first message that is too old. If it begins with such, those are dropped."""
        if not self.settings.max_age:
            return batch
        oldest = milliseconds(self.clock.monotonic() - self.settings.max_age)
        is_expired, alike = next(groupby(batch.records, lambda record: record.heard < oldest))
        batch = batch._replace(records=list(alike))
        if not is_expired:
            return batch
        self.counters.drop(Drop.TOO_OLD, sum(p.size for p in self._holding.release(batch.span)))
        return None


read_settings = UplinkForwarder.read
create = UplinkDestination
