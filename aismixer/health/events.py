"""The beginnings and ends of incidents, of which alerts tell.

They are saved, and hubs exchange them, so a later version may only add fields.
"""

from dataclasses import dataclass
from enum import StrEnum

LATEST_TIME = 5e10
"""No later Unix time can be shown as a date."""
Key = tuple[str, bool]
"""Names an incident by its subject's title, and by whether it is a loss and not a fault."""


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
    def key(self) -> Key:
        """A subject can have two incidents at once: one for a fault, and one for a loss."""
        return self.title, self.trouble is Trouble.LOSING


@dataclass(frozen=True)
class Told:
    """The latest news that people have had of one incident."""

    title: str
    is_loss: bool
    number: int
    """Counts the news of this incident, so that hubs agree on the latest without a clock."""
    open: Event | None = None
    """The alert, or None if its end has been told too."""

    @property
    def key(self) -> Key:
        return self.title, self.is_loss
