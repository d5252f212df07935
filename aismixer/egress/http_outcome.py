"""What an HTTP server's answer means for the batch that we posted.

Nothing that the server wrote is ever shown, not even its reason phrase, as it may quote the token
or the URL back at us.
"""

from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from http.client import responses
from typing import NamedTuple

from aismixer.health import reasons
from aismixer.health.condition import Reason

LONGEST_RETRY_AFTER = 300.0

_TRY_LATER = {408, 425, 429}
# These find fault with the token or the URL, and the same batch may pass once that is put right.
_NOT_ABOUT_THE_BATCH = {401, 402, 403, 404, 405, 407, 410, 421}
_TOO_LARGE = 413


class Fate(Enum):
    """What becomes of a batch."""

    SENT = auto()
    KEPT = auto()
    TOO_LARGE = auto()
    REJECTED = auto()


class Outcome(NamedTuple):
    """The result of one POST. `problem` is set unless the batch was sent."""

    fate: Fate
    problem: Reason | None = None
    retry_after: float = 0.0
    """The seconds for which the server asks to be left alone."""


def outcome_of(status: int, headers: Mapping[str, str], unix_now: float) -> Outcome:
    if 200 <= status < 300:
        return Outcome(Fate.SENT)
    phrase, wait = responses.get(status, ""), _retry_after(headers, unix_now)
    if status >= 500 or status in _TRY_LATER:
        return Outcome(Fate.KEPT, reasons.http_failing(status, phrase), wait)
    if status < 400 or status in _NOT_ABOUT_THE_BATCH:
        fate = Fate.KEPT
    else:
        fate = Fate.TOO_LARGE if status == _TOO_LARGE else Fate.REJECTED
    return Outcome(fate, reasons.http_refused(status, phrase), wait)


def _retry_after(headers: Mapping[str, str], unix_now: float) -> float:
    """A date is compared with the server's own `Date`, if it gives one, as our clock may be off."""
    value = headers.get("Retry-After", "").strip()
    if value.isascii() and value.isdigit():
        seconds = float(value)
    elif until := _unix_time(value):
        seconds = until - (_unix_time(headers.get("Date", "")) or unix_now)
    else:
        seconds = 0.0
    return min(max(seconds, 0.0), LONGEST_RETRY_AFTER)


def _unix_time(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError, IndexError):
        return None
