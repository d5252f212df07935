"""Alerts, as the rest of the mixer sees them: one component, with a row in the health report."""

import asyncio
import logging
import socket
from contextlib import suppress
from functools import reduce

from aismixer.alerts import delivery, wording
from aismixer.alerts.digest import Digest
from aismixer.alerts.dispatch import Deliver, Dispatcher
from aismixer.alerts.incidents import Incidents
from aismixer.alerts.ledger import Ledger
from aismixer.alerts.state_file import AlertState
from aismixer.alerts.state_store import StateStore
from aismixer.clock import Clock, Instant
from aismixer.config.alerts import AlertSettings
from aismixer.health import alert_reasons, reasons
from aismixer.health.condition import Condition, Reason, State
from aismixer.health.drops import Drop, DropClass
from aismixer.health.events import Event
from aismixer.net.component import Component
from aismixer.operations import AlertRole, AlertStanding, Operations
from aismixer.text import counted

log = logging.getLogger(__name__)

SAVE_INTERVAL = 1.0
STOP_WAIT = 3.0
"""The longest that a stop waits for a message that is under way."""


class Alerter(Component[AlertSettings]):
    """Watches the mixer's conditions. Its own troubles are never more than a `check`."""

    main_total = "sent"
    has_finishing = True

    def __init__(
        self,
        settings: AlertSettings,
        clock: Clock,
        mixer: Operations,
        deliver: Deliver = delivery.deliver,
    ) -> None:
        super().__init__(settings, clock)
        self._mixer = mixer
        self._store = StateStore(settings.state_dir, clock)
        self._dispatcher = Dispatcher(deliver, self.counters, clock)
        self._incidents = Incidents(settings.after, clock.monotonic())
        self._digest = Digest(clock.monotonic())
        self._ledger, self._is_standing_by = Ledger(), False
        self._has_loaded = False
        self.counters.totals.update(sent=0, failures=0)

    @property
    def title(self) -> str:
        return "alerts"

    async def run(self) -> None:
        loaded, now = await self._store.load(), self.clock.monotonic()
        self._incidents = Incidents(self.settings.after, now, loaded.open)
        self._digest = Digest(now, loaded.waiting)
        self._ledger = Ledger(loaded.told)
        self._dispatcher.restore(self.settings.urls, loaded.unsent)
        self._has_loaded = True
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._dispatcher.run())
            while True:
                if self._store.is_ready(self.clock.monotonic()):
                    await self._save()
                await asyncio.sleep(SAVE_INTERVAL)

    def reconfigured(self) -> None:
        self._incidents.after = self.settings.after
        self._dispatcher.change_to(self.settings.urls)

    def tick(self, now: float) -> None:
        if not self._has_loaded:
            return
        self.counters.drop(Drop.BACKLOG_FULL, self._digest.add(self._news(now), now))
        if events := self._digest.take(self.settings.after, now):
            name = wording.mixer_name(self._mixer.report().station_id, socket.gethostname())
            self._dispatcher.post(wording.notice_of(events, name))

    def assess(self, now: float) -> Condition:
        if not self._has_loaded:
            return Condition(State.STARTING, reasons.STARTING)
        reason = alert_reasons.watching(len(self.settings.urls), len(self._incidents.open()))
        if self._is_standing_by:
            reason = alert_reasons.standing_by(len(self.settings.urls))
        remark = alert_reasons.HELD_BACK if self._digest.is_holding_back(now) else None
        state = State.SENDING if self.meter.is_active(now) else State.IDLE
        return Condition(state, reason.with_remark(remark))

    def loss(self, now: float) -> Reason | None:
        dropped = self.recent_drops.of_class(DropClass.LOST).total()
        troubles = [
            self._dispatcher.fault(),
            alert_reasons.alerts_dropped(dropped) if dropped else None,
            self._store.fault(now),
        ]
        found = list(filter(None, troubles))
        return reduce(reasons.joined, found) if found else None

    def queued(self) -> int:
        return self._dispatcher.queued()

    async def finish(self) -> None:
        if not self._has_loaded:
            return
        with suppress(TimeoutError):
            await asyncio.wait_for(self._dispatcher.stop(), STOP_WAIT)
        await self._save()
        if unsent := self.queued():
            log.warning("alerts stop with %s unsent", counted(unsent, "message"))

    def close(self) -> None:
        self._store.close()

    def _news(self, now: float) -> list[Event]:
        """Return the events that this mixer is to send, which are none while another hub sends."""
        ledger, incidents = self._ledger, self._incidents
        turn = self._mixer.alert_turn(AlertStanding(self._dispatcher.can_send(), ledger.delivered))
        self._is_standing_by = turn.role is AlertRole.STANDING_BY
        ledger.merge(turn.told, incidents, now)
        others = [each for each in self._mixer.subjects() if each.title != self.title]
        news = incidents.observe(others, Instant(now, self.clock.time()))
        events = [] if self._is_standing_by else ledger.take_untold(news, incidents.open())
        if not (events or self._digest.waiting()) and self._dispatcher.has_delivered_all():
            ledger.note_delivered()
        return events

    async def _save(self) -> None:
        state = AlertState(
            self._incidents.open(),
            self._digest.waiting(),
            self._dispatcher.unsent(),
            self._ledger.entries(),
        )
        await self._store.save(state, self.settings.state_dir)
