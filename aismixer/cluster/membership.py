"""Publishes this hub's record, reads the others', and holds the lease on the cluster's alerts."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from aismixer.clock import Clock
from aismixer.cluster.link import StoreFailed
from aismixer.cluster.record import Phase, Record
from aismixer.cluster.store import LEASE_TIME, Store
from aismixer.cluster.view import Presence, View
from aismixer.jsonform import to_json
from aismixer.net.component import record_condition
from aismixer.net.waiting import wait_until_set
from aismixer.operations import AlertRole, AlertStanding, AlertTurn, CannotForget

INTERVAL = 2.0
_STANDING_HOLDS_FOR = 5.0
"""The alerter gives its standing every second, so an older one means that alerts are turned off."""


class Membership:
    """This hub's membership of the cluster. It publishes nothing until `publish` is called."""

    def __init__(self, hub: str, run: str, clock: Clock) -> None:
        self.view = View(hub)
        self._run, self._clock = run, clock
        self._describe: Callable[[], Record] | None = None
        self._store: Store | None = None
        self._exchanging, self._is_due = asyncio.Lock(), asyncio.Event()
        self._has_lease, self._alone_from = False, clock.monotonic() + LEASE_TIME
        self._standing: tuple[float, AlertStanding] | None = None

    def publish(self, describe: Callable[[], Record]) -> None:
        """Publish the record that `describe` gives, now and at every later exchange."""
        self._describe = describe
        self._is_due.set()

    async def exchange_forever(self, store: Store) -> None:
        """Write our record and read the others', every `INTERVAL`. Raises StoreFailed."""
        self._store = store
        try:
            while True:
                self._is_due.clear()
                async with self._exchanging:
                    await self._exchange(store)
                await wait_until_set(self._is_due, INTERVAL)
        finally:
            self._store = None
            self._alone_from = min(self._alone_from, self._clock.monotonic() + LEASE_TIME)
            self.view.lose_touch()

    def tick(self, now: float) -> None:
        for peer in self.view.peers:
            record_condition(peer.title, peer.status, peer.condition(), now)

    def alert_turn(self, standing: AlertStanding) -> AlertTurn:
        now = self._clock.monotonic()
        self._standing = now, standing
        told = [each for peer in self.view.peers for each in peer.record.told]
        role = AlertRole.SENDING if self._has_lease else AlertRole.STANDING_BY
        return AlertTurn(AlertRole.ALONE if now >= self._alone_from else role, told)

    async def forget(self, hub: str) -> None:
        """Replace a dead hub's record with one that says that it has left. Raises CannotForget."""
        peers = {each.name: each for each in self.view.peers}
        if hub not in peers:
            others = ", ".join(peers) or "none"
            raise CannotForget(f"no other hub has that name; the others are: {others}")
        if peers[hub].presence is not Presence.GONE:
            raise CannotForget(f"hub {hub} is not down; stop it first")
        async with self._exchanging:
            if self._store is None:
                raise CannotForget("the store cannot be reached; try again once it is back")
            try:
                await self._store.replace(hub, to_json(Record(phase=Phase.LEFT)))
                await self._exchange(self._store)
            except StoreFailed as failure:
                raise CannotForget(failure.reason.text) from None

    async def say_goodbye(self, phase: Phase) -> None:
        """Publish a last record with this phase, and give up the lease on the alerts."""
        async with self._exchanging:
            describe, self._describe = self._describe, None
            if self._store and describe:
                last = replace(self._complete(self.view.own), phase=phase, present={})
                with suppress(StoreFailed):
                    await self._store.exchange(self.view.hub, to_json(last), wants_lease=False)

    async def _exchange(self, store: Store) -> None:
        if self._describe is None:
            return
        record, view = self._complete(self._describe()), self.view
        # A hub whose alerts cannot get out keeps the lease only if no other could do better.
        has_alerts = self._present_standing() is not None
        wants_lease = record.can_alert or (has_alerts and not view.has_other_that_can_alert())
        listing = await store.exchange(view.hub, to_json(record), wants_lease)
        now = self._clock.monotonic()
        view.update(record, listing.entries, now)
        self._has_lease, self._alone_from = listing.has_lease, math.inf
        self.tick(now)

    def _complete(self, record: Record) -> Record:
        standing = self._present_standing()
        return replace(
            record,
            run=self._run,
            can_alert=bool(standing and standing.can_send),
            sends_alerts=bool(standing and self._has_lease),
            told=standing.told if standing else [],
        )

    def _present_standing(self) -> AlertStanding | None:
        if self._standing and self._clock.monotonic() - self._standing[0] < _STANDING_HOLDS_FOR:
            return self._standing[1]
        return None
