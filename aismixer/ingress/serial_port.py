"""A receiver on a serial port.

Nothing is ever written to it, as two stray bytes can put one in its bootloader. Opening pulses DTR,
so a port is opened once, and again only after it has gone away.
"""

import asyncio
import errno
import fcntl
import logging
import os
import select
import termios
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import serial

from aismixer.config.feeder import SerialSettings
from aismixer.core.condition import Condition, State
from aismixer.core.frames import IngressFrame
from aismixer.core.receiver import Receiver
from aismixer.ingress.fan_in import Lane
from aismixer.ingress.input import Input, Intake
from aismixer.net.threads import in_thread

log = logging.getLogger(__name__)
_FAULTS = (OSError, termios.error, ValueError)  # pyserial's own exception is an OSError.
_LONGEST_RETRY = 1.0
_PAUSE = 0.01
"""After each read, so that a UART does not wake us for every few bytes."""
_SHARED_FOR = 10.0


class SerialInput(Input[SerialSettings]):
    def __init__(self, settings: SerialSettings, intake: Intake) -> None:
        super().__init__(settings, intake)
        self._lane = Lane(self.tally)
        self._receiver: Receiver | None = None
        self._problem: str | None = None
        self._found_baud = 0
        self._robbed_at: float | None = None
        self._said = ""

    async def run(self) -> None:
        settings = self.settings
        while True:
            receiver = Receiver(
                settings.baudrate, settings.max_line_bytes, self.tally, self._found_baud
            )
            try:
                port = await in_thread(partial(self._open, receiver.baud))
                try:
                    self._receiver, self._problem = receiver, None
                    log.info("%s has opened %s", self.title, settings.port)
                    await self._relay(port, receiver)
                finally:
                    self._receiver = None
                    _close(port)
            except _FAULTS as error:
                self._problem = self._explain(error)
            self.refresh()
            await asyncio.sleep(min(settings.reconnect_delay, _LONGEST_RETRY))

    def assess(self, now: float) -> Condition:
        if self._receiver is None:
            if self._problem is None and now - self.status.since < 5:
                return Condition(State.STARTING)
            return Condition(State.DOWN, self._problem or f"{self.settings.port} does not open")
        if self._robbed_at is not None and now - self._robbed_at < _SHARED_FOR:
            return Condition(State.DOWN, self._busy())
        return self._receiver.condition(now)

    def refresh(self) -> None:
        """A technician watches this log, so it also tells of changes that are no fault."""
        was_down = self.status.condition.state is State.DOWN
        super().refresh()
        state, reason = self.status.condition
        if reason != self._said and (was_down or state is not State.DOWN):
            log.info("%s is %s: %s", self.title, state, reason)
        self._said = reason

    def _open(self, baud: int) -> serial.Serial:
        settings = self.settings
        port = serial.Serial(
            str(settings.port),
            baud,
            bytesize=settings.bytesize,
            parity=settings.parity,
            stopbits=float(settings.stopbits),
            timeout=0,
            exclusive=True,
        )
        fcntl.ioctl(port.fileno(), termios.TIOCEXCL)  # pyserial's own lock is only advisory.
        return port

    async def _relay(self, port: serial.Serial, receiver: Receiver) -> None:
        """Ends only by an error, when the port has gone."""
        descriptor, name = port.fileno(), self.settings.name
        while True:
            await self._until_readable(descriptor)
            data = self._read(descriptor)
            self.tally.totals["bytes"] += len(data)
            lines = receiver.feed(data, time.monotonic())
            self.intake.fan_in.put(self._lane, [IngressFrame(x, name, name, "") for x in lines])
            self.intake.fan_in.flush()
            if receiver.baud != port.baudrate:
                port.baudrate = receiver.baud
            elif receiver.is_settled:
                self._found_baud = receiver.baud
            await asyncio.sleep(_PAUSE)

    async def _until_readable(self, descriptor: int) -> None:
        """Meanwhile make sure that the path still leads to the device that we hold."""
        readable = asyncio.Event()
        self.watch.when_readable(descriptor, readable.set)
        try:
            while not readable.is_set():
                with suppress(TimeoutError):
                    async with asyncio.timeout(1):
                        await readable.wait()
                if not os.path.samestat(Path(self.settings.address).stat(), os.fstat(descriptor)):
                    raise OSError(errno.ENODEV, "replaced")
        finally:
            self.watch.forget(descriptor)

    def _read(self, descriptor: int) -> bytes:
        with suppress(BlockingIOError):
            if data := os.read(descriptor, 4096):
                return data
        # Readable, yet empty: either the port has hung up, or another program took the bytes.
        poll = select.poll()
        poll.register(descriptor, 0)
        if poll.poll(0):
            raise OSError(errno.ENODEV, "hung up")
        self._robbed_at = time.monotonic()
        return b""

    def _busy(self) -> str:
        return f"{self.settings.port} is busy: another program has it, such as gpsd or a feeder"

    def _explain(self, error: Exception) -> str:
        port, code = self.settings.port, error.args[0] if error.args else None
        if code in (errno.ENOENT, errno.ENODEV, errno.ENXIO, errno.EIO):
            return f"{port} is missing; waiting for the receiver to be plugged in"
        if code in (errno.EBUSY, errno.EAGAIN):
            return self._busy()
        if code in (errno.EACCES, errno.EPERM):
            return f"no permission to open {port}; add this user to the group dialout"
        return f"cannot use {port} as a serial port: {error}"


def _close(port: serial.Serial) -> None:
    with suppress(*_FAULTS):
        fcntl.ioctl(port.fileno(), termios.TIOCNXCL)
    with suppress(*_FAULTS):
        port.close()
