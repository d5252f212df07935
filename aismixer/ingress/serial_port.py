"""A receiver on a serial port.

Nothing is ever written to it, as two stray bytes can put one in its bootloader. Opening pulses DTR,
so a port is opened once, and again only after it has gone away. A port that another program has
locked is left exactly as it is, with its settings and its unread bytes.
"""

import asyncio
import errno
import fcntl
import logging
import os
import select
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import serial

from aismixer.config.inputs import MixerSerialSettings, SerialSettings
from aismixer.config.serial_devices import is_pty
from aismixer.core.frames import IngressFrame
from aismixer.health import reasons, serial_reasons
from aismixer.health.condition import Condition, Reason, State
from aismixer.ingress.fan_in import InputQueue
from aismixer.ingress.input import Input, InputContext
from aismixer.net.threads import in_thread
from aismixer.net.waiting import wait_until_set
from aismixer.nmea.baud import BaudDetector
from aismixer.system.units import sandbox

log = logging.getLogger(__name__)
_FAULTS = (OSError, termios.error, ValueError)  # pyserial's own exception is an OSError.
_TIOCGEXCL = 0x80045440  # Python has no name for this request.
_READ_SIZE = 4096
_LONGEST_RETRY = 1.0
_PAUSE = 0.01
"""We pause after each read, so that a UART does not wake us for every few bytes."""
_SHOWN_AS_BUSY_FOR = 10.0


class SerialInput(Input[SerialSettings]):
    """Reads lines from a serial port, and waits for the port whenever it is missing."""

    def __init__(self, settings: SerialSettings, context: InputContext) -> None:
        super().__init__(settings, context)
        self._queue = InputQueue(self.counters)
        self._path = settings.address
        self._file_name = Path(self._path).name
        self._detector: BaudDetector | None = None
        self._descriptor = -1
        self._problem: Reason | None = None
        self._found_baud = 0
        self._bytes_stolen_at: float | None = None
        self._last_logged = ""

    async def run(self) -> None:
        settings = self.settings
        while True:
            detector = BaudDetector(
                settings.baudrate, settings.max_line_bytes, self.counters, self._found_baud
            )
            try:
                port = await in_thread(partial(self._open, detector.baud))
                try:
                    self._detector, self._descriptor, self._problem = detector, port.fileno(), None
                    log.info("%s has opened %s", self.title, settings.port)
                    await self._relay(port, detector)
                finally:
                    self._detector = None
                    _close(port)
            except _FAULTS as error:
                self._problem = self._explain(error)
            self.refresh()
            await asyncio.sleep(min(settings.reconnect_delay, _LONGEST_RETRY))

    def assess(self, now: float) -> Condition:
        if self._detector is None:
            if self._problem is None and now - self.status.since < 5:
                return Condition(State.STARTING, reasons.STARTING)
            return Condition(
                State.DOWN, self._problem or serial_reasons.port_does_not_open(self._path)
            )
        if self._bytes_stolen_at is not None and now - self._bytes_stolen_at < _SHOWN_AS_BUSY_FOR:
            return Condition(State.DOWN, serial_reasons.port_busy(self._path))
        return self._detector.condition(now)

    def read_remaining(self) -> bool:
        with suppress(OSError):
            if self._detector and (data := os.read(self._descriptor, _READ_SIZE)):
                self._hand_on(data, self._detector)
                return True
        return False

    def refresh(self) -> None:
        """A technician watches this log, so it also tells of changes that are no fault."""
        was_down = self.status.condition.state is State.DOWN
        super().refresh()
        state, reason = self.status.condition.state, self.status.condition.reason
        if reason.text != self._last_logged and (was_down or state is not State.DOWN):
            log.info("%s is %s: %s", self.title, state, reason.text)
        self._last_logged = reason.text

    def _open(self, baud: int) -> serial.Serial:
        settings = self.settings
        with _unless_claimed(self._path):
            port = serial.Serial(
                self._path,
                baud,
                bytesize=settings.bytesize,
                parity=settings.parity,
                stopbits=float(settings.stopbits),
                timeout=0,
                exclusive=True,
            )
        fcntl.ioctl(port.fileno(), termios.TIOCEXCL)  # pyserial's own lock is only advisory.
        return port

    async def _relay(self, port: serial.Serial, detector: BaudDetector) -> None:
        """Ends only by an error, when the port has gone."""
        while True:
            await self._until_readable(self._descriptor)
            self._hand_on(self._read(self._descriptor), detector)
            if detector.baud != port.baudrate:
                port.baudrate = detector.baud
            elif detector.is_settled:
                self._found_baud = detector.baud
            await asyncio.sleep(_PAUSE)

    def _hand_on(self, data: bytes, detector: BaudDetector) -> None:
        self.counters.totals["bytes"] += len(data)
        lines, name = detector.feed(data, self.clock.monotonic()), self.settings.name
        alias = self.settings.id or self._file_name
        frames = [IngressFrame(line, name, name, "", alias) for line in lines]
        self.context.fan_in.put(self._queue, frames)
        self.context.fan_in.flush()

    async def _until_readable(self, descriptor: int) -> None:
        """Wait for data, and check each second that the path still leads to our device."""
        readable = asyncio.Event()
        self.callbacks.when_readable(descriptor, readable.set)
        try:
            while not readable.is_set():
                await wait_until_set(readable, 1)
                if not os.path.samestat(Path(self._path).stat(), os.fstat(descriptor)):
                    raise OSError(errno.ENODEV, "replaced")
        finally:
            self.callbacks.forget(descriptor)

    def _read(self, descriptor: int) -> bytes:
        with suppress(BlockingIOError):
            if data := os.read(descriptor, _READ_SIZE):
                return data
        # Readable, yet empty: either the port has hung up, or another program took the bytes.
        poll = select.poll()
        poll.register(descriptor, 0)
        if poll.poll(0):
            raise OSError(errno.ENODEV, "hung up")
        self._bytes_stolen_at = self.clock.monotonic()
        return b""

    def _explain(self, error: Exception) -> Reason:
        code = error.args[0] if error.args else None
        is_in_mixer = isinstance(self.settings, MixerSerialSettings)
        if code == errno.ENOENT and is_in_mixer and sandbox.hides(Path(self._path)):
            return serial_reasons.port_hidden(self._path)
        if code in (errno.ENOENT, errno.ENODEV, errno.ENXIO, errno.EIO):
            return serial_reasons.port_missing(self._path)
        if code in (errno.EBUSY, errno.EAGAIN):
            return serial_reasons.port_busy(self._path)
        if code in (errno.EACCES, errno.EPERM):
            return serial_reasons.port_forbidden(self._path)
        return serial_reasons.port_unusable(self._path, str(error))


@contextmanager
def _unless_claimed(path: str) -> Iterator[None]:
    """Raise OSError if another program has locked the port. The lock alone would not stop root.

    The port stays open during the block, as closing it would pulse DTR once more. A pty is not
    checked, because it stays locked after its reader has been killed.
    """
    descriptor = os.open(path, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
    try:
        if not is_pty(os.fstat(descriptor)) and _is_exclusive(descriptor):
            raise OSError(errno.EBUSY, "claimed")
        yield
    finally:
        os.close(descriptor)


def _is_exclusive(descriptor: int) -> bool:
    with suppress(OSError):  # If it is no terminal, pyserial will say so.
        return any(fcntl.ioctl(descriptor, _TIOCGEXCL, bytes(4)))
    return False


def _close(port: serial.Serial) -> None:
    with suppress(*_FAULTS):
        fcntl.ioctl(port.fileno(), termios.TIOCNXCL)
    with suppress(*_FAULTS):
        port.close()


read_settings = MixerSerialSettings.read
create = SerialInput
