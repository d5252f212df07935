"""The one clock that is passed to everything that needs the time."""

from typing import NamedTuple, Protocol

EARLIEST_TIME = 1_767_225_600
"""The start of 2026. A clock that reads earlier is wrong, since this code did not exist then."""


class Clock(Protocol):
    """Tells the time. The standard `time` module is one, and tests pass in a fake."""

    def monotonic(self) -> float:
        """Seconds from an arbitrary start. This never jumps, so it measures ages and timeouts."""

    def time(self) -> float:
        """Unix time. It may be wrong, and jumps when the machine's clock is set."""


class Instant(NamedTuple):
    """One moment, as both of a clock's scales give it."""

    monotonic: float
    unix: float

    @classmethod
    def now(cls, clock: Clock) -> "Instant":
        return cls(clock.monotonic(), clock.time())


class ClockReading(NamedTuple):
    """The machine's clocks at one moment, with what is known about how far to trust them."""

    monotonic: float
    unix: float
    boot_id: str
    """Identifies this boot. Monotonic times from different boots cannot be compared."""
    is_synchronised: bool

    @property
    def offset(self) -> int:
        """Unix time minus monotonic time, in milliseconds."""
        return round(1000 * (self.unix - self.monotonic))

    @property
    def is_certain(self) -> bool:
        """Whether `unix` is known to be right."""
        return self.is_synchronised and self.unix >= EARLIEST_TIME
