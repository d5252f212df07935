"""What a hub knows of a station's monotonic clock, from the readings that its frames carry.

- A frame was sent before it came, so the quickest frame tells the offset best, and one that was
  held up on its way shows its age.
- Frames also seem held up if the station's clock has slipped, as it does in a suspend, or while
  chrony slews it. So the hub then asks for a reading, which cannot be older than the question.
"""

import math

MOST_DRIFT = 500e-6
"""How fast two clocks may run apart with no need to ask."""
DOUBTFUL_DELAY = 1.0


class StationClock:
    """A reading is in milliseconds. In seconds, and with `offset` added, it is on our own clock."""

    def __init__(self) -> None:
        self.offset = math.inf
        self._heard_at, self._delay = -math.inf, 0.0
        self._asked_at: float | None = None

    @property
    def is_asked(self) -> bool:
        return self._asked_at is not None

    @property
    def is_in_doubt(self) -> bool:
        """Whether to ask for a reading."""
        return self._delay > DOUBTFUL_DELAY and not self.is_asked

    def heard(self, reading: int, now: float) -> None:
        apparent_offset = now - reading / 1000
        self.offset = min(apparent_offset, self.offset + MOST_DRIFT * (now - self._heard_at))
        self._heard_at, self._delay = now, apparent_offset - self.offset

    def asked(self, now: float) -> None:
        self._asked_at = now

    def told(self, reading: int, now: float) -> None:
        """The answer has come."""
        assert self._asked_at is not None
        self.offset = max(self.offset, self._asked_at - reading / 1000)
        self._asked_at, self._heard_at, self._delay = None, now, 0.0
