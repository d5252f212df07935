"""The cluster, as the rest of the mixer sees it: one component, with a row in the health report."""

import asyncio
import math
from contextlib import closing

from aismixer.backoff import backoff
from aismixer.clock import Clock
from aismixer.cluster.claims import Claims
from aismixer.cluster.link import Access, StoreFailed
from aismixer.cluster.membership import Membership
from aismixer.cluster.record import Phase
from aismixer.cluster.sentinels import Sentinels
from aismixer.cluster.store import Store, new_run, prefix_of
from aismixer.config.cluster import ClusterSettings
from aismixer.health import cluster_reasons, reasons
from aismixer.health.condition import Condition, Reason, State
from aismixer.net.component import Component
from aismixer.net.threads import in_thread
from aismixer.net.tls import client_context

SHOWN_FOR = 5.0
"""A failure stays in the verdict for this long after its end, so that none goes unseen."""
_POLL = 0.005


class Cluster(Component[ClusterSettings]):
    """Keeps this hub joined to the store. Its own troubles are never more than a `check`."""

    main_total = "claimed"
    starts_early = has_finishing = True

    def __init__(self, settings: ClusterSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._run, self._has_work = new_run(), asyncio.Event()
        prefix = prefix_of(settings.cluster_name)
        self.claims = Claims(prefix, self.counters, clock, self._has_work.set)
        self.membership = Membership(settings.hub_name, self._run, clock)
        self._store: Store | None = None
        """Set while claims are being made in it."""
        self._failure: Reason | None = None
        """The latest failure, which may be over by now."""
        self._store_was_lost, self._rejoined_at = False, -math.inf
        self._in_use, self._has_changed = settings, asyncio.Event()
        self._last_phase = Phase.STOPPED
        self.counters.totals["failures"] = 0

    @property
    def title(self) -> str:
        return "cluster"

    async def run(self) -> None:
        while True:
            self._in_use = self.settings
            self._has_changed.clear()
            async with asyncio.TaskGroup() as tasks:
                joined = tasks.create_task(self._stay_joined(self.settings))
                await self._has_changed.wait()
                joined.cancel()

    def reconfigured(self) -> None:
        if self.settings != self._in_use:
            self._has_changed.set()

    def leave(self) -> None:
        """Note that a reload has taken this hub out, so the others do not report it as down."""
        self._last_phase = Phase.LEFT
        self.claims.release()

    def tick(self, now: float) -> None:
        self.membership.tick(now)

    def assess(self, now: float) -> Condition:
        settings, store = self.settings, self._store
        if store:
            joined = cluster_reasons.in_cluster(
                settings.cluster_name, settings.hub_name, store.address
            )
            return Condition(State.SENDING if self.meter.is_active(now) else State.IDLE, joined)
        if self._store_was_lost:
            return Condition(State.QUIET, reasons.WORKING)
        return Condition(State.STARTING, reasons.connecting(settings.address))

    def loss(self, now: float) -> Reason | None:
        if self._failure and self._store_was_lost:
            return cluster_reasons.relaying_alone(self._failure)
        if self._failure and now - self._rejoined_at < SHOWN_FOR:
            return cluster_reasons.rejoined(self._failure)
        if self._store and now - self.claims.overflowed_at < SHOWN_FOR:
            return cluster_reasons.relaying_alone(cluster_reasons.store_slow(self._store.address))
        if self.membership.view.is_name_shared:
            return cluster_reasons.hub_name_shared(self.settings.hub_name)
        return None

    def queued(self) -> int:
        return len(self.claims)

    async def pass_on(self) -> None:
        now = self.clock.monotonic()
        while self.claims.held_since <= now:
            await asyncio.sleep(_POLL)

    async def finish(self) -> None:
        await self.membership.say_goodbye(self._last_phase)

    async def _stay_joined(self, settings: ClusterSettings) -> None:
        first = settings.remotes[0]
        tls = (
            await in_thread(lambda: client_context(settings.ca_file)) if settings.uses_tls else None
        )
        access = Access(first.username, settings.password_file, first.database, tls)
        waits = backoff(longest=1.0)
        with closing(Sentinels(settings.sentinels, settings.master_name, access)) as sentinels:
            while True:
                try:
                    await self._join(settings, access, sentinels)
                except* StoreFailed as failures:
                    failure = failures.exceptions[0]
                    assert isinstance(failure, StoreFailed), "task groups are not nested"
                    self._note_failure(failure.reason)
                    sentinels.move_on()
                    await asyncio.sleep(next(waits))

    async def _join(self, settings: ClusterSettings, access: Access, sentinels: Sentinels) -> None:
        """Raises StoreFailed, or returns when the Sentinels have chosen another server."""
        url = settings.url
        server = (url.host, url.port) if url else await sentinels.master()
        with closing(Store(server, access, settings.cluster_name, self._run)) as store:
            await store.connect()
            try:
                async with asyncio.TaskGroup() as group:
                    self._open(store)
                    tasks = [
                        group.create_task(self._claim_forever(store)),
                        group.create_task(self.membership.exchange_forever(store)),
                    ]
                    await (asyncio.Future() if url else sentinels.until_it_is_not(server))
                    for task in tasks:
                        task.cancel()
            finally:
                self._store, self.claims.is_open = None, False
                self.claims.release()
        self._note_failure(cluster_reasons.store_replaced(store.address))

    def _open(self, store: Store) -> None:
        if self._store_was_lost:
            self._rejoined_at, self._store_was_lost = self.clock.monotonic(), False
        self._store, self.claims.is_open = store, True

    async def _claim_forever(self, store: Store) -> None:
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            keys = self.claims.begin_round()
            self.claims.settle(await store.claim(keys, self.claims.lifetime) if keys else [])

    def _note_failure(self, reason: Reason) -> None:
        self._failure, self._store_was_lost = reason, True
        self.counters.totals["failures"] += 1
        self.refresh()
