"""Finds the time that one line of a capture states, in whole Unix seconds."""

import re
from datetime import UTC, datetime
from enum import IntEnum
from functools import lru_cache

from aismixer.nmea.sentence import checksum_is_right
from aismixer.nmea.tags import parse_tag
from aismixer.nmea.times import pghp_time, trailing_time, unix_seconds


class Origin(IntEnum):
    """Where in a capture a time comes from. The lower the number, the more it is trusted."""

    FEED = 0
    """TAG `c`, `$PGHP` or a Unix time after the checksum, which a running mixer reads too."""
    LOGGER = 1
    """A Unix time, or a date and time with its zone, that a logger wrote beside the sentence."""
    GPS = 2
    """An RMC or ZDA sentence."""
    LOGGER_WITHOUT_ZONE = 3
    """A date and time that is taken for UTC, though it may be local."""
    GPS_WITHOUT_FIX = 4
    """A void RMC. A receiver keeps time when it loses its fix, but guesses before it has one."""


Stamp = tuple[int, Origin]

_END_OF_TIME = 253_402_300_800  # This is the year 10000.
_FIRST_GPS_YEAR = 1980

# A line is whatever a logger put first, a TAG block, and then a sentence. Each may be missing.
_LINE = re.compile(rb"([^\\!$]*)(?:\\([^\\]*)\\)?([!$][^*]*\*[0-9A-Fa-f]{2})?")
_TIME_OF_DAY = rb"([01]\d|2[0-3])([0-5]\d)([0-5]\d)(?:\.\d*)?"
_RMC = re.compile(rb"\$[A-OQ-Z].RMC,%b,([AV]),(?:[^,]*,){6}(\d\d)(\d\d)(\d\d)[,*]" % _TIME_OF_DAY)
_ZDA = re.compile(rb"\$[A-OQ-Z].ZDA,%b,(\d\d?),(\d\d?),(\d{4}|\d\d)[,*]" % _TIME_OF_DAY)
_UNIX_TIME = re.compile(rb"[\s\[(\",;]*(\d{10,13}(?:\.\d+)?)(?![\w.])")
# Only a date that starts with its year is read, since 01/02/2024 could be either of two days.
_DATE_AND_TIME = re.compile(
    rb"(?<!\d)((?:19|20)\d\d)[-/.]?(\d\d)[-/.]?(\d\d)[T\s_,;-]{0,2}(\d\d):?(\d\d):?(\d\d)"
    rb"(?:\.\d+|,\d{3}\b)?(?!\d) ?(Z|[+-]\d\d(?::?\d\d)?\b|UTC|GMT)?"
)

is_bare_single = re.compile(rb"!..VD[MO],1,1,[^*]*\*..").fullmatch
"""Most lines are one whole AIS message and nothing else, and so state no time."""

cached_tag = lru_cache(maxsize=1024)(parse_tag)
"""A station repeats its TAG block for a whole second, so most blocks need no parsing."""


def stamp_of(line: bytes) -> Stamp | None:
    """The most trusted time that the line states, if it states one."""
    parts = _LINE.match(line)
    assert parts, "the pattern matches even an empty line"
    before, block, sentence = parts.groups()
    if block and (time := cached_tag(block).timestamp) and time < _END_OF_TIME:
        return time, Origin.FEED
    if not sentence:
        return None
    after = line[parts.end() :]
    if after and (time := trailing_time(after, 0)):
        return time, Origin.FEED
    stated = _sentence_stamp(sentence) if sentence.startswith(b"$") else None
    if not (before or after):
        return stated
    stamps = filter(None, (stated, _logger_stamp(before), _logger_stamp(after)))
    return min(stamps, key=lambda stamp: stamp[1], default=None)


def _sentence_stamp(sentence: bytes) -> Stamp | None:
    if match := _RMC.match(sentence):
        hour, minute, second, status, day, month, year = match.groups()
    elif match := _ZDA.match(sentence):
        status, (hour, minute, second, day, month, year) = b"A", match.groups()
    else:
        time = pghp_time(sentence) if sentence.startswith(b"$PGHP") else None
        return (time, Origin.FEED) if time else None
    midnight = _midnight(year, month, day)
    if midnight is None or not checksum_is_right(sentence):
        return None
    time = midnight + 3600 * int(hour) + 60 * int(minute) + int(second)
    return time, Origin.GPS if status == b"A" else Origin.GPS_WITHOUT_FIX


@lru_cache(maxsize=16)
def _midnight(year: bytes, month: bytes, day: bytes) -> int | None:
    full_year = int(year)
    if len(year) == 2:
        full_year = _FIRST_GPS_YEAR + (full_year - _FIRST_GPS_YEAR) % 100
    try:
        date = datetime(full_year, int(month), int(day), tzinfo=UTC)
    except ValueError:
        return None
    return int(date.timestamp()) if full_year >= _FIRST_GPS_YEAR else None


@lru_cache(maxsize=16)
def _logger_stamp(text: bytes) -> Stamp | None:
    if (match := _UNIX_TIME.match(text)) and (time := unix_seconds(match[1].decode())):
        return time, Origin.LOGGER
    if not (match := _DATE_AND_TIME.search(text)):
        return None
    *fields, zone = match.groups(b"")
    offset = zone if zone.startswith((b"+", b"-")) else b"Z"
    try:
        moment = datetime.fromisoformat((b"%b-%b-%bT%b:%b:%b%b" % (*fields, offset)).decode())
    except ValueError:
        return None
    time = int(moment.timestamp())
    return (time, Origin.LOGGER if zone else Origin.LOGGER_WITHOUT_ZONE) if time > 0 else None
