"""What a hub knows of a station's monotonic clock, from the readings that its frames carry.

- A frame cannot arrive before it was sent. So the smallest difference between the two clocks that
  any frame has shown is the best estimate of their offset, and any more than that is delay.
- Frames also seem delayed if the station's clock has fallen behind, as it does in a suspend, or
  while chrony slews it. So the hub then asks for a reading. The answer was read after the question
  was sent, which gives a lower bound on the offset.
"""

import math

MOST_DRIFT = 500e-6
"""The drift between the two clocks, in seconds a second, that is followed without asking."""
DOUBTFUL_DELAY = 1.0


class StationClock:
    """Estimates `offset`, the seconds to add to the station's clock to get ours.

    The station's readings are in milliseconds.
    """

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
        """Correct the offset with the reading that answers our question."""
        assert self._asked_at is not None
        self.offset = max(self.offset, self._asked_at - reading / 1000)
        self._asked_at, self._heard_at, self._delay = None, now, 0.0
