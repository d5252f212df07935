"""The set-up page's password, which is stored only as an scrypt hash."""

import hashlib
import hmac
import re
import secrets
import threading
import unicodedata

SHORTEST, LONGEST = 10, 256
# A hash takes 32 MiB, so only one is made at a time.
_ONE_AT_A_TIME = threading.Lock()
_COST, _BLOCK_SIZE, _LANES = 1 << 15, 8, 1
_MOST_MEMORY = 80 << 20
_STORED = re.compile(r"scrypt\$([0-9]{1,8})\$([0-9]{1,2})\$([0-9])\$([0-9a-f]{32})\$([0-9a-f]{64})")


def weakness_of(password: str) -> str | None:
    """Return why this is not acceptable as a password, or None if it is."""
    if not SHORTEST <= len(password) <= LONGEST:
        return f"a password must have {SHORTEST} to {LONGEST} characters"
    return None if password.isprintable() else "a password must have no invisible characters"


def hash_password(password: str) -> str:
    """Return the hash to store. This is slow, and blocks."""
    salt = secrets.token_bytes(16)
    digest = _scrypt(password, salt, _COST, _BLOCK_SIZE, _LANES)
    return f"scrypt${_COST}${_BLOCK_SIZE}${_LANES}${salt.hex()}${digest}"


def is_right(password: str, stored: str) -> bool:
    """Check a password against its stored hash. This blocks. A damaged hash matches nothing."""
    parts = _STORED.fullmatch(stored)
    if parts is None:
        return False
    try:
        digest = _scrypt(password, bytes.fromhex(parts[4]), *map(int, parts.group(1, 2, 3)))
    except (ValueError, OverflowError):
        return False
    return hmac.compare_digest(digest, parts[5])


def _scrypt(password: str, salt: bytes, cost: int, block_size: int, lanes: int) -> str:
    # Two keyboards may spell one accented letter in different ways.
    data = unicodedata.normalize("NFC", password).encode(errors="replace")
    with _ONE_AT_A_TIME:
        return hashlib.scrypt(
            data, salt=salt, n=cost, r=block_size, p=lanes, maxmem=_MOST_MEMORY, dklen=32
        ).hex()
