"""The feeder: a service with one input and one forwarder, which tells a local mixer how it is."""

import logging
import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Self

from aismixer.clock import Clock
from aismixer.config.faults import ConfigError
from aismixer.config.forwarders import UdpForwarder
from aismixer.config.load import Setup
from aismixer.config.uplink import UplinkForwarder
from aismixer.core.feeder_engine import FeederEngine
from aismixer.core.python_engine import PythonEngine
from aismixer.health import reasons
from aismixer.health.condition import InputStatus, State
from aismixer.health.counters import Counters
from aismixer.net.datagram_link import DatagramLink
from aismixer.net.sockets import is_loopback
from aismixer.nmea.status_sentence import RETIRED, encode_status
from aismixer.runtime.service import TICK, Service

log = logging.getLogger(__name__)
REPORT_INTERVAL = 5.0


class Feeder(Service):
    """Passes sentences on unchanged, and stops by itself once a reload leaves it with no input."""

    def __init__(self, name: str, setup: Setup, clock: Clock, load: Callable[[], Setup]) -> None:
        super().__init__(setup, clock, load, FeederEngine())
        self._name = name
        self._to_mixer: DatagramLink | None = None
        self._last_report: tuple[InputStatus | None, float] = (None, -math.inf)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        async with super().running():
            try:
                yield self
            finally:
                self._send_last_report()

    async def change_to(self, setup: Setup) -> list[str]:
        if setup.config.inputs:
            return await super().change_to(setup)
        log.info("feeder %s no longer has an input", self._name)
        self.supervisor.stop()
        return []

    def adopt(self, setup: Setup) -> None:
        self._choose_engine(setup)
        super().adopt(setup)
        logging.getLogger("aismixer").setLevel(setup.log_level)
        if self._to_mixer:
            self._to_mixer.close()
        output, self._to_mixer = setup.config.forwarders[0], None
        if isinstance(output, UdpForwarder):
            host = "127.0.0.1" if output.host == "localhost" else output.host
            if is_loopback(host):
                self._to_mixer = DatagramLink(replace(output, host=host), self.clock, Counters())

    def tick(self, now: float) -> None:
        super().tick(now)
        if self._to_mixer is None:
            return
        self._to_mixer.tick(now)
        state, reason, loss, _ = self.components.inputs[0].status.condition
        loss = loss or self.components.destinations[0].status.condition.loss
        report = InputStatus(self._name, state, reason.text, loss.text if loss else "")
        last, sent_at = self._last_report
        # Half a tick is allowed for jitter, so that the report is not put off until the following
        # tick.
        if report != last or now - sent_at > REPORT_INTERVAL - TICK / 2:
            self._to_mixer.send(encode_status(report))
            self._last_report = report, now

    def _choose_engine(self, setup: Setup) -> None:
        """An uplink carries whole messages, so for that the feeder must assemble them itself."""
        must_assemble = isinstance(setup.config.forwarders[0], UplinkForwarder)
        is_assembling = isinstance(self.pipeline.engine, PythonEngine)
        if must_assemble != is_assembling:
            self.pipeline.engine = PythonEngine.on(self.clock) if must_assemble else FeederEngine()

    def _send_last_report(self) -> None:
        """Tell the mixer whether this stop is a fault, or what the config now asks for."""
        if self._to_mixer is None:
            return
        state, reason, *_ = self.components.inputs[0].condition(self.clock.monotonic())
        reason = reason if state is State.DOWN else reasons.FEEDER_STOPPED
        report = InputStatus(self._name, State.DOWN, reason.text)
        with suppress(ConfigError):
            if not self.load().config.inputs:
                report = InputStatus(self._name, RETIRED, "")
        self._to_mixer.open()
        self._to_mixer.send(encode_status(report))
        self._to_mixer.close()
