"""A made-up message of each type and variant. The recorded outputs depend on every bit here."""

from hashlib import shake_128

from tests.compat.support.traffic import armoured, bits_of
from tests.support.ais import sentence


def _message(kind, length, *fields, mmsi=211000001, is_blank=False):
    """Its bits are arbitrary, or blank, except for `fields`: each an offset, width and value."""
    noise = shake_128(bytes([kind])).digest(128)
    bits = "0" * length if is_blank else "".join(f"{byte:08b}" for byte in noise)
    for offset, width, value in [(0, 6, kind), (8, 30, mmsi), *fields]:
        bits = f"{bits[:offset]}{value % (1 << width):0{width}b}{bits[offset + width :]}"
    fill_bits = -length % 6
    payload = armoured([(int(bits[:length], 2), length), *[(0, 1)] * fill_bits])
    return sentence(f"1,1,,A,{payload},{fill_bits}")


def _place(offset, lon_width=28, per_degree=600_000, lon=-70.9, lat=42.3):
    lat_field = offset + lon_width, lon_width - 1, round(lat * per_degree)
    return (offset, lon_width, round(lon * per_degree)), lat_field


def _area(offset):
    return *_place(offset, 18, 600), *_place(offset + 35, 18, 600, lon=-71.5, lat=41.5)


def _text(offset, length, text):
    codes = armoured([(ord(letter) % 64, 6) for letter in text.ljust(length, "@")])
    return offset, 6 * length, int(bits_of(codes), 2)


_DATE = (38, 14, 2026), (52, 4, 3), (56, 5, 1), (61, 5, 12), (66, 6, 30), (72, 6, 15)
_ETA = (274, 4, 6), (278, 5, 1), (283, 5, 12), (288, 6, 0)
_VOYAGE = _text(70, 7, "DA1234"), _text(112, 20, '=SEA "STAR", 2'), _text(302, 20, "KIEL"), *_ETA
_UNKNOWN = (38, 4, 15), (42, 8, -128), (50, 10, 1023), (116, 12, 3600), (128, 9, 511), (137, 6, 60)

MESSAGES = {
    "1": _message(1, 168, (42, 8, -20), *_place(61), (116, 12, 404), (128, 9, 41)),
    "1, with nothing known": _message(1, 168, *_UNKNOWN, *_place(61, lon=181, lat=91)),
    "1, cut short": _message(1, 66),
    "2, turning fast": _message(2, 168, (42, 8, 127), *_place(61, lon=-70.8)),
    "3": _message(3, 168, *_place(61, lon=-70.7)),
    "4": _message(4, 168, *_DATE, *_place(79), mmsi=2320123),
    "5, with nothing known": _message(5, 424, mmsi=211000005, is_blank=True),
    "5": _message(5, 424, *_VOYAGE),
    "6": _message(6, 99),
    "7": _message(7, 168),
    "8": _message(8, 80),
    "9": _message(9, 168, *_place(61), mmsi=111232001),
    "10": _message(10, 72),
    "11": _message(11, 168, *_DATE, *_place(79), mmsi=211000011),
    "12": _message(12, 102, _text(72, 5, "HELLO")),
    "13": _message(13, 72),
    "14": _message(14, 94, _text(40, 9, "SART TEST")),
    "15": _message(15, 160),
    "16": _message(16, 144),
    "17": _message(17, 104, *_place(40, 18, 600), mmsi=2320123),
    "18": _message(18, 168, *_place(57), mmsi=211000018),
    "19": _message(19, 312, *_place(57), _text(143, 20, "TERN"), mmsi=211000019),
    "20": _message(20, 160),
    "21": _message(
        21, 284, _text(43, 20, "OUTER HARBOUR BUOY N"), *_place(164), _text(272, 2, "O7"), mmsi=21
    ),
    "22, for an area": _message(22, 168, *_area(69), (139, 1, 0)),
    "22, addressed": _message(22, 168, (139, 1, 1)),
    "23": _message(23, 160, *_area(40)),
    "24, part A": _message(24, 160, (38, 2, 0), _text(40, 20, "PUFFIN")),
    "24, part B": _message(24, 168, (38, 2, 1), _text(48, 3, "ABC"), _text(90, 7, "DB5678")),
    "24, of a tender": _message(24, 168, (38, 2, 1), mmsi=982110001),
    "25, addressed and structured": _message(25, 120, (38, 2, 3)),
    "26, plain": _message(26, 100, (38, 2, 0)),
    "27": _message(27, 96, *_place(44, 18, 600), mmsi=211000027),
    "28": _message(28, 168, *_place(44), mmsi=992110028),
    "an unknown type": _message(63, 72),
}
