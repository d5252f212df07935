"""Serves a peer that connects to an uplink port with no certificate, in order to join."""

import asyncio
import logging
import math
from collections.abc import Callable
from pathlib import Path

from aismixer.clock import Clock
from aismixer.config.faults import ConfigError
from aismixer.health.counters import Counters
from aismixer.joining.hub import WrongCodes, admit
from aismixer.joining.wire import MAX_LINE, JoinRequest, Refusal, answer_line
from aismixer.net.threads import in_thread
from aismixer.net.tls_stream import TlsStream
from aismixer.net.waiting import wait_while
from aismixer.text import printable
from aismixer.uplink.packing import ProtocolError

log = logging.getLogger(__name__)
REQUEST_TIME = 5.0
ANSWER_TIME = 90.0
TRUSTED_WITHIN = 6.0


class JoinHandler:
    """Checks join codes, one request at a time, and authorises each invited station's key."""

    def __init__(self, clock: Clock, counters: Counters, is_trusted: Callable[[str], bool]) -> None:
        self._clock, self._counters, self._is_trusted = clock, counters, is_trusted
        self._wrong_codes, self._one_at_a_time = WrongCodes(), asyncio.Lock()
        self._warned_at = -math.inf

    async def serve(self, stream: TlsStream, ip: str, stations_file: Path) -> None:
        """Read one request and answer it. Raises OSError or ProtocolError."""
        request = await _read_request(stream)
        async with asyncio.timeout(ANSWER_TIME), self._one_at_a_time:
            outcome = await self._try_to_admit(request, ip, stations_file)
        if isinstance(outcome, Refusal):
            self._counters.totals["joins_refused"] += 1
        else:
            self._counters.totals["joins"] += 1
            await self._until_trusted(outcome)
        stream.write(answer_line(outcome))

    async def _try_to_admit(
        self, request: JoinRequest, ip: str, stations_file: Path
    ) -> str | Refusal:
        if not self._wrong_codes.may_try(ip, self._clock.monotonic()):
            return Refusal.TOO_MANY_GUESSES
        self._wrong_codes.note(ip)
        try:
            outcome = await in_thread(lambda: admit(stations_file, request, self._clock.time()))
        except (ConfigError, OSError) as error:
            self._warn(f"a station at {ip} cannot join: {error}")
            return Refusal.CANNOT_SAVE
        if isinstance(outcome, Refusal):
            self._warn(f"refused a join code from {ip}: {outcome}")
        else:
            self._wrong_codes.forgive(ip)
            log.info("station %s has joined from %s", printable(outcome), ip)
        return outcome

    async def _until_trusted(self, name: str) -> None:
        """Wait until the port has the new key, or it would refuse the station's first try."""
        await wait_while(lambda: not self._is_trusted(name), TRUSTED_WITHIN, self._clock, 0.1)

    def _warn(self, words: str) -> None:
        """Log a warning, but at most once a minute, since anyone can cause one."""
        if (now := self._clock.monotonic()) - self._warned_at >= 60:
            self._warned_at = now
            log.warning("%s", words)


async def _read_request(stream: TlsStream) -> JoinRequest:
    line = b""
    async with asyncio.timeout(REQUEST_TIME):
        while b"\n" not in line and len(line) < MAX_LINE:
            line += await stream.read()
    try:
        return JoinRequest.parse(line)
    except ValueError as error:
        raise ProtocolError(str(error)) from None
