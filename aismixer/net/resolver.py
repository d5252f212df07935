"""Keeps a host name resolved, off the event loop, and never forgets the last good answer."""

import asyncio
import logging
import math
import socket
from collections.abc import Callable
from contextlib import suppress

from aismixer.backoff import backoff
from aismixer.clock import Clock
from aismixer.config.endpoints import Dialling
from aismixer.health import reasons
from aismixer.health.condition import Reason
from aismixer.health.meter import WINDOW
from aismixer.net.sockets import Address, describe, is_loopback, numeric
from aismixer.net.threads import in_thread

log = logging.getLogger(__name__)
REFRESH_INTERVAL = 60.0
RECHECK_INTERVAL = 10.0
"""Look-ups come this often while the address fails, as the name may have moved."""
ASK_AGAIN_AFTER = 2.0
"""The C library waits 5 s or more for a silent server, so a further look-up starts after this."""
MAX_LOOKUPS = 5


def look_up(remote: Dialling) -> list[Address]:
    """This blocks. IPv4 comes first, as more listeners use it and UDP cannot try both."""
    family = socket.AF_UNSPEC
    if remote.source_ip:
        family = socket.AF_INET6 if ":" in remote.source_ip else socket.AF_INET
    answers = socket.getaddrinfo(remote.host, remote.port, family, socket.SOCK_DGRAM)
    addresses = dict.fromkeys(Address(answer[0], answer[4]) for answer in answers)
    return sorted(addresses, key=lambda address: address.family != socket.AF_INET)


class Resolver:
    """The addresses of one host. `current` is the one to use, and `problem` tells why not."""

    def __init__(self, remote: Dialling, clock: Clock) -> None:
        self._remote, self._clock = remote, clock
        self._addresses: list[Address] = []
        self.problem: Reason | None = None
        self._use_literal_address()
        self._is_name = not self._addresses
        self._has_answer = asyncio.Event()
        self._sleep: asyncio.Timeout | None = None
        self._recheck_at = 0.0
        self._move: tuple[float, Reason | None] = -math.inf, None

    @property
    def current(self) -> Address | None:
        return self._addresses[0] if self._addresses else None

    async def address(self) -> Address:
        """Return `current`. If there is none yet, wait until `run` has found one."""
        while (address := self.current) is None:
            self._has_answer.clear()
            await self._has_answer.wait()
        return address

    def remark(self, now: float) -> Reason | None:
        """A failed look-up or a recent move, which is worth reporting even while the link works."""
        when, move = self._move
        return self.problem or (move if now - when < WINDOW else None)

    def recheck(self) -> None:
        """The address is in doubt, so look the name up sooner."""
        if self._sleep and self._sleep.when() is None:
            self._sleep.reschedule(self._recheck_at)

    def rotate(self, refused: bool = False) -> None:
        """The current address has failed: go on to the name's next one.

        A host that refused is probably only restarting, while its address in the other IP family
        may discard datagrams silently for ever. So a refusal keeps the family, except on loopback.
        """
        if (current := self.current) is None:
            return
        self.recheck()
        self._addresses = [*self._addresses[1:], current]
        self._use_literal_address()  # The interface in fe80::1%eth1 has a new index after a replug.
        if refused and not is_loopback(current.ip):
            self._addresses.sort(key=lambda address: address.family != current.family)

    async def run(self, on_answer: Callable[[], object] = lambda: None) -> None:
        """Keep the name resolved. `on_answer` is called after each look-up, even a failed one."""
        if not self._is_name:
            await asyncio.Future()
        waits = backoff()
        while True:
            try:
                self._adopt(await self._first_answer())
                waits, wait = backoff(), REFRESH_INTERVAL
            except OSError as error:
                self._fail(error)
                wait = next(waits)
            on_answer()
            await self._sleep_for(wait)

    def _use_literal_address(self) -> None:
        """If the host is given as an IP address, no look-up is needed."""
        with suppress(OSError):
            self._addresses = [numeric(self._remote.host, self._remote.port)]

    async def _first_answer(self) -> list[Address]:
        lookups: list[asyncio.Task[list[Address]]] = []
        try:
            while True:
                if len(lookups) < MAX_LOOKUPS:
                    lookups.append(asyncio.create_task(in_thread(lambda: look_up(self._remote))))
                done, _ = await asyncio.wait(
                    lookups, timeout=ASK_AGAIN_AFTER, return_when=asyncio.FIRST_COMPLETED
                )
                if done:
                    return min(done, key=lambda lookup: bool(lookup.exception())).result()
                if self.current is None and self.problem is None:
                    self.problem = reasons.dns_silent(self._remote.host)
        finally:
            for lookup in lookups:
                lookup.cancel()

    async def _sleep_for(self, seconds: float) -> None:
        """Sleep, unless `recheck` cuts the time short."""
        self._recheck_at = asyncio.get_running_loop().time() + RECHECK_INTERVAL
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as self._sleep:
                    await asyncio.sleep(seconds)
        finally:
            self._sleep = None

    def _adopt(self, addresses: list[Address]) -> None:
        current = self.current
        self._addresses = sorted(addresses, key=lambda address: address != current)
        self.problem = None
        self._has_answer.set()
        if current and current != self.current:
            move = reasons.host_moved(self._remote.host, str(current), str(self.current))
            self._move = self._clock.monotonic(), move
            log.info("%s", move.text)

    def _fail(self, error: OSError) -> None:
        problem = reasons.cannot_resolve(self._remote.host, describe(error))
        if self.current and not self.problem:
            log.warning("%s; still using %s", problem.text, self.current)
        self.problem = problem
