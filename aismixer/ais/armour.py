"""Turns the payload of a sentence into bits, and bits into AIS's six-bit text.

AIS packs six bits into a character just as base64 does, only with other alphabets. Both jobs
therefore come down to swapping the alphabet and letting `binascii` do the rest.
"""

from binascii import a2b_base64, b2a_base64

_ARMOUR = bytes([*range(48, 88), *range(96, 120)])
_TEXT = bytes([*range(64, 96), *range(32, 64)])
_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_BASE64_AS_TEXT = bytes.maketrans(_BASE64, _TEXT)
_BASE64_AS_ARMOUR = bytes.maketrans(_BASE64, _ARMOUR)

AS_BASE64 = bytes(_BASE64[_ARMOUR.index(n)] if n in _ARMOUR else ord("!") for n in range(256))
"""A table for `bytes.translate`. Whatever does not belong in a payload becomes `!`."""


def unarmour(payload: str, fill_bits: int) -> tuple[int, int]:
    """A payload's bits as one number, and how many of them there are.

    The bits end at the first character that does not belong in a payload, since it may stand for
    any number of lost ones. A count of fill bits that is not from 0 to 5 is taken as 0.
    """
    digits, garbled, _ = payload.encode(errors="surrogatepass").translate(AS_BASE64).partition(b"!")
    if garbled or not digits or not 0 <= fill_bits <= 5:
        fill_bits = 0
    padding = -len(digits) % 4
    bits = int.from_bytes(a2b_base64(digits + b"A" * padding))
    return bits >> (6 * padding + fill_bits), 6 * len(digits) - fill_bits


def armour(bits: bytes, characters: int) -> bytes:
    """Encode the start of `bits` as a payload that is `characters` long."""
    return b2a_base64(bits)[:characters].translate(_BASE64_AS_ARMOUR)


def six_bit_text(bits: int, characters: int) -> str:
    """Decode a number as six-bit text that is `characters` long. Padding is not removed."""
    padding = -characters % 4
    packed = (bits << 6 * padding).to_bytes((characters + padding) // 4 * 3)
    return b2a_base64(packed)[:characters].translate(_BASE64_AS_TEXT).decode()
