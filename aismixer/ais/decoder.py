"""Decodes a whole AIS message into the fields of its JSON form.

No payload makes the decoder raise. A field that the sender marked as not available is None, and a
field that the payload is too short to hold is left out. Bits beyond the last field are ignored.
Nothing is remembered between messages, so each part of a type 24 is decoded by itself.
"""

from aismixer.ais.armour import unarmour
from aismixer.ais.fields import Field, Table, Value, Variants
from aismixer.ais.tables import BY_TYPE, HEADER

__all__ = ["Value", "decode"]

_MESSAGE_TYPES = Variants(0, 6, BY_TYPE)


def decode(payload: str, fill_bits: int) -> dict[str, Value]:
    """The fields of a message, in order, in a new dictionary that the caller may add to.

    `payload` is the payloads of all its sentences joined, and `fill_bits` comes from the last one.
    """
    bits, length = unarmour(payload, fill_bits)
    fields: dict[str, Value] = {"class": "AIS"}
    _read(HEADER, bits, length, fields)
    fields["scaled"] = True  # Tells gpsd's clients that these are degrees and knots, not codes.
    _read(_MESSAGE_TYPES.choose(bits, length), bits, length, fields)
    return fields


def _read(table: Table, bits: int, length: int, fields: dict[str, Value]) -> None:
    for row in table:
        if isinstance(row, Field):  # Nearly every row is one, so it is read here without a call.
            if row.end <= length:
                code, convert = bits >> (length - row.end) & row.mask, row.convert
                fields[row.name] = convert(code) if convert else code
        elif isinstance(row, Variants):
            _read(row.choose(bits, length), bits, length, fields)
        elif row.fits(length):
            fields[row.name] = row.read(bits, length)
