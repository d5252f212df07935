"""Reads a message's type, MMSI and position (ITU-R M.1371), and nothing else."""

from binascii import Error, a2b_base64
from typing import NamedTuple

from aismixer.ais.armour import AS_BASE64
from aismixer.ais.geography import Position

_CHARACTERS = 40  # The last position of any type ends before this.
_BITS = 6 * _CHARACTERS

BINARY_BROADCAST = 8

# The bits at which the longitude and the latitude start, the longitude's width (the latitude is one
# bit narrower), and the units in a degree.
_BY_TYPE = {
    **dict.fromkeys((1, 2, 3, 9), (61, 89, 28, 600_000)),
    **dict.fromkeys((4, 11), (79, 107, 28, 600_000)),
    **dict.fromkeys((18, 19), (57, 85, 28, 600_000)),
    21: (164, 192, 28, 600_000),
    27: (44, 62, 18, 600),
    28: (44, 72, 28, 600_000),
}
# IMO's two weather broadcasts, by area code and function. Their senders may send nothing else.
_BY_APPLICATION = {1 << 6 | 11: (80, 56, 25, 60_000), 1 << 6 | 31: (56, 81, 25, 60_000)}


class Summary(NamedTuple):
    """A field is None if the payload ends before it, or says that it is not available."""

    type: int | None = None
    mmsi: int | None = None
    position: Position | None = None


def summarise(payload: str) -> Summary:
    head = payload[:_CHARACTERS].encode().translate(AS_BASE64)
    try:
        bits = int.from_bytes(a2b_base64(head.ljust(_CHARACTERS, b"A"), strict_mode=True))
    except Error:
        return Summary()
    length, message_type = 6 * len(head), bits >> (_BITS - 6)
    if length < 38:
        return Summary(message_type if length else None)
    mmsi = bits >> (_BITS - 38) & 0x3FFFFFFF
    layout = _BY_TYPE.get(message_type)
    if message_type == BINARY_BROADCAST:
        layout = _BY_APPLICATION.get(bits >> (_BITS - 56) & 0xFFFF)
    if layout:
        lon_at, lat_at, width, units = layout
        if length >= min(lon_at, lat_at) + 2 * width - 1:
            lon = _signed(bits, lon_at, width) / units
            lat = _signed(bits, lat_at, width - 1) / units
            if -90 <= lat <= 90 and -180 <= lon <= 180:
                return Summary(message_type, mmsi, (lat, lon))
    return Summary(message_type, mmsi)


def _signed(bits: int, start: int, width: int) -> int:
    value = bits >> (_BITS - start - width) & ((1 << width) - 1)
    return value - (value >> (width - 1) << width)
