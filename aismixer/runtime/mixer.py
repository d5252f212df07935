"""The mixer: every input, through the pipeline, to every destination."""

import logging
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from itertools import product
from typing import Any

from aismixer.config.endpoints import Endpoint
from aismixer.config.http import HttpSettings
from aismixer.config.load import Setup
from aismixer.config.load_feeder import DEFAULT_NAME
from aismixer.config.mixer import Config
from aismixer.core import IngressFrame, ProcessorOptions, ProcessorOutput, PythonDataPlaneProcessor
from aismixer.core.tally import Tally
from aismixer.core.targets import TargetPolicy
from aismixer.core.vessels import Vessels
from aismixer.egress import Forwarder
from aismixer.ingress.input import Intake
from aismixer.net.part import Part
from aismixer.net.sockets import is_loopback
from aismixer.routing import RoutingState, RoutingTable
from aismixer.runtime.logs import traffic
from aismixer.runtime.pipeline import Pipeline
from aismixer.runtime.policies import policies_for
from aismixer.runtime.service import Service
from aismixer.runtime.transports import make_part

log = logging.getLogger(__name__)
MAX_PENDING_BYTES = 16 << 20


class Mixer(Service[Setup]):
    def __init__(self, setup: Setup, load: Callable[[], Setup] | None = None) -> None:
        self.pipeline = Pipeline(PythonDataPlaneProcessor(), RoutingState(setup.table))
        super().__init__(self.pipeline.run_batch, setup, load)
        self.reload_checks: list[Callable[[Setup], str | None]] = []
        """Each may have a note for the user about a setup that is being reloaded."""
        self.roster.make_part = self._make_part
        self.vessels = Vessels()
        self._policies: list[TargetPolicy] = []
        self._control = setup.config.control
        self._routing_was_replaced = False

    async def start(self, stack: AsyncExitStack) -> None:
        await self.roster.change_to(self.setup.config.endpoints, lambda: self._switch(self.setup))
        for warning in self.setup.warnings:
            log.warning("%s", warning)

    async def apply(self, setup: Setup) -> list[str]:
        notes = [str(warning) for warning in setup.warnings]
        if setup.config.control != self._control:
            place = setup.config.place("control")
            notes.append(f"{place}: a change under 'control' needs a restart")
        notes += filter(None, (check(setup) for check in self.reload_checks))
        if self._routing_was_replaced:
            notes.append("the config's routing has replaced the routing that was set at run time")

        def switch() -> None:
            self._switch(setup)
            self.pipeline.routing.replace(setup.table)
            self._routing_was_replaced = False

        await self.roster.change_to(setup.config.endpoints, switch)
        for note in notes:
            log.warning("%s", note)
        return notes

    def replace_routing(self, table: RoutingTable | None, expected_generation: int | None) -> None:
        """Until the next reload or restart."""
        generation, _ = self.pipeline.routing.replace(table, expected_generation)
        self._routing_was_replaced = True
        log.info(
            "routing was %s, at generation %d", "replaced" if table else "disabled", generation
        )

    def target_names(self, targets: Sequence[int]) -> list[str]:
        return [self.roster.destinations[target].settings.name for target in targets]

    def tick(self, now: float) -> None:
        self.pipeline.processor.cleanup_expired()
        super().tick(now)
        self.pipeline.sources.forget_idle(now)

    def refresh(self, now: float) -> None:
        super().refresh(now)
        sources = self.pipeline.sources
        sources.sample(now)
        for station in self.intake.stations.known.values() if self.intake.stations else ():
            condition = station.assess(now, sources[station.source_id].meter.is_active(now))
            station.status.update(f"station {station.source_id}", condition, now)

    def _make_part(
        self, settings: Endpoint, intake: Intake, listener: socket.socket | None
    ) -> Part[Any]:
        if isinstance(settings, HttpSettings) and listener:
            from aismixer.runtime.page import status_page

            return status_page(settings, listener, self)
        return make_part(settings, intake, listener)

    def _switch(self, setup: Setup) -> None:
        pipeline, destinations = self.pipeline, self.roster.destinations
        self.setup = setup
        self.intake.aliases = setup.aliases
        self._admit_stations(setup)
        self.intake.feeders.expect_default(self._fed_input(setup), time.monotonic())
        _tune(pipeline.processor, setup.config)
        pipeline.forwarder = Forwarder((d.settings.id and d.settings.name, d) for d in destinations)
        self._policies = policies_for(destinations, setup.config.position, self._policies)
        decodes = setup.config.http or any(policy.filter for policy in self._policies)
        pipeline.processor.set_policies(self._policies, self.vessels if decodes else None)
        pipeline.taps = [tap for tap in pipeline.taps if tap != self._log_traffic]
        if setup.config.debug:
            pipeline.taps.append(self._log_traffic)

    def _fed_input(self, setup: Setup) -> Tally | None:
        """The tally of the input to which the config's own feeder should report."""
        outputs = [f.output for f in setup.feeders if f.name == DEFAULT_NAME and f.input]
        for output, part in product(outputs, self.roster.inputs):
            ours = part.settings.listener
            if (
                ours
                and output.kind == part.settings.kind == "udp"
                and output.port == ours.port
                and is_loopback(output.host)
                and ours.hears(output.host)
            ):
                return part.tally
        return None

    def _admit_stations(self, setup: Setup) -> None:
        sources = self.pipeline.sources
        sources.pin([f"udpsec:{name}" for name in setup.stations])
        if not setup.config.sec_inputs:
            self.intake.stations = None
            return
        from aismixer.ingress.stations import Stations

        stations = self.intake.stations = self.intake.stations or Stations(setup.private_key)
        stations.configure(setup.private_key, setup.stations, lambda name: sources[name].tally)

    def _log_traffic(self, frame: IngressFrame, outputs: Sequence[ProcessorOutput]) -> None:
        traffic.debug("in  %s %s", frame.source_id, frame.payload.strip().decode(errors="replace"))
        for message, targets in outputs:
            names = ",".join(self.target_names(targets))
            traffic.debug("out %s %s", names or "nowhere", message.strip().decode())


def _tune(processor: PythonDataPlaneProcessor, config: Config) -> None:
    processor.options = ProcessorOptions(
        station_id=config.station_id,
        c_preserve_ingress_c=config.c_preserve_ingress_c,
        g_preserve_ingress_gid=config.g_preserve_ingress_gid,
        g_always_tag_single=config.g_always_tag_single,
        g_id_digits=config.g_id_digits,
        verify_checksums=config.verify_checksums,
        dedup_key=config.dedup.key,
    )
    processor.deduplicator.ttl = config.dedup.ttl
    processor.deduplicator.max_entries = config.limits.max_entries
    processor.assembler.max_pending_groups = config.limits.max_pending_groups
    processor.assembler.max_fragments_per_group = config.limits.max_fragments_per_group
    processor.assembler.max_pending_bytes = MAX_PENDING_BYTES
