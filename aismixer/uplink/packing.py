"""Numbers and short texts as bytes. A number takes seven bits a byte, the lowest first."""

MAX_NUMBER_BYTES = 10


class ProtocolError(Exception):
    """Bytes that break the uplink's rules. The message says which rule."""


def unsigned(number: int) -> bytes:
    packed = bytearray()
    while number > 0x7F:
        packed.append(number & 0x7F | 0x80)
        number >>= 7
    packed.append(number)
    return bytes(packed)


def signed(number: int) -> bytes:
    """0, -1, 1, -2 and so on become 0, 1, 2, 3, so that small numbers of either sign are short."""
    return unsigned(2 * number if number >= 0 else -2 * number - 1)


def with_length(data: bytes) -> bytes:
    return unsigned(len(data)) + data


class Cursor:
    """Reads values from some bytes, in order. Each method raises ProtocolError if they run out."""

    __slots__ = ("at", "data")

    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    @property
    def is_at_end(self) -> bool:
        return self.at >= len(self.data)

    def unsigned(self) -> int:
        data, at = self.data, self.at
        if at < len(data) and data[at] < 0x80:  # Nearly every number is this short.
            self.at = at + 1
            return data[at]
        number = shift = 0
        for byte in data[at : at + MAX_NUMBER_BYTES]:
            number |= (byte & 0x7F) << shift
            shift += 7
            self.at += 1
            if byte < 0x80:
                return number
        raise ProtocolError("a number is cut short, or too long")

    def signed(self) -> int:
        number = self.unsigned()
        return ~(number >> 1) if number & 1 else number >> 1

    def take(self, size: int) -> bytes:
        start, self.at = self.at, self.at + size
        if self.at > len(self.data):
            raise ProtocolError("a field is cut short")
        return self.data[start : self.at]

    def with_length(self) -> bytes:
        return self.take(self.unsigned())

    def until(self, mark: bytes) -> bytes:
        """The bytes before the next `mark`, which is passed over."""
        start, end = self.at, self.data.find(mark, self.at)
        if end < 0:
            raise ProtocolError("a text has no end")
        self.at = end + len(mark)
        return self.data[start:end]

    def rest(self) -> bytes:
        return self.take(len(self.data) - self.at)
