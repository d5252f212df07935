"""How the archive keeps time on a machine whose clock may be wrong, and may jump.

- A reception's time is its monotonic time plus its file's `offset`. When the wall clock steps, a
  new file begins. So one number corrects a whole file, once the true time is known.
- A file's age comes from our own count of running time, and not from the wall clock. So a jump of
  the wall clock cannot cause the archive to be deleted.
"""

from typing import NamedTuple

from aismixer.clock import EARLIEST_TIME, ClockReading

_STEP = 250
"""Milliseconds by which two readings of the offset may differ without the clock having been set."""
_JITTER = 10
"""Milliseconds. A new file takes the last one's offset if it is so close, to keep the order."""
_MOST_CREDIT = 0.1
"""A stop or a jump of the clock ages the archive by at most this share of `keep`."""


class Timebase(NamedTuple):
    """How the times in one file came about. `offset` and `shift` are in milliseconds."""

    boot_id: str
    offset: int
    shift: int
    """The correction to add to every time in the file."""
    is_certain: bool

    @classmethod
    def of(cls, clock: ClockReading, previous: "Timebase | None") -> "Timebase":
        """The timebase for a new file. A clock that was right stays right until it is set."""
        if previous is None or not previous.fits(clock):
            return cls(clock.boot_id, clock.offset, 0, clock.is_certain)
        offset = previous.offset + previous.shift
        if abs(offset - clock.offset) > _JITTER:
            offset = clock.offset
        return cls(clock.boot_id, offset, 0, clock.is_certain or previous.is_certain)

    def fits(self, clock: ClockReading) -> bool:
        """Whether it gives the times that the clock gives now."""
        return (
            self.boot_id == clock.boot_id and abs(self.offset + self.shift - clock.offset) < _STEP
        )

    def corrected_by(self, clock: ClockReading) -> "Timebase":
        """This timebase, corrected if the clock has been set right since it was made."""
        if self.is_certain or self.boot_id != clock.boot_id:
            return self
        # A clock that was set by hand may be wrong too, so it overrules only an impossible one.
        was_impossible = (self.offset + self.shift) / 1000 + clock.monotonic < EARLIEST_TIME
        if clock.is_certain or (was_impossible and clock.unix >= EARLIEST_TIME):
            return self._replace(shift=clock.offset - self.offset, is_certain=clock.is_certain)
        return self


class Age(NamedTuple):
    """A point in the archive's life."""

    seconds: float
    """Our own count, which goes on from one run to the next."""
    unix: float
    """What the wall clock read then."""

    def is_older_than(self, keep: float, now: "Age") -> bool:
        """Whether this is more than `keep` seconds ago, by our count and by the wall clock too.

        A wall clock that is plainly wrong is ignored.
        """
        is_young_by_the_clock = self.unix >= EARLIEST_TIME and 0 <= now.unix - self.unix < keep
        return now.seconds - self.seconds >= keep and not is_young_by_the_clock


class AgeCounter:
    """Counts the archive's age. Running time counts in full, and downtime only up to a limit."""

    def __init__(self, last: Age | None, clock: ClockReading) -> None:
        self._seconds, self._latest_unix = last or (0.0, clock.unix)
        self._monotonic = clock.monotonic

    def advance(self, clock: ClockReading, keep: float) -> Age:
        elapsed, self._monotonic = clock.monotonic - self._monotonic, clock.monotonic
        # This is how far the wall clock has advanced beyond our running time. It is measured from
        # the latest time ever read, so a clock that jumps back and forth counts only once.
        unexplained = max(0.0, clock.unix - self._latest_unix - elapsed)
        self._latest_unix += elapsed + unexplained
        # A leap past the whole of `keep` may be a long stop, but just as well a clock gone wild.
        credit = min(unexplained, _MOST_CREDIT * keep) if unexplained < keep else 0.0
        self._seconds += elapsed + credit
        return Age(self._seconds, clock.unix)
