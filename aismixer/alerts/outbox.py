"""The notices that wait for one URL, and when to try it next. This does no I/O."""

import hashlib
import math
from collections import deque
from collections.abc import Iterable

from aismixer.alerts.notices import Notice
from aismixer.alerts.outcomes import Outcome, Result
from aismixer.backoff import backoff
from aismixer.config.alerts import AlertUrl
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop

MAX_NOTICES = 20
"""Beyond this the oldest is dropped, since the latest news matters most."""
FIRST_WAIT, LONGEST_WAIT = 2.0, 300.0
MAX_REJECTIONS = 10
"""A notice is dropped once its service has rejected it so often, which takes about 8 min. Kept, it
would block those behind it, and be repeated for ever to any recipient of its URL who took it."""


def fingerprint(url: AlertUrl) -> str:
    """Names a URL in the state file, which must not hold the URL itself."""
    return hashlib.sha256(url.secret.encode()).hexdigest()[:8]


class Outbox:
    """Notices leave in order, so that a recovery never overtakes its alert."""

    def __init__(self, url: AlertUrl, counters: Counters) -> None:
        self.url = url
        self.notices: deque[Notice] = deque()
        self.failure: Outcome | None = None
        """How the last attempt went, if it was not good."""
        self._counters = counters
        self._is_checked = False
        self._rejections = 0
        self.try_afresh()

    def add(self, notices: Iterable[Notice]) -> None:
        self.notices.extend(notices)
        while len(self.notices) > MAX_NOTICES:
            self.notices.popleft()
            self._counters.drop(Drop.BACKLOG_FULL)

    def try_afresh(self) -> None:
        """End the back-off. A URL that has failed is checked again, even with nothing to send."""
        self._is_checked &= self.failure is None
        self._due_at, self._waits = -math.inf, backoff(FIRST_WAIT, LONGEST_WAIT)

    def is_due(self, now: float) -> bool:
        """With nothing to send, a new URL is due for a check, so that a typo shows at once."""
        return now >= self._due_at and bool(self.notices or not self._is_checked)

    def next_notice(self) -> Notice | None:
        return self.notices[0] if self.notices else None

    def note(self, notice: Notice | None, outcome: Outcome, now: float) -> None:
        """Take in how an attempt went. The notice may have been dropped meanwhile."""
        is_still_first = notice is not None and notice is self.next_notice()
        if outcome.is_good:
            self.failure, self._is_checked, self._rejections = None, True, 0
            self._counters.totals["sent"] += outcome.result is Result.SENT
            if is_still_first:
                self.notices.popleft()
            self.try_afresh()
            return
        self.failure = outcome
        self._is_checked |= notice is not None
        self._counters.totals["failures"] += 1
        self._due_at = math.inf if outcome.result is Result.INVALID else now + next(self._waits)
        self._rejections += outcome.is_rejection
        if is_still_first and self._rejections >= MAX_REJECTIONS:
            self.notices.popleft()
            self._counters.drop(Drop.REJECTED)
            self._rejections = 0
