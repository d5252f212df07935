"""The one clock that is passed to everything that needs the time."""

from typing import NamedTuple, Protocol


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
