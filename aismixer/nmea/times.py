"""The ways in which feeds say when a message was heard. All give whole Unix seconds."""

import re
from datetime import UTC, datetime

from aismixer.nmea.sentence import checksum_is_right

# Ten digits are seconds, and AIS-catcher adds a fraction to them. Thirteen digits are milliseconds.
_UNIX_TIME = r"([1-9][0-9]{9})(?:[0-9]{3}|\.[0-9]{1,9})?"
_WHOLE_TIME = re.compile(_UNIX_TIME)
# The US Coast Guard's logs add fields after the checksum, of which the last is the time.
_TRAILING_TIME = re.compile(rb"(?:,[^,!\r\n]{0,64}){0,16},%b *(?:[\r\n]|\Z)" % _UNIX_TIME.encode())
# Gatehouse feeds put this on the line before a message: the date and the time of day, in UTC.
_PGHP = re.compile(
    rb"\$PGHP,1,([0-9]{4})" + rb",([0-9]{1,2})" * 5 + rb",[^*$!]{0,80}\*[0-9A-Fa-f]{2}"
)


def unix_seconds(text: str) -> int | None:
    """The time in a field that holds seconds, seconds with a fraction, or milliseconds."""
    match = _WHOLE_TIME.fullmatch(text)
    return int(match[1]) if match else None


def trailing_time(data: bytes, end: int) -> int | None:
    """The time at the end of the line, after a sentence that stops at the offset `end`."""
    match = _TRAILING_TIME.match(data, end)
    return int(match[1]) if match else None


def pghp_time(data: bytes, start: int = 0, end: int | None = None) -> int | None:
    """The time of the last sound `$PGHP` sentence between two offsets."""
    found = None
    for match in _PGHP.finditer(data, start, len(data) if end is None else end):
        if checksum_is_right(match[0]):
            found = _as_unix_time(*map(int, match.groups())) or found
    return found


def _as_unix_time(
    year: int, month: int, day: int, hour: int, minute: int, second: int
) -> int | None:
    try:
        return max(0, int(datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()))
    except ValueError:
        return None
