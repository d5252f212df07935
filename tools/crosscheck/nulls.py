"""Puts nulls into another decoder's fields, where the JSON form has them.

Both references print the codes for "not available" as if they were measurements. These rules work
on what they print, and so are a second statement of the rules that the decoder applies to bits.
"""

from datetime import datetime

_ASSIGNS_TO_SHIP_TYPES = 23
_DIMENSIONS = ("to_bow", "to_stern", "to_port", "to_starboard")
_NO_SPEED = {9: 1023, 27: 63}
_NOT_AVAILABLE = {
    "status": 15,
    "second": 60,
    "alt": 4095,
    **dict.fromkeys(("maneuver", "epfd", "imo", "draught", "aid_type", "mothership_mmsi"), 0),
    **dict.fromkeys(("callsign", "shipname", "destination", "name", "vendorid", "text"), ""),
}


def with_nulls(fields):
    return {
        name: value if value is not None and _is_available(name, value, fields) else None
        for name, value in fields.items()
    }


def _is_available(name, value, fields):
    match name:
        case "lon" | "ne_lon" | "sw_lon":
            return abs(value) <= 180
        case "lat" | "ne_lat" | "sw_lat":
            return abs(value) <= 90
        case "course" | "heading":
            return value < 360
        case "speed":
            return value != _NO_SPEED.get(fields["type"], 102.3)
        case "shiptype":
            return value != 0 or fields["type"] == _ASSIGNS_TO_SHIP_TYPES
        case "timestamp":
            return _is_time(value)
        case "eta":
            return _is_time(f"2024-{value}")
        case _ if name in _DIMENSIONS:
            return any(fields.get(side) for side in _DIMENSIONS)
    return value != _NOT_AVAILABLE.get(name)


def _is_time(text):
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return False
    return True
