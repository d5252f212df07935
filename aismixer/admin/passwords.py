"""Checks what is typed to sign in. The hashing is lower down, as the image's import uses it too."""

import hmac
import re

from aismixer.system.passwords import LONGEST, SHORTEST, hash_password, is_right, weakness_of

__all__ = ["LONGEST", "SHORTEST", "hash_password", "is_right", "is_right_code", "weakness_of"]


def is_right_code(typed: str, code: str) -> bool:
    """For the one-time code, whose case, spaces and hyphens do not matter."""
    typed, code = (re.sub(r"[^A-Z0-9]", "", text.upper()) for text in (typed, code))
    return bool(code) and hmac.compare_digest(typed, code)
