"""Encodes the two AIS messages that the demo's ships send (ITU-R M.1371, types 1 and 5)."""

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
    mmsi: int, lat: float, lon: float, knots: float, course: float, second: int
) -> Bits:
    """Build a message of type 1. `second` is the UTC second of the position fix."""
    bits = Bits(1, mmsi).add(0, 4).add(0, 8)  # under way, not turning
    bits.add(knots * 10, 10).add(1, 1).add(lon * 600_000, 28).add(lat * 600_000, 27)
    return bits.add(course * 10, 12).add(course, 9).add(second, 6).add(0, 25)


def static_report(mmsi: int, name: str, destination: str, eta_minute: int) -> Bits:
    """Build a message of type 5, which carries a ship's name and voyage."""
    bits = Bits(5, mmsi).add(0, 32).add_text("DEMO", 7).add_text(name, 20).add(70, 8)  # cargo
    bits.add(60, 9).add(20, 9).add(6, 6).add(6, 6).add(1, 4)  # dimensions, and a GPS fix
    bits.add(6, 4).add(1, 5).add(12, 5).add(eta_minute, 6).add(45, 8)
    return bits.add_text(destination, 20).add(0, 2)
