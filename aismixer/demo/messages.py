"""Encodes the AIS messages that the demo's vessels send (ITU-R M.1371)."""

from aismixer.ais.geography import Position
from aismixer.nmea.sentence import with_checksum

_FRAGMENT_LENGTH = 60


class Bits:
    """Builds the payload of an AIS message, field by field, starting with the common header."""

    def __init__(self, message_type: int, mmsi: int) -> None:
        self._value = self._length = 0
        self.add(message_type, 6).add(0, 2).add(mmsi, 30)

    def add(self, value: float, width: int) -> "Bits":
        """Append `value`, rounded, as a field of `width` bits. A negative is two's complement."""
        self._value = self._value << width | round(value) & ((1 << width) - 1)
        self._length += width
        return self

    def add_text(self, text: str, length: int) -> "Bits":
        """Append `text` as `length` six-bit characters, padded or truncated to fit."""
        for character in text.upper().ljust(length, "@")[:length]:
            self.add(ord(character), 6)
        return self

    def add_position(self, lat: float, lon: float) -> "Bits":
        """Append a position, and before it the flag that says that it is accurate."""
        return self.add(1, 1).add(lon * 600_000, 28).add(lat * 600_000, 27)

    def sentences(self, channel: str, sequence: int) -> list[bytes]:
        """Return the message as AIVDM sentences. `sequence` links the fragments of a long one."""
        fill = -self._length % 6
        shifts = range(self._length + fill - 6, -1, -6)
        digits = (self._value << fill >> shift & 63 for shift in shifts)
        payload = "".join(chr(digit + (48 if digit < 40 else 56)) for digit in digits)
        parts = [
            payload[n : n + _FRAGMENT_LENGTH] for n in range(0, len(payload), _FRAGMENT_LENGTH)
        ]
        total = len(parts)
        group = sequence % 10 if total > 1 else ""
        bodies = (
            f"AIVDM,{total},{n},{group},{channel},{part},{fill if n == total else 0}"
            for n, part in enumerate(parts, 1)
        )
        return [f"!{with_checksum(body)}\r\n".encode() for body in bodies]


def position_report(
    mmsi: int, lat: float, lon: float, knots: float, course: float, second: int, status: int = 0
) -> Bits:
    """Build a message of type 1. `second` is the UTC second of the position fix."""
    bits = Bits(1, mmsi).add(status, 4).add(0, 8).add(knots * 10, 10).add_position(lat, lon)
    return bits.add(course * 10, 12).add(course, 9).add(second, 6).add(0, 25)


def static_report(
    mmsi: int, name: str, destination: str, eta_minute: int, ship_type: int = 70
) -> Bits:
    """Build a message of type 5, which carries a ship's name and voyage."""
    bits = Bits(5, mmsi).add(0, 32).add_text("DEMO", 7).add_text(name, 20).add(ship_type, 8)
    bits.add(60, 9).add(20, 9).add(6, 6).add(6, 6).add(1, 4)  # dimensions, and a GPS fix
    bits.add(6, 4).add(1, 5).add(12, 5).add(eta_minute, 6).add(45, 8)
    return bits.add_text(destination, 20).add(0, 2)


def small_craft_report(
    mmsi: int,
    position: Position,
    knots: float,
    course: float,
    second: int,
    name: str,
    ship_type: int,
) -> Bits:
    """Build a message of type 19, in which a class B boat gives its position and its name."""
    bits = Bits(19, mmsi).add(0, 8).add(knots * 10, 10).add_position(*position)
    bits.add(course * 10, 12).add(511, 9).add(second, 6).add(0, 4)  # It has no compass.
    bits.add_text(name, 20).add(ship_type, 8)
    return bits.add(8, 9).add(3, 9).add(2, 6).add(2, 6).add(1, 4).add(0, 7)


def aircraft_report(
    mmsi: int, position: Position, knots: float, course: float, second: int
) -> Bits:
    """Build a message of type 9, from a search aircraft at 300 m."""
    bits = Bits(9, mmsi).add(300, 12).add(knots, 10).add_position(*position)
    return bits.add(course * 10, 12).add(second, 6).add(0, 34)


def base_station_report(mmsi: int, position: Position, seconds: int) -> Bits:
    """Build a message of type 4. Its clock gives no date, and only so many `seconds` of a day."""
    bits = Bits(4, mmsi).add(0, 23).add(seconds // 3600 % 24, 5).add(seconds // 60 % 60, 6)
    return bits.add(seconds % 60, 6).add_position(*position).add(7, 4).add(0, 30)


def aid_report(mmsi: int, position: Position, second: int, name: str, aid_type: int) -> Bits:
    """Build a message of type 21, from a buoy or a light."""
    bits = Bits(21, mmsi).add(aid_type, 5).add_text(name, 20).add_position(*position)
    return bits.add(0, 30).add(7, 4).add(second, 6).add(0, 13)
