"""The events and notices of alerts. They are saved, so changing one needs a new state version."""

from dataclasses import dataclass
from enum import StrEnum


class Trouble(StrEnum):
    """What is wrong with a subject."""

    DOWN = "down"
    FLAPPING = "flapping"
    """It keeps going down, each time for less than `after`."""
    LOSING = "losing"


class Ending(StrEnum):
    """How an incident ended."""

    RECOVERED = "recovered"
    REMOVED = "removed"


@dataclass(frozen=True, kw_only=True)
class Event:
    """The beginning of an incident or, if it has an `ending`, its end. Times are Unix times."""

    title: str
    address: str
    trouble: Trouble
    code: str
    cause: str
    fix: str
    began: float
    times: int = 1
    """How often the trouble has come, with too little time between to count as over."""
    ending: Ending | None = None
    ended: float | None = None
    spans_restart: bool = False

    @property
    def key(self) -> tuple[str, bool]:
        """A subject can have two incidents at once: one for a fault, and one for a loss."""
        return self.title, self.trouble is Trouble.LOSING


class Tone(StrEnum):
    """Some services show this as a colour or an icon. The values are Apprise's."""

    INFO = "info"
    SUCCESS = "success"
    WARNING = "warning"
    FAILURE = "failure"


@dataclass(frozen=True)
class Notice:
    """One message, ready to be sent."""

    tone: Tone
    title: str
    body: str
    inert_body: str
    """The same, for services that would read markup or mentions into a name."""
