"""The messages to check: read from a capture, or generated.

The generator knows only the lengths of each type and the bits that choose its variants. It shares
nothing with the decoder, and so cannot repeat the decoder's mistakes.
"""

import re
from random import Random
from typing import NamedTuple

from aismixer.nmea.sentence import checksum_is_right, with_checksum

ARMOUR = "".join(map(chr, [*range(48, 88), *range(96, 120)]))

_SENTENCE = re.compile(rb"!..VD[MO],(\d),(\d),(\w*),(\w*),([0-W`-w]+),([0-5])\*[0-9A-Fa-f]{2}")
_CHARACTERS_IN_A_SENTENCE = 60


class Message(NamedTuple):
    """A whole message, as the decoder takes it."""

    payload: str
    fill_bits: int

    @classmethod
    def from_bits(cls, bits):
        """`bits` is a string of ones and zeros."""
        fill_bits = -len(bits) % 6
        bits += "0" * fill_bits
        characters = (ARMOUR[int(bits[at : at + 6], 2)] for at in range(0, len(bits), 6))
        return cls("".join(characters), fill_bits)

    @property
    def type(self):
        return ARMOUR.index(self.payload[0])

    @property
    def length(self):
        return 6 * len(self.payload) - self.fill_bits

    def sentences(self):
        step = _CHARACTERS_IN_A_SENTENCE
        parts = [self.payload[at : at + step] for at in range(0, len(self.payload), step)]
        total, sequence_id = len(parts), "1" if len(parts) > 1 else ""
        for ordinal, part in enumerate(parts, 1):
            fill_bits = self.fill_bits if ordinal == total else 0
            yield "!" + with_checksum(f"AIVDM,{total},{ordinal},{sequence_id},A,{part},{fill_bits}")


def read_capture(capture):
    """The whole messages in a capture's bytes, leaving out sentences with a wrong checksum."""
    unfinished = {}
    for match in _SENTENCE.finditer(capture):
        if not checksum_is_right(match[0]):
            continue
        total, ordinal, sequence_id, channel, payload, fill_bits = match.groups()
        key = total, sequence_id, channel
        earlier = unfinished.pop(key, [])
        parts = [payload] if ordinal == b"1" else [*earlier, payload]
        if len(parts) == int(ordinal) == int(total):
            yield Message(b"".join(parts).decode(), int(fill_bits))
        elif len(parts) == int(ordinal):
            unfinished[key] = parts


class Shape(NamedTuple):
    """A type or a variant. `fixed` holds the bits that choose it, by where they start."""

    type: int
    lengths: tuple[int, ...]
    fixed: tuple[tuple[int, str], ...] = ()


_AUXILIARY_CRAFT = f"{981_234_567:030b}"
_FAST_TURN = "0111111"  # The eighth bit is left to chance.
_FLAGS = ("00", "01", "10", "11")

SHAPES = (
    *(Shape(message_type, (168,)) for message_type in (1, 2, 3, 4, 9, 11, 18, 28)),
    *(Shape(message_type, (168,), ((42, _FAST_TURN),)) for message_type in (1, 2, 3)),
    Shape(5, (420, 422, 424)),
    Shape(6, (88, 96, 131, 168, 1008)),
    *(Shape(message_type, (72, 104, 136, 168)) for message_type in (7, 13)),
    Shape(8, (56, 64, 101, 168, 1008)),
    Shape(10, (72,)),
    Shape(12, (80, 96, 168, 1008)),
    Shape(14, (48, 96, 168, 1008)),
    Shape(15, (88, 110, 112, 160)),
    Shape(16, (96, 144)),
    Shape(17, (80, 120, 816)),
    Shape(19, (312,)),
    Shape(20, (72, 104, 136, 160)),
    Shape(21, (272, 280, 320, 360)),
    *(Shape(22, (168,), ((139, addressed),)) for addressed in "01"),
    Shape(23, (160,)),
    Shape(24, (160, 168), ((38, "00"),)),
    Shape(24, (168,), ((38, "01"),)),
    Shape(24, (168,), ((8, _AUXILIARY_CRAFT), (38, "01"))),
    *(Shape(25, (96, 131, 168), ((38, flags),)) for flags in _FLAGS),
    *(Shape(26, (120, 168, 501, 1064), ((38, flags),)) for flags in _FLAGS),
    Shape(27, (96,)),
)


def generate(each, seed=0):
    """So many messages of each shape, of random bits."""
    random = Random(seed)
    for message_type, lengths, fixed in SHAPES:
        for _ in range(each):
            bits = _random_bits(random, random.choice(lengths))
            for start, chosen in ((0, f"{message_type:06b}"), *fixed):
                bits = bits[:start] + chosen + bits[start + len(chosen) :]
            yield Message.from_bits(bits)


def _random_bits(random, length):
    """Some are mostly zeros or mostly ones, since the special codes lie at the ends of a range."""
    share_of_ones = random.choice((0.5, 0.5, 0.5, 0.1, 0.9))
    return "".join(random.choices("01", (1 - share_of_ones, share_of_ones), k=length))
