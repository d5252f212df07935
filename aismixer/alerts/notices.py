"""A message to people. Unsent ones are saved, so a change needs a new state version."""

from dataclasses import dataclass
from enum import StrEnum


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
