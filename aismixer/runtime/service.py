"""The service that a mixer and a feeder both are: it starts, ticks, reloads and stops."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

from aismixer import __version__
from aismixer.ais.geography import Position
from aismixer.clock import Clock
from aismixer.config.faults import ConfigError, Fault, Place
from aismixer.config.half_saved import refuse_if_half_saved
from aismixer.config.load import Setup, with_present_stations
from aismixer.config.routing import Routing
from aismixer.core.engine import Engine
from aismixer.health.image import ImageStatus
from aismixer.health.report import Report, RoutingStatus
from aismixer.health.verdict import Assessment, Subject
from aismixer.ingress.fan_in import BATCH_FRAMES, QUEUE_BATCHES, FanIn
from aismixer.ingress.input import InputContext
from aismixer.net.sockets import BindError
from aismixer.net.threads import in_thread
from aismixer.operations import (
    AlertRole,
    AlertStanding,
    AlertTurn,
    ArchiveQuery,
    CannotForget,
    NoHistory,
    Operations,
    QueryFailed,
    Reloaded,
    SentLine,
)
from aismixer.routing import RoutingState
from aismixer.runtime.components import Components
from aismixer.runtime.engines import DataPlane, choose_data_plane
from aismixer.runtime.factory import make_component
from aismixer.runtime.health import HealthMonitor
from aismixer.runtime.key_watcher import watch_file
from aismixer.runtime.peers import expect_peers
from aismixer.runtime.pipeline import Pipeline
from aismixer.runtime.report_rows import make_rows
from aismixer.runtime.supervisor import Supervisor
from aismixer.system import logs
from aismixer.system.image import read_status
from aismixer.system.notify import Notifier
from aismixer.text import counted

if TYPE_CHECKING:
    from aismixer.chart.chart import Chart
    from aismixer.cluster.service import Cluster
    from aismixer.health.history import History
    from aismixer.runtime.chart_keeper import ChartKeeper
    from aismixer.runtime.clustering import Clustering
    from aismixer.runtime.recorder import Recorder

log = logging.getLogger(__name__)
TICK = 1.0
_NO_ARCHIVE = "nothing is recorded; add the line 'archive: {}' to the config"


class Service(Operations):
    """Every input, through the pipeline, to every destination.

    Make it inside the event loop that will run it. `load` reads the setup afresh for a reload.
    """

    def __init__(
        self,
        setup: Setup,
        clock: Clock,
        load: Callable[[], Setup] | None = None,
        engine: Engine | None = None,
    ) -> None:
        self.setup, self.clock, self.load = setup, clock, load or (lambda: setup)
        self.supervisor = Supervisor()
        self.notifier = Notifier()
        self._data_plane = DataPlane(engine) if engine else choose_data_plane(setup.config, clock)
        self.pipeline = Pipeline(self._data_plane.engine, clock)
        fan_in = FanIn(self.pipeline.process, clock)
        self.context = InputContext(clock, fan_in, receiver=self._data_plane.receiver)
        make = partial(make_component, self.context, self)
        self.components = Components(make, self.supervisor, self.context.fan_in, clock)
        self.health = HealthMonitor(self.components, self.context, self.pipeline.sources)
        self.reload_checks: list[Callable[[Setup], str | None]] = []
        """Each of these may have a note for the user about a setup that is being reloaded."""
        self._started_at = clock.monotonic()
        self._first_config = setup.config
        self._routing = RoutingState(setup.table)
        self._routing_was_replaced = False
        self._keys_error: str | None = None
        self._changing, self._querying = asyncio.Lock(), asyncio.Lock()
        self._chart_keeper: ChartKeeper | None = None
        self._clustering: Clustering | None = None
        self._image: ImageStatus | None = None
        self._is_stopping = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        """After a clean stop, what had arrived is still relayed. After a failure, nothing is."""
        async with self.supervisor:
            with closing(self.components):
                self.supervisor.start("pipeline", self.context.fan_in.run)
                await self.components.start(
                    self.setup.config.endpoints, lambda: self.adopt(self.setup)
                )
                for warning in self.setup.warnings:
                    log.warning("%s", warning)
                upkeep = self.supervisor.start("upkeep", self._tick_forever)
                self.supervisor.start(
                    "keys", lambda: watch_file(self._keys_file, self._reload_keys)
                )
                yield self
                self._is_stopping = True
                await self._changing.acquire()  # It is never released, so no change can follow.
                self.supervisor.retire(upkeep)  # It would report the closed inputs as faults.
                if self._chart_keeper:
                    await self._chart_keeper.finish()
                await self.components.finish()

    def adopt(self, setup: Setup) -> None:
        """Put a setup in force, whose components are already running."""
        self.setup = setup
        expect_peers(setup, self.context, self.components.inputs, self.pipeline.sources)
        if not self.context.intake and any(each.kind == "uplink" for each in setup.config.inputs):
            from aismixer.runtime.intake import UplinkIntake

            self.context.intake = UplinkIntake(self.pipeline, self.clock)
        self._configure_pipeline()

    def tick(self, now: float) -> None:
        self.pipeline.tick()
        self.components.tick(now)
        self.health.refresh(now)
        self._note_history()
        inputs, self._image = self.health.input_statuses(), read_status()
        for destination in self.components.destinations:
            destination.image = self._image
            destination.report_inputs(inputs)
        self.pipeline.sources.forget_idle(now)

    def assess(self) -> Assessment:
        now = self.clock.monotonic()
        self.health.refresh(now)
        return self.health.assess(now)

    def subjects(self) -> list[Subject]:
        return self._clustering.all_hubs_subjects() if self._clustering else self.health.subjects()

    def why_not_ready(self) -> str | None:
        inputs = self.components.inputs
        if self._is_stopping:
            return "it is stopping"
        faults = (
            f"{each.title}: {each.cannot_listen.text}" for each in inputs if each.cannot_listen
        )
        return next(faults, None) if inputs else "it has no input"

    def alert_turn(self, standing: AlertStanding) -> AlertTurn:
        if self._clustering:
            return self._clustering.membership.alert_turn(standing)
        return AlertTurn(AlertRole.SENDING)

    async def forget_hub(self, name: str) -> None:
        if self._clustering is None:
            raise CannotForget("this mixer is in no cluster")
        await self._clustering.membership.forget(name)

    def report(self) -> Report:
        verdict, summary, problems, losses = assessment = self.assess()
        clustering = self._clustering
        now, engine, stations = self.clock.monotonic(), self.pipeline.engine, self.context.stations
        stats = engine.stats()
        rows = make_rows(self.components, self.context, self.pipeline.sources, clustering, now)
        has_udpsec = any(each.kind == "udpsec" for each in self.setup.config.inputs)
        return Report(
            version=__version__,
            engine=engine.name,
            station_id=self.setup.config.station_id,
            uptime=round(now - self._started_at, 1),
            verdict=verdict,
            ok=not problems,
            summary=summary,
            problems=problems,
            losses=losses,
            warnings=[
                *filter(None, [self._keys_error]),
                *map(str, self.setup.warnings),
                *(clustering.warnings() if clustering else ()),
                *(self._image.warnings() if self._image else ()),
            ],
            reload_error=self.health.reload_error,
            config_modified=self.setup.modified,
            routing=self.routing_status(),
            queue_limit=QUEUE_BATCHES * BATCH_FRAMES,
            log_lines_dropped=logs.lines_dropped(),
            assembler=asdict(stats.assembler),
            deduplicator=asdict(stats.deduplicator),
            secure=asdict(stations.hub.state.stats()) if stations and has_udpsec else None,
            hubs=clustering.rows(assessment, now) if clustering else [],
            image=self._image,
            **rows._asdict(),
        )

    async def reload(self) -> Reloaded:
        """A reload runs to its end even if its caller is cancelled, as a client is at a stop."""
        return await asyncio.shield(self._reload())

    async def _reload(self) -> Reloaded:
        async with self._changing:
            self.notifier.send("RELOADING=1")
            try:
                setup = await in_thread(self.load)
                refuse_if_half_saved(setup, self.setup)
                notes = await self.change_to(setup)
            except (ConfigError, BindError) as error:
                self.health.reload_error = str(error)
                for line in self.health.reload_error.splitlines():
                    log.error("reload refused, nothing changed: %s", line)
                raise ConfigError(Fault(Place(), self.health.reload_error)) from None
            finally:
                self.notifier.send("READY=1")
            self.health.reload_error = None
            for note in notes:
                log.warning("%s", note)
            log.info("reloaded")
            return Reloaded(notes, self.routing_status())

    async def change_to(self, setup: Setup) -> list[str]:
        """Switch to a new setup, and return notes for the user. A BindError changes nothing."""
        notes = [str(warning) for warning in setup.warnings]
        if setup.config.control != self._first_config.control:
            notes.append(
                f"{setup.config.place('control')}: a change under 'control' needs a restart"
            )
        if setup.config.engine != self._first_config.engine:
            notes.append(f"{setup.config.place('engine')}: a change of 'engine' needs a restart")
        notes += filter(None, (check(setup) for check in self.reload_checks))
        if self._routing_was_replaced:
            notes.append("the config's routing has replaced the routing that was set at run time")

        def switch() -> None:
            self._routing.replace(setup.table)
            self._routing_was_replaced, self._keys_error = False, None
            self.pipeline.sources.excuse_stopped(self.clock.monotonic())
            self.adopt(setup)

        await self.components.change_to(setup.config.endpoints, switch)
        return notes

    def routing_status(self) -> RoutingStatus:
        generation, table = self._routing.snapshot()
        return RoutingStatus(
            generation=generation,
            enabled=table is not None,
            zone_names=list(table.zone_names if table else ()),
            route_names=list(table.route_names if table else ()),
            target_ids=list(table.target_names if table else ()),
        )

    async def replace_routing(
        self, routing: Routing | None, expected_generation: int | None
    ) -> None:
        async with self._changing:  # A reload meanwhile would give the table's ids other meanings.
            forwarders = self.setup.config.forwarders
            table = await in_thread(partial(routing.compile, forwarders)) if routing else None
            generation, _ = self._routing.replace(table, expected_generation)
            self._routing_was_replaced = True
            self._configure_pipeline()
        log.info(
            "routing was %s, at generation %d", "replaced" if table else "disabled", generation
        )

    @contextmanager
    def tail(self, listener: Callable[[SentLine], None]) -> Iterator[None]:
        self.pipeline.listeners.append(listener)
        try:
            yield
        finally:
            self.pipeline.listeners.remove(listener)

    async def history(self, name: str | None) -> "History":
        if self.pipeline.recorder is None:
            raise NoHistory(_NO_ARCHIVE)
        self._note_history()
        return await self.pipeline.recorder.history(name)

    def antenna(self) -> Position | None:
        position = self.setup.config.position
        return position.position if position else None

    def chart(self) -> "Chart":
        """The chart is made on first use and then kept. It is fed only while there is a page."""
        if self._chart_keeper is None:
            from aismixer.runtime.chart_keeper import ChartKeeper

            self._chart_keeper = ChartKeeper(lambda: self.setup.config, self.context, self.pipeline)
            self.supervisor.start("chart", self._chart_keeper.run)
        return self._chart_keeper.chart

    def query_archive(self, query: ArchiveQuery) -> AsyncGenerator[bytes, None]:
        if self.setup.config.archive is None:
            raise QueryFailed(_NO_ARCHIVE)
        from aismixer.runtime.archive_query import answer

        return answer(self.setup.config.archive.state_dir, query, self._querying)

    def _note_history(self) -> None:
        if self.pipeline.recorder:
            from aismixer.runtime.tracking import tracked

            everything = tracked(self.components, self.context, self.pipeline.sources)
            self.pipeline.recorder.observe(everything)

    def _keys_file(self) -> Path | None:
        return self.setup.config.authorized_keys_file if self.setup.config.is_hub else None

    async def _reload_keys(self) -> None:
        async with self._changing:
            try:
                setup = await in_thread(partial(with_present_stations, self.setup))
            except ConfigError as error:
                self._keys_error = f"the stations stay as they were: {error.faults[0]}"
                log.error("%s", self._keys_error)
                return
            self._keys_error = None
            if setup.stations != self.setup.stations:
                self.adopt(setup)
                log.info("%s authorised now", counted(len(setup.stations), "station"))

    def _configure_pipeline(self) -> None:
        routing, destinations = self._routing.snapshot(), self.components.destinations
        for destination in destinations:
            destination.antenna, destination.send_runs = self.antenna(), self._data_plane.send_runs
        recorder = cast("Recorder | None", self.components.service("archive"))
        if (previous := self.pipeline.recorder) and previous is not recorder:
            previous.hand_over_to(recorder)
        chart = self.chart() if self.setup.config.http else None
        if chart:
            chart.place_sources()
        self.pipeline.configure(self.setup.config, routing, destinations, recorder, chart)
        self._configure_cluster()
        self._note_history()  # What is new must be counted from before its first message.

    def _configure_cluster(self) -> None:
        cluster = cast("Cluster | None", self.components.service("cluster"))
        if self._clustering and self._clustering.cluster is not cluster:
            self._clustering.detach()
            self._clustering = None
        if cluster:
            from aismixer.runtime.clustering import Clustering

            parts = self.context, self.pipeline, self.health
            self._clustering = self._clustering or Clustering(cluster, *parts, self._started_at)
            self._clustering.configure(self.setup)

    async def _tick_forever(self) -> None:
        while True:
            self.tick(self.clock.monotonic())
            await asyncio.sleep(TICK)
