"""Turns the numbers that a message carries into degrees, knots, metres and times.

Each conversion takes a field's bits as an unsigned number. It gives None for the code that means
"not available", and also for a measurement that cannot be, such as a heading of 400 degrees.
Otherwise it always gives the same type.
"""

from datetime import datetime

from aismixer.ais.fields import Conversion

_TURN_SCALE = 4.733  # The code is this many times the square root of the degrees in a minute.
_FAST_TURNS = {127: "right", 256 - 127: "left"}
_TURN_NOT_AVAILABLE = 128
_LEAP_YEAR = 2000  # An ETA has no year, and may fall on 29 February.
_AUXILIARY_CRAFT = range(980_000_000, 990_000_000)


def unless(not_available: int) -> Conversion:
    """Keep the number as sent, but give None for the code `not_available`."""
    return lambda code: None if code == not_available else code


def below(limit: int) -> Conversion:
    """Keep the number as sent, but give None if it is `limit` or more."""
    return lambda code: code if code < limit else None


def scaled(steps_per_unit: int, limit: int) -> Conversion:
    """Divide the number by `steps_per_unit`, but give None if it is `limit` or more."""
    return lambda code: code / steps_per_unit if code < limit else None


def coordinate(width: int, steps_per_degree: int, max_degrees: int) -> Conversion:
    """A signed latitude or longitude, in degrees to six decimal places."""
    limit, modulus = max_degrees * steps_per_degree, 1 << width

    def convert(code: int) -> float | None:
        if code > limit:
            code -= modulus
            if code < -limit:
                return None
        return round(code * 1_000_000 / steps_per_degree) / 1_000_000  # Faster than round(x, 6).

    return convert


def dimension(shift: int, width: int) -> Conversion:
    """One of the four distances in a block of dimensions.

    One distance may well be zero, so they are not available only when all four are.
    """
    mask = (1 << width) - 1
    return lambda block: block >> shift & mask if block else None


def draught(code: int) -> float | None:
    return code / 10 if code else None


def rate_of_turn(code: int) -> int | None:
    """Degrees a minute, positive to starboard."""
    if code == _TURN_NOT_AVAILABLE or code in _FAST_TURNS:
        return None
    if code < 128:
        return round((code / _TURN_SCALE) ** 2)
    return -round(((256 - code) / _TURN_SCALE) ** 2)


def fast_turn(code: int) -> str | None:
    """A ship with no turn indicator says only which way it turns, above 10 degrees a minute."""
    return _FAST_TURNS.get(code)


def timestamp(code: int) -> str | None:
    """A date and time in ISO 8601, if all its parts are available."""
    moment = _moment(code >> 26, code >> 6, code & 63)
    return f"{moment.isoformat()}Z" if moment else None


def eta(code: int) -> str | None:
    """A time of arrival as `MM-DDTHH:MMZ`, if all its parts are available."""
    moment = _moment(_LEAP_YEAR, code, 0)
    return f"{moment.isoformat()[5:16]}Z" if moment else None


def is_auxiliary_craft(mmsi: int) -> bool:
    return mmsi in _AUXILIARY_CRAFT


def _moment(year: int, code: int, second: int) -> datetime | None:
    """Build a time from the month, day, hour and minute in the low bits of `code`.

    Every code for "not available" is out of its field's range, and so gives None.
    """
    try:
        return datetime(year, code >> 16 & 15, code >> 11 & 31, code >> 6 & 31, code & 63, second)
    except ValueError:
        return None
