"""Keeps a host name resolved, off the event loop, and never forgets the last good answer."""

import asyncio
import logging
import math
import socket
import time
from collections.abc import Callable
from contextlib import suppress

from aismixer.config.endpoints import Dialling
from aismixer.core.backoff import backoff
from aismixer.core.meter import WINDOW
from aismixer.net.sockets import Address, describe, is_loopback, numeric
from aismixer.net.threads import in_thread

log = logging.getLogger(__name__)
REFRESH_INTERVAL = 60.0
RECHECK_INTERVAL = 10.0
"""In its place while the address fails, as the name may have moved."""
ASK_AGAIN_AFTER = 2.0
"""The C library waits 5 s or more for a silent server. So we ask again, beside the first try."""
MAX_LOOKUPS = 5


def look_up(remote: Dialling) -> list[Address]:
    """Blocks. IPv4 comes first, as more listeners have it and UDP cannot ask which."""
    family = socket.AF_UNSPEC
    if remote.source_ip:
        family = socket.AF_INET6 if ":" in remote.source_ip else socket.AF_INET
    answers = socket.getaddrinfo(remote.host, remote.port, family, socket.SOCK_DGRAM)
    addresses = dict.fromkeys(Address(answer[0], answer[4]) for answer in answers)
    return sorted(addresses, key=lambda address: address.family != socket.AF_INET)


class Resolver:
    def __init__(self, remote: Dialling) -> None:
        self._remote = remote
        self._addresses: list[Address] = []
        self.problem: str | None = None
        self._take_literally()
        self._is_name = not self._addresses
        self._rest: asyncio.Timeout | None = None
        self._recheck_at = 0.0
        self._move = -math.inf, ""

    @property
    def current(self) -> Address | None:
        return self._addresses[0] if self._addresses else None

    def remark(self, now: float) -> str | None:
        """What is worth telling while the address works."""
        when, move = self._move
        return self.problem or (move if now - when < WINDOW else None)

    def recheck(self) -> None:
        """The address is in doubt, so look the name up sooner."""
        if self._rest and self._rest.when() is None:
            self._rest.reschedule(self._recheck_at)

    def rotate(self, refused: bool = False) -> None:
        """The current address has failed: go on to the name's next one.

        A host that refused is only restarting, and its address of the other family may swallow
        datagrams without a word, for good. So a refusal keeps the family, except on loopback.
        """
        if (current := self.current) is None:
            return
        self.recheck()
        self._addresses = [*self._addresses[1:], current]
        self._take_literally()  # The interface in fe80::1%eth1 has a new index after a replug.
        if refused and not is_loopback(current.ip):
            self._addresses.sort(key=lambda address: address.family != current.family)

    async def run(self, on_answer: Callable[[], object]) -> None:
        """Calls `on_answer` after each try, good or bad."""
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
            await self._rest_for(wait)

    def _take_literally(self) -> None:
        """If the host is an address, that is the answer."""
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
                    self.problem = f"cannot resolve {self._remote.host}: DNS does not answer"
        finally:
            for lookup in lookups:
                lookup.cancel()

    async def _rest_for(self, seconds: float) -> None:
        """Unless `recheck` cuts it short."""
        self._recheck_at = asyncio.get_running_loop().time() + RECHECK_INTERVAL
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as self._rest:
                    await asyncio.sleep(seconds)
        finally:
            self._rest = None

    def _adopt(self, addresses: list[Address]) -> None:
        current = self.current
        self._addresses = sorted(addresses, key=lambda address: address != current)
        self.problem = None
        if current and current != self.current:
            move = f"has moved from {current} to {self.current}"
            self._move = time.monotonic(), f"{self._remote.host} {move}"
            log.info("%s %s", self._remote.host, move)

    def _fail(self, error: OSError) -> None:
        problem = f"cannot resolve {self._remote.host}: {describe(error)}"
        if self.current and not self.problem:
            log.warning("%s; still using %s", problem, self.current)
        self.problem = problem
