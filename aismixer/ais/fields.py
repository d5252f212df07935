"""The kinds of row that a table of fields is made of.

A message is held as one number, `bits`, with its `length`. Bit 0 is the first to be sent, and so
the most significant. A row that the message is too short for gives nothing.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from aismixer.ais.armour import six_bit_text

Value = bool | int | float | str | None
"""What a field holds. None means that the sender marked it as not available."""

Conversion = Callable[[int], Value]


class Field:
    """A field of a fixed width. Without a conversion, its value is the unsigned number as sent."""

    __slots__ = ("convert", "end", "mask", "name")

    def __init__(
        self, name: str, start: int, width: int, convert: Conversion | None = None
    ) -> None:
        self.name = name
        self.end = start + width
        self.mask = (1 << width) - 1
        self.convert = convert


class Text(NamedTuple):
    """Six-bit text, of which a short message gives the whole characters that it holds.

    `extension` is the start and width of a second run of characters, which continues the first.
    """

    name: str
    start: int
    width: int
    extension: tuple[int, int] | None = None

    def fits(self, length: int) -> bool:
        return length >= self.start + 6

    def read(self, bits: int, length: int) -> str | None:
        text = _characters(bits, length, self.start, self.width)
        if self.extension:
            text += _characters(bits, length, *self.extension)
        # The standard pads with "@". Real senders also pad with spaces, and leave the rest of an
        # older text behind the first "@".
        return text.partition("@")[0].rstrip() or None


class Data(NamedTuple):
    """Binary data that runs to the end of the message, less the last `trailer` bits.

    Its value is the number of bits, a colon, and the bits in hexadecimal, padded to whole bytes.
    """

    name: str
    start: int
    trailer: int = 0

    def fits(self, length: int) -> bool:
        return length >= self.start + self.trailer

    def read(self, bits: int, length: int) -> str:
        width = length - self.start - self.trailer
        padded = extract(bits, length, self.start, width) << (-width % 8)
        return f"{width}:{padded.to_bytes((width + 7) // 8).hex()}"


class Trailer(NamedTuple):
    """A number in the last bits of a message of varying length.

    The message has it only if it would start at bit `earliest` or later.
    """

    name: str
    earliest: int
    width: int

    def fits(self, length: int) -> bool:
        return length >= self.earliest + self.width

    def read(self, bits: int, length: int) -> int:
        return extract(bits, length, length - self.width, self.width)


class Variants(NamedTuple):
    """A fork in a table. Some bits of the message choose which of `tables` is read at this point.

    The key is the number in those bits, or else what `convert` makes of it.
    """

    start: int
    width: int
    tables: Mapping[int, "Table"]
    convert: Callable[[int], int] = int

    def choose(self, bits: int, length: int) -> "Table":
        if length < self.start + self.width:
            return ()
        return self.tables.get(self.convert(extract(bits, length, self.start, self.width)), ())


Table = tuple[Field | Text | Data | Trailer | Variants, ...]


def extract(bits: int, length: int, start: int, width: int) -> int:
    return bits >> (length - start - width) & ((1 << width) - 1)


def _characters(bits: int, length: int, start: int, width: int) -> str:
    count = min(width, length - start) // 6
    return six_bit_text(extract(bits, length, start, 6 * count), count) if count > 0 else ""
