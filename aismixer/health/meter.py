"""Turns one total of some counters into a rate, an age and an hour's history."""

from collections import deque

from aismixer.health.counters import Counters

WINDOW = 60.0
_STEP = 5.0
_SHORTEST_SPAN = 10.0
"""A rate is never taken over less time than this, or a single burst would look huge."""


class Meter:
    """Samples a total about once a second, so that the counting itself never reads a clock."""

    def __init__(
        self, counters: Counters, counter: str, now: float, silent_for: float = 0.0
    ) -> None:
        """`silent_for` is the time before `now` in which nothing is known to have been counted."""
        self._counters, self._counter = counters, counter
        self._began = now - silent_for
        self._seen = 0
        self._minute = (now, 0)
        self._samples = deque([(now, 0)], maxlen=int(WINDOW / _STEP) + 1)
        self.active_at: float | None = None
        self.last_active_minute = 0
        """About how many were counted in the minute before `active_at`."""
        self.history: deque[int] = deque(maxlen=60)
        """The count in each whole minute, oldest first."""

    @property
    def total(self) -> int:
        return self._counters.totals[self._counter]

    @property
    def history_ends_at(self) -> float:
        return self._minute[0]

    @property
    def in_last_minute(self) -> int:
        """The count in the last minute. Unlike `per_minute`, it is not scaled up after a start."""
        return self._seen - self._samples[0][1]

    def sample(self, now: float) -> None:
        total = self.total
        if total != self._seen:
            self._seen, self.active_at = total, now
            self.last_active_minute = self.in_last_minute
        if now - self._samples[-1][0] >= _STEP:
            self._samples.append((now, total))
        began, total_then = self._minute
        if (minutes := int((now - began) // WINDOW)) > 0:
            # More than one minute has passed if the process was stopped for a while.
            self.history.extend([total - total_then, *[0] * (minutes - 1)])
            self._minute = (began + minutes * WINDOW, total)

    def per_minute(self, now: float) -> float:
        then, total_then = self._samples[0]
        span = max(now - then, min(now - self._began, WINDOW), _SHORTEST_SPAN)
        return (self._seen - total_then) * 60 / span

    def is_active(self, now: float) -> bool:
        return self.active_at is not None and now - self.active_at < WINDOW
