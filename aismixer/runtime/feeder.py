"""The feeder: one input joined to one output, with every AIS sentence passed on as it came."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import replace

from aismixer.config.faults import ConfigError
from aismixer.config.forwarders import UdpForwarder
from aismixer.config.load_feeder import FeederSetup
from aismixer.core import IngressFrame, scan
from aismixer.core.condition import State
from aismixer.core.reports import RETIRED, Report
from aismixer.core.tally import Tally
from aismixer.net.datagram_link import DatagramLink
from aismixer.net.sockets import is_loopback
from aismixer.runtime.logs import traffic
from aismixer.runtime.service import Service

log = logging.getLogger(__name__)
REPORT_INTERVAL = 5.0


class Feeder(Service[FeederSetup]):
    def __init__(self, setup: FeederSetup, load: Callable[[], FeederSetup] | None = None) -> None:
        super().__init__(self._pass_on, setup, load)
        self._to_mixer: DatagramLink | None = None
        self._reported: tuple[Report | None, float] = (None, -math.inf)

    async def start(self, stack: AsyncExitStack) -> None:
        await self.apply(self.setup)
        stack.callback(self._sign_off)

    async def apply(self, setup: FeederSetup) -> list[str]:
        if setup.input is None:
            log.info("feeder %s no longer has an input", setup.name)
            self.supervisor.stop()
        else:
            await self.roster.change_to([setup.input, setup.output], lambda: self._switch(setup))
        return []

    def tick(self, now: float) -> None:
        super().tick(now)
        state, reason = self.roster.inputs[0].status.condition
        report = Report(self.setup.name, state, reason)
        if self._to_mixer:
            self._to_mixer.tick(now)
            last, when = self._reported
            # Ticks are a second apart, so this keeps within the interval.
            if report != last or now - when > REPORT_INTERVAL - 0.5:
                self._to_mixer.send(report.as_sentence())
                self._reported = report, now

    def _switch(self, setup: FeederSetup) -> None:
        self.setup = setup
        logging.getLogger("aismixer").setLevel(setup.log_level)
        if self._to_mixer:
            self._to_mixer.close()
        output, self._to_mixer = setup.output, None
        if isinstance(output, UdpForwarder):
            host = "127.0.0.1" if output.host == "localhost" else output.host
            if is_loopback(host):
                self._to_mixer = DatagramLink(replace(output, host=host), Tally())

    def _pass_on(self, frames: Sequence[IngressFrame], tally: Tally) -> None:
        destination = self.roster.destinations[0]
        for frame in frames:
            sentences = scan(frame)
            if not sentences:
                tally.drop("not_ais")
            for sentence in sentences:
                start = sentence.tag_span[0] - 1 if sentence.tag_span else sentence.span[0]
                line = frame.payload[start : sentence.span[1]]
                tally.totals["messages"] += 1
                destination.send_message(line + b"\r\n")
                if self.setup.log_level == "DEBUG":
                    traffic.debug("out %s", line.decode(errors="replace"))

    def _sign_off(self) -> None:
        """Tell the mixer whether this stop is a fault, or what the config now asks for."""
        if self._to_mixer is None:
            return
        state, reason = self.roster.inputs[0].assess(time.monotonic())
        last = Report(
            self.setup.name, State.DOWN, reason if state is State.DOWN else "it was stopped"
        )
        with suppress(ConfigError):
            if self.load and self.load().input is None:
                last = Report(self.setup.name, RETIRED, "")
        self._to_mixer.open()
        self._to_mixer.send(last.as_sentence())
        self._to_mixer.close()
