"""Delivers the outbox of each URL, with at most two child processes at a time."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence

from aismixer.alerts.notices import Notice
from aismixer.alerts.outbox import Outbox, fingerprint
from aismixer.alerts.outcomes import Outcome, Result
from aismixer.alerts.state_file import Unsent
from aismixer.clock import Clock
from aismixer.config.alerts import AlertUrl
from aismixer.health import alert_reasons
from aismixer.health.condition import Reason
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop

log = logging.getLogger(__name__)

POLL_INTERVAL = 0.5
Deliver = Callable[[AlertUrl, Notice | None], Awaitable[Outcome]]


class Dispatcher:
    """One task serves the URLs that work, and another those that fail, so they delay no others."""

    def __init__(self, deliver: Deliver, counters: Counters, clock: Clock) -> None:
        self._deliver, self._counters, self._clock = deliver, counters, clock
        self._outboxes: list[Outbox] = []
        self._under_way: set[Outbox] = set()
        self._is_stopping = False

    def restore(self, urls: Sequence[AlertUrl], unsent: Sequence[Unsent]) -> None:
        self._outboxes = [Outbox(url, self._counters) for url in urls]
        earlier = {each.url: each.notices for each in unsent}
        new = []
        for outbox in self._outboxes:
            if fingerprint(outbox.url) in earlier:
                outbox.add(earlier.pop(fingerprint(outbox.url)))
            else:
                new.append(outbox)
        self._hand_over(list(earlier.values()), new)

    def change_to(self, urls: Sequence[AlertUrl]) -> None:
        """A URL that stays keeps its outbox, wherever its line has moved, and is tried at once."""
        earlier = {outbox.url.secret: outbox for outbox in self._outboxes}
        self._outboxes = [earlier.get(url.secret) or Outbox(url, self._counters) for url in urls]
        for outbox, url in zip(self._outboxes, urls, strict=True):
            outbox.url = url
            outbox.try_afresh()
        gone = [list(each.notices) for each in earlier.values() if each not in self._outboxes]
        self._hand_over(gone, [each for each in self._outboxes if each.url.secret not in earlier])

    def post(self, notice: Notice) -> None:
        for outbox in self._outboxes:
            outbox.add([notice])

    def unsent(self) -> list[Unsent]:
        return [Unsent(fingerprint(each.url), list(each.notices)) for each in self._outboxes]

    def queued(self) -> int:
        return sum(len(outbox.notices) for outbox in self._outboxes)

    def can_send(self) -> bool:
        return not all(outbox.failure for outbox in self._outboxes)

    def has_delivered_all(self) -> bool:
        """Whether at least one URL has had every notice."""
        return not all(outbox.notices for outbox in self._outboxes)

    def fault(self) -> Reason | None:
        failing = [(each, each.failure) for each in self._outboxes if each.failure]
        if not failing:
            return None
        outbox, failure = failing[0]
        others = ", ".join(each.url.label for each, _ in failing[1:])
        return alert_reasons.with_backlog(failure.reason(outbox.url), len(outbox.notices), others)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as lanes:
            lanes.create_task(self._serve(is_failing=False))
            lanes.create_task(self._serve(is_failing=True))

    async def stop(self) -> None:
        """Begin no more attempts, and wait for any notice that is on its way to a working URL."""
        self._is_stopping = True
        while any(each.notices and not each.failure for each in self._under_way):
            await asyncio.sleep(0.05)

    async def _serve(self, is_failing: bool) -> None:
        while True:
            for outbox in list(self._outboxes):
                is_ours = bool(outbox.failure) is is_failing and outbox in self._outboxes
                if is_ours and outbox.is_due(self._clock.monotonic()) and not self._is_stopping:
                    await self._attempt(outbox)
            await asyncio.sleep(POLL_INTERVAL)

    async def _attempt(self, outbox: Outbox) -> None:
        notice = outbox.next_notice()
        self._under_way.add(outbox)
        outcome = await self._deliver(outbox.url, notice)
        self._under_way.remove(outbox)
        if notice and outcome.result is Result.SENT:
            log.info("alert sent to %s: %s", outbox.url.label, notice.title)
        elif not outcome.is_good and outcome != outbox.failure:
            log.warning("alerts: %s", outcome.reason(outbox.url).text)
        outbox.note(notice, outcome, self._clock.monotonic())

    def _hand_over(self, unsent: Sequence[list[Notice]], new_outboxes: Sequence[Outbox]) -> None:
        """Give the unsent notices of the URLs that are gone to the URLs that are new.

        A changed URL is most likely a corrected one. Every outbox is given the same notices, so the
        longest list has all that the others have.
        """
        longest = max([[], *unsent], key=len)
        for outbox in new_outboxes:
            outbox.add(longest)
        if not new_outboxes:
            self._counters.drop(Drop.NOT_CONNECTED, sum(map(len, unsent)))
