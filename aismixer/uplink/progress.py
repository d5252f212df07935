"""How far a backlog has drained, and how long the rest will take."""

from collections import deque

_WINDOW = 30.0
_SHORTEST_SPAN = 1.5


class Progress:
    """Follows the size of a backlog, from when it appears until it is gone."""

    def __init__(self) -> None:
        self.backlog = self._largest = 0
        self._samples: deque[tuple[float, int]] = deque(maxlen=64)

    def note(self, backlog: int, now: float) -> None:
        samples = self._samples
        if samples and backlog > samples[0][1]:  # It has grown, so the old rate says nothing.
            samples.clear()
        self.backlog, self._largest = backlog, max(self._largest, backlog) if backlog else 0
        if not samples or now - samples[-1][0] >= 1:
            samples.append((now, backlog))
        while now - samples[0][0] > _WINDOW:
            samples.popleft()

    @property
    def share_done(self) -> float | None:
        """From 0 to 1, or None if there is no backlog."""
        return round(1 - self.backlog / self._largest, 3) if self.backlog else None

    def time_left(self, now: float) -> float | None:
        """Seconds, at the rate of the last half minute. None if the backlog is not shrinking."""
        if not self.backlog or now - self._samples[-1][0] > _WINDOW:
            return None
        (began, before), (ended, after) = self._samples[0], self._samples[-1]
        if ended - began < _SHORTEST_SPAN or after >= before:
            return None
        return round(self.backlog * (ended - began) / (before - after), 1)
