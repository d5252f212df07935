"""An RTL-SDR dongle, which `rtl_ais` decodes as a child process.

The child prints statistics only while samples flow. That tells a dead dongle from one that hears no
ships.
"""

import asyncio
import logging
import math
import os
import signal
import socket
from asyncio.subprocess import DEVNULL, PIPE, STDOUT, Process
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from aismixer.backoff import backoff
from aismixer.config.sdr import SdrSettings
from aismixer.core.frames import IngressFrame
from aismixer.health import reasons, sdr_reasons
from aismixer.health.condition import Condition, Reason, State
from aismixer.ingress import rtl_ais
from aismixer.ingress.fan_in import InputQueue
from aismixer.ingress.input import Input, InputContext
from aismixer.net.sockets import describe
from aismixer.net.threads import in_thread
from aismixer.net.waiting import wait_until_set
from aismixer.nmea.lines import LineSplitter
from aismixer.system import dongles

log = logging.getLogger(__name__)
LOOK_EVERY = 1.0
STALLED_AFTER = 15.0
FIRST_WAIT, LONGEST_WAIT = 1.0, 30.0
STEADY_AFTER = 60.0
"""A run that lasts this long starts the back-off afresh."""
EXIT_TIME = 3.0
_READ_SIZE = 4096


class SdrInput(Input[SdrSettings]):
    """Runs the decoder whenever the dongle can be used, and otherwise says why it cannot."""

    has_finishing = True

    def __init__(self, settings: SdrSettings, context: InputContext) -> None:
        super().__init__(settings, context)
        self._queue = InputQueue(self.counters)
        self._child: Process | None = None
        self._has_no_child = asyncio.Event()
        self._has_no_child.set()
        self._is_finishing = False
        self._has_stalled = False
        self._alive_at = 0.0
        self._is_listening = False
        self._problem: Reason | None = None
        self._failed_node: Path | None = None
        self._waits = backoff(FIRST_WAIT, LONGEST_WAIT)
        self._retry_at = -math.inf

    async def run(self) -> None:
        while True:
            attached = await in_thread(dongles.attached)
            dongle = dongles.choose(attached, self.settings.serial)
            if isinstance(dongle, Reason):
                self._go_down(dongle)
            elif obstacle := dongles.obstacle(dongle):
                self._go_down(obstacle)
            elif dongle.node != self._failed_node or self.clock.monotonic() >= self._retry_at:
                await self._use(dongle, is_alone=len(attached) == 1)
            await asyncio.sleep(LOOK_EVERY)

    def tick(self, now: float) -> None:
        if self._child and now - self._alive_at >= STALLED_AFTER:
            self._has_stalled = True
            self._go_down(sdr_reasons.DONGLE_STALLED)  # The kernel may not let it die at once.
            _kill(self._child)

    def assess(self, now: float) -> Condition:
        if self._problem:
            return Condition(State.DOWN, self._problem)
        if not self._is_listening:
            return Condition(State.STARTING, reasons.STARTING)
        if self.meter.is_active(now):
            tuning = sdr_reasons.decoding(self.settings.gain, self.settings.ppm)
            return Condition(State.RECEIVING, tuning)
        return Condition(State.QUIET, sdr_reasons.DONGLE_HEARS_NO_SHIPS, since=self.meter.active_at)

    async def finish(self) -> None:
        """Read the decoder to its end, so that the dongle is free for the one that follows."""
        self._is_finishing = True
        if child := self._child:
            _kill(child, signal.SIGTERM)  # It then gives the dongle back to the TV driver.
            await wait_until_set(self._has_no_child, EXIT_TIME)
            _kill(child)
        await self._has_no_child.wait()

    async def _use(self, dongle: dongles.Dongle, is_alone: bool) -> None:
        """Decode until that fails, and then decide when to try again."""
        if self._is_finishing:
            return
        began = self.clock.monotonic()
        try:
            index = 0 if is_alone else await self._index_of(dongle)
            failure = sdr_reasons.DONGLE_FORBIDDEN if index is None else await self._decode(index)
        except OSError as error:
            failure = sdr_reasons.decoder_failed(f"does not start: {describe(error)}")
        now = self.clock.monotonic()
        if dongle.node != self._failed_node or now - began >= STEADY_AFTER:
            self._waits = backoff(FIRST_WAIT, LONGEST_WAIT)
        self._failed_node, self._retry_at = dongle.node, now + next(self._waits)
        is_attached = dongle.node in [each.node for each in await in_thread(dongles.attached)]
        failure = sdr_reasons.DONGLE_STALLED if self._has_stalled else failure
        self._go_down(failure if is_attached else sdr_reasons.NO_DONGLE)

    async def _index_of(self, dongle: dongles.Dongle) -> int | None:
        """The dongle's index, or None if rtl_ais may not open it to read its serial number."""
        listing = b""
        async with self._running(rtl_ais.LIST_DONGLES) as (_, output):
            while data := await output.read(_READ_SIZE):
                listing = (listing + data)[:_READ_SIZE]
        return rtl_ais.index_of(dongle.serial, listing)

    async def _decode(self, index: int) -> Reason:
        """Relay what one run of the decoder hears, and tell why that run ended."""
        transcript, splitter = rtl_ais.Transcript(), LineSplitter(self.counters)
        with _spare_port() as port:
            async with self._running(rtl_ais.arguments(self.settings, index, port)) as running:
                child, output = running
                while not transcript.complaint and (data := await output.read(_READ_SIZE)):
                    self.counters.totals["bytes"] += len(data)
                    sentences, has_samples = transcript.take(splitter.feed(data))
                    self._hand_on(sentences)
                    if has_samples and not (transcript.complaint or self._has_stalled):
                        self._alive_at = self.clock.monotonic()
                        self._is_listening, self._problem = True, None
                transcript.take(splitter.finish())
                if transcript.complaint:
                    return transcript.complaint
                return transcript.why_it_ended(await child.wait())

    @asynccontextmanager
    async def _running(
        self, arguments: list[str]
    ) -> AsyncIterator[tuple[Process, asyncio.StreamReader]]:
        """Start the decoder, and yield it with its output. It is killed when the block ends."""
        self._has_no_child.clear()
        self._has_stalled, self._alive_at = False, self.clock.monotonic()
        try:
            self._child = child = await asyncio.create_subprocess_exec(
                dongles.DECODER, *arguments, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT
            )
            assert child.stdout
            try:
                if self._is_finishing:
                    _kill(child)
                yield child, child.stdout
            finally:
                _kill(child)
                await child.communicate()
        finally:
            self._child = None
            self._has_no_child.set()

    def _hand_on(self, sentences: list[bytes]) -> None:
        if sentences:
            name = self.settings.name
            frames = [IngressFrame(line, name, name, "", None) for line in sentences]
            self.context.fan_in.put(self._queue, frames)
            self.context.fan_in.flush()

    def _go_down(self, problem: Reason) -> None:
        """Report a problem. The input stays down through every retry, until samples flow again."""
        if self._is_finishing or problem == self._problem:
            return
        if self._problem:
            log.warning("%s is still down: %s", self.title, problem.text)
        self._problem = problem
        self.refresh()


def _kill(child: Process, number: int = signal.SIGKILL) -> None:
    """`Process.kill` may reap a child that has just ended, and asyncio then logs a warning."""
    if child.returncode is None:
        with suppress(ProcessLookupError):
            os.kill(child.pid, number)


@contextmanager
def _spare_port() -> Iterator[int]:
    """A UDP port that no other program can have. Being connected to itself, it takes in nothing."""
    with socket.socket(type=socket.SOCK_DGRAM) as holder:
        holder.bind(("127.0.0.1", 0))
        holder.connect(holder.getsockname())
        yield holder.getsockname()[1]


read_settings = SdrSettings.read
create = SdrInput
