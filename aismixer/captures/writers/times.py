"""The time of a message from a file, which unlike a live one may have none."""

from aismixer.core.json_form import time_of
from aismixer.core.message import Message

NO_TIME = 0
"""The `timestamp` of a message whose time is not known, as in a TAG `c` of 0."""


def known_time(message: Message) -> str | None:
    """The message's time in ISO 8601 and UTC, if it has one."""
    return None if message.timestamp == NO_TIME else time_of(message)
