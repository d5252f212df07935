"""HTTP: messages are posted in batches, one request at a time, and so in order.

- A message counts as sent when the server answers 2xx. Until then it is waiting.
- A batch that must be retried goes back to the outbox, so each try leaves out what has grown too
  old.
- Nothing is posted before the time that a Retry-After names, not even at a stop.
"""

import asyncio
import math

from aismixer.backoff import backoff
from aismixer.clock import Clock
from aismixer.core.message import Message
from aismixer.egress.destination import Destination
from aismixer.egress.http_client import HttpClient
from aismixer.egress.http_outcome import Fate, Outcome
from aismixer.egress.http_settings import HttpForwarder
from aismixer.egress.outbox import Outbox, Outgoing
from aismixer.health import reasons
from aismixer.health.condition import Condition, Reason, State
from aismixer.health.drops import Drop
from aismixer.net.waiting import wait_until_set

MAX_BATCH = 256 << 10
MAX_BUFFER = 16 << 20
FIRST_WAIT = 1.0
LONGEST_WAIT = 30.0


class HttpDestination(Destination[HttpForwarder]):
    """Posts what has gathered once in each `interval`, or sooner if that fills a batch."""

    def __init__(self, settings: HttpForwarder, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._client = HttpClient(settings, clock)
        self._outbox = Outbox(MAX_BUFFER, clock, self.counters)
        self._in_flight: list[Outgoing] = []
        self._batch_limit = MAX_BATCH
        self._problem: Reason | None = None
        self._waits = backoff(FIRST_WAIT, LONGEST_WAIT)
        self._changed = asyncio.Event()
        # When the outbox was last emptied, when our back-off ends, and when a Retry-After does.
        self._emptied_at = self._backs_off_until = self._held_until = -math.inf
        self._is_closing = self._has_given_up = False

    async def run(self) -> None:
        async with self._client.running():
            while True:
                await self._until_due()
                await self._post_batch()

    def send(self, message: Message) -> None:
        before = self._outbox.payload_bytes
        self._outbox.add(Outgoing(self.as_bytes(message), self.settings.expiry_of(message)))
        if not before or before < self._batch_limit <= self._outbox.payload_bytes:
            self._changed.set()

    def reconfigured(self) -> None:
        """The reload may have brought a new token, which is worth trying at once."""
        super().reconfigured()
        self._backs_off_until = -math.inf
        self._changed.set()

    def queued(self) -> int:
        return len(self._outbox) + len(self._in_flight)

    def flush(self) -> None:
        """We are about to be closed, so post what waits at once, until a request fails."""
        self._is_closing = True
        self._changed.set()

    def is_flushing(self) -> bool:
        is_due = self._next_post_at() <= self.clock.monotonic() and not self._client.unresolved
        return is_due or bool(self._in_flight)

    def tick(self, now: float) -> None:
        self._outbox.drop_expired()

    def assess(self, now: float) -> Condition:
        if problem := self._problem or self._client.unresolved:
            return Condition(State.DOWN, problem)
        if self.queued() and not self.meter.is_active(now):
            # Unlike `working`, this does not say "nothing to send".
            return Condition(State.IDLE, reasons.WORKING)
        return self.working(now, reasons.WORKING)

    def _next_post_at(self) -> float:
        if not self._outbox or self._has_given_up:
            return math.inf
        if self._is_closing:
            return self._held_until
        is_full = self._outbox.payload_bytes >= self._batch_limit
        due_at = -math.inf if is_full else self._emptied_at + self.settings.interval
        return max(due_at, self._backs_off_until, self._held_until)

    async def _until_due(self) -> None:
        while (wait := self._next_post_at() - self.clock.monotonic()) > 0:
            self._changed.clear()
            await wait_until_set(self._changed, wait)

    async def _post_batch(self) -> None:
        batch = self._in_flight = self._outbox.take_batch(self._batch_limit)
        if not batch:
            return
        began, is_everything = self.clock.monotonic(), not self._outbox
        body = b"".join(message.payload for message in batch)
        outcome = await self._client.post(body, self.settings.token_file)
        self._in_flight = []
        if outcome.fate is Fate.TOO_LARGE:
            outcome = self._shrink_batches(outcome, len(batch), len(body))

        if outcome.fate is Fate.SENT:
            self.counters.totals["sent"] += len(batch)
            self.counters.totals["batches"] += 1
        elif outcome.fate is Fate.REJECTED:
            self.counters.drop(Drop.REJECTED, len(batch))
        else:
            self._outbox.put_back(batch)
        if is_everything and outcome.fate in (Fate.SENT, Fate.REJECTED):
            self._emptied_at = began
        self._plan_next_try(outcome)

    def _shrink_batches(self, outcome: Outcome, messages: int, size: int) -> Outcome:
        """Halve the batch size after a 413. If one message alone is too large, it is dropped."""
        if messages > 1:
            self._batch_limit = size // 2
            return outcome
        self._batch_limit = MAX_BATCH
        return outcome._replace(fate=Fate.REJECTED)

    def _plan_next_try(self, outcome: Outcome) -> None:
        now = self.clock.monotonic()
        if outcome.fate is Fate.SENT:
            self._waits = backoff(FIRST_WAIT, LONGEST_WAIT)
        else:
            self._backs_off_until = now + next(self._waits)
            self._held_until = now + outcome.retry_after
            self._has_given_up = self._is_closing and outcome.fate is Fate.KEPT
        if outcome.problem != self._problem:
            self._problem = outcome.problem
            self.refresh()  # The fault may be over before the next tick could see it.


read_settings = HttpForwarder.read
create = HttpDestination
