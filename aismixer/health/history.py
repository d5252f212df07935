"""What is remembered of each input, station and destination. Times are Unix seconds."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

HOUR = 3600


class Name(NamedTuple):
    """An input and a forwarder may have the same name, so the role goes with it."""

    role: str
    name: str


CLOCK = Name("clock", "clock")
"""The times when the clock was in doubt are stored as outages under this name."""


@dataclass
class HourlyCount:
    """One hour of one name. `watched` is for how many seconds of it the mixer was running."""

    role: str
    name: str
    hour: int
    messages: int = 0
    lost: int = 0
    watched: float = 0.0

    def withdrawn(self) -> "HourlyCount":
        """A count that cancels this one when it is added to the history."""
        return replace(self, messages=-self.messages, lost=-self.lost, watched=-self.watched)

    @property
    def is_empty(self) -> bool:
        return max(self.messages, self.lost, self.watched) <= 0


@dataclass(frozen=True)
class StoredOutage:
    """A time spent down. Unless it `is_over`, `ended` is when it was last seen to be down."""

    role: str
    name: str
    began: float
    ended: float
    is_over: bool
    code: str
    cause: str

    def withdrawn(self) -> "StoredOutage":
        """An empty outage that erases this one when it is stored, as it has the same key."""
        return replace(self, ended=self.began, code="", cause="")

    @property
    def is_empty(self) -> bool:
        return not self.code


@dataclass(frozen=True)
class Availability:
    """The share of the watched time in which it was not down, or None if it was not watched."""

    role: str
    name: str
    day: float | None
    week: float | None
    month: float | None


@dataclass(frozen=True)
class History:
    """The answer to `mixer.history`. Outages and hours are the latest first."""

    availability: list[Availability]
    outages: list[StoredOutage]
    hours: list[HourlyCount]
    clock: list[StoredOutage] = field(default_factory=list)
    """When the clock jumped, or was not known to be right."""
    unsaved: str | None = None
    """Why the latest entries are missing, if they are."""
