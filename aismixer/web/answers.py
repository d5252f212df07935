"""How answers are sent, and the bounds on the CPU that any number of clients can make them take."""

import asyncio
import gzip
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from time import thread_time

from aiohttp import web

from aismixer.clock import Clock
from aismixer.jsonform import to_json

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
JSON = "application/json"
CACHED_SHARE = 0.02
BUDGET_SHARE = 0.04
_BURST = 0.5
"""The seconds of CPU that a `CpuBudget` allows in one burst, as when a map is opened."""
_WORTH_COMPRESSING = 2000


@dataclass
class Answer:
    """A whole answer, which may be sent many times."""

    body: bytes
    content_type: str = JSON
    status: int = 200

    @cached_property
    def gzipped(self) -> bytes | None:
        return gzip.compress(self.body, 1, mtime=0) if len(self.body) > _WORTH_COMPRESSING else None

    def to(self, request: web.Request) -> web.Response:
        headers = {"Content-Type": f"{self.content_type}; charset=utf-8"}
        gzipped = self.gzipped if "gzip" in request.headers.get("Accept-Encoding", "") else None
        if gzipped:
            headers["Content-Encoding"] = "gzip"
        return web.Response(status=self.status, body=gzipped or self.body, headers=headers)


class RequestError(Exception):
    """A request cannot be answered. `answer` has the status, and the reason in words."""

    def __init__(self, status: int, words: str) -> None:
        super().__init__(words)
        self.answer = Answer(to_json({"error": words}), status=status)


def cached(compute: Callable[[], Answer], clock: Clock) -> Handler:
    """Make a handler for an answer that is the same for every client.

    The more CPU the answer took, the longer it is reused, so it takes at most `CACHED_SHARE`.
    """
    answer, good_until = Answer(b""), 0.0

    async def handle(request: web.Request) -> web.Response:
        nonlocal answer, good_until
        now, cpu = clock.monotonic(), thread_time()
        if now < good_until:
            return answer.to(request)
        answer = compute()
        response = answer.to(request)
        good_until = now + (thread_time() - cpu) / CACHED_SHARE
        return response

    return handle


class CpuBudget:
    """Limits the answers that depend on the request to `BUDGET_SHARE` of the CPU.

    Once they have used that up, further requests wait.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock, self._turn = clock, asyncio.Lock()
        self._paid_at = 0.0
        """The time by which the budget will have paid for all the CPU that has been used."""

    def handler(self, compute: Callable[[web.Request], object]) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            async with self._turn:
                await asyncio.sleep(self._paid_at - _BURST / BUDGET_SHARE - self._clock.monotonic())
                now, cpu = self._clock.monotonic(), thread_time()
                response = Answer(to_json(compute(request))).to(request)
                self._paid_at = max(self._paid_at, now) + (thread_time() - cpu) / BUDGET_SHARE
                return response

        return handle
